cmake_minimum_required(VERSION 3.20)
project(drizzle LANGUAGES Fortran)
enable_testing()

set(PSYBUILD_SITE workstation CACHE STRING "A directory, or a name in optimisation/")
find_package(PsyBuild CONFIG REQUIRED)

if(SKBUILD)  # a wheel: python/drizzle loads the model with ctypes
  set(BUILD_SHARED_LIBS ON)
endif()

add_library(model
  src/algorithm/diffusion_alg_mod.x90
  src/diagnostics/water_mod.F90
  src/driver/model_mod.F90
  src/infrastructure/argument_mod.f90
  src/infrastructure/constants_mod.f90
  src/infrastructure/field_mod.f90
  src/infrastructure/fs_continuity_mod.f90
  src/infrastructure/function_space_mod.f90
  src/infrastructure/kernel_mod.f90
  src/infrastructure/mesh_mod.f90
  src/kernel/laplacian_kernel_mod.F90
  src/linear/tl_mix_mod.F90
  src/physics/condensation_mod.F90
  src/physics/mix_mod.F90
  src/physics/radiation_mod.F90
  src/physics/rain_mod.F90
  src/physics/surface_mod.F90)
psybuild_transform(model SITE "${PSYBUILD_SITE}" SOURCE_ROOT src ADJOINT_TESTS)

add_executable(drizzle src/driver/drizzle.f90)
target_link_libraries(drizzle PRIVATE model)
add_test(NAME drizzle COMMAND drizzle)

if(SKBUILD)
  install(TARGETS model LIBRARY DESTINATION drizzle)
endif()
