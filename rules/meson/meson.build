# Meson has no user functions, so copy these lines, with `model` and `src` changed. `sources` lists the Fortran.
psybuild = [find_program('psybuild'), 'meson']
plan = import('keyval').load(configure_file(output: 'model.plan', depfile: 'model.d', command: [
  psybuild, 'plan', '@OUTPUT@', '@DEPFILE@', sources, '--source=src', '--site=' + get_option('site'),
  get_option('psybuild'), '--fc', meson.get_compiler('fortran').cmd_array()]))
assert(plan['error'] == '', plan['error'])
fortran = custom_target('model-fortran', output: plan['outputs'].split(), build_always_stale: true, console: true,
  command: [psybuild, 'build', '@OUTDIR@/model.plan'])
