project('drizzle', 'fortran', version: '1.0', meson_version: '>=1.8')

sources = [
  'src/algorithm/diffusion_alg_mod.x90',
  'src/diagnostics/water_mod.F90',
  'src/driver/model_mod.F90',
  'src/infrastructure/argument_mod.f90',
  'src/infrastructure/constants_mod.f90',
  'src/infrastructure/field_mod.f90',
  'src/infrastructure/fs_continuity_mod.f90',
  'src/infrastructure/function_space_mod.f90',
  'src/infrastructure/kernel_mod.f90',
  'src/infrastructure/mesh_mod.f90',
  'src/kernel/laplacian_kernel_mod.F90',
  'src/linear/tl_mix_mod.F90',
  'src/physics/condensation_mod.F90',
  'src/physics/mix_mod.F90',
  'src/physics/radiation_mod.F90',
  'src/physics/rain_mod.F90',
  'src/physics/surface_mod.F90',
]

psybuild = [find_program('psybuild'), 'meson']
plan = import('keyval').load(configure_file(output: 'model.plan', depfile: 'model.d', command: [
  psybuild, 'plan', '@OUTPUT@', '@DEPFILE@', sources, '--source=src', '--site=' + get_option('site'),
  get_option('psybuild'), '--fc', meson.get_compiler('fortran').cmd_array()]))
assert(plan['error'] == '', plan['error'])
fortran = custom_target('model-fortran', output: plan['outputs'].split(), build_always_stale: true, console: true,
  command: [psybuild, 'build', '@OUTDIR@/model.plan'])

python = get_option('wheel') ? import('python').find_installation(pure: false) : disabler()
model = library('model', fortran, fortran_args: plan['flags'].split(), link_args: plan['link_flags'].split(),
  install: get_option('wheel'), install_dir: get_option('wheel') ? python.get_install_dir() / 'drizzle' : '')
python.install_sources('python/drizzle/__init__.py', subdir: 'drizzle')
meson.add_dist_script(psybuild, 'dist', 'optimisation')

test('drizzle', executable('drizzle', 'src/driver/drizzle.f90', link_with: model))

foreach harness : plan['tests'].split()
  program = custom_target(output: harness, depends: fortran, build_always_stale: true,
    command: [psybuild, 'harness', '@OUTDIR@/model.plan', '@OUTPUT@'])
  name = harness.split('.f90')[0]
  test(name, psybuild[0], args: ['adjoint-test', executable(name, program, link_with: model)])
endforeach
