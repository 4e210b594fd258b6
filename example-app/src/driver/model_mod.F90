#include "../physics/saturation.h"
#if !defined(COLUMNS)
#define COLUMNS 32
#endif
!> Drizzle: moist air over a sea with a warm patch. Water evaporates, mixes upwards, condenses and rains.
module model_mod
  use, intrinsic :: iso_c_binding, only: c_double, c_int
  use condensation_mod, only: condense
  use constants_mod, only: r_def
  use diffusion_alg_mod, only: diffusion_alg
  use field_mod, only: field_type
  use function_space_mod, only: corner_space, function_space_type
  use mesh_mod, only: mesh_type, periodic_mesh
  use mix_mod, only: mix
  use radiation_mod, only: radiate
  use rain_mod, only: rain_out
  use surface_mod, only: evaporate
  use water_mod, only: column_water
#if defined(_OPENMP)
  use omp_lib, only: omp_get_max_threads
#endif
  implicit none
  private
  public :: run_model

  integer, parameter :: nx = COLUMNS, ny = COLUMNS, nz = 20
  real(r_def), parameter :: dt = 300.0_r_def  ! s
  real(r_def), parameter :: level_mass = 200.0_r_def  ! kg of air per square metre

  type, bind(c), public :: forecast_type
    real(c_double) :: rainfall  ! mean, in mm
    real(c_double) :: water_error  ! water gained or lost, as a share of the total
    real(c_double) :: checksum
    integer(c_int) :: threads
  end type forecast_type

contains

  subroutine run_model(steps, forecast) bind(c, name="drizzle_run")
    integer(c_int), value :: steps
    type(forecast_type), intent(out) :: forecast
    type(mesh_type), target :: mesh
    type(function_space_type), target :: space
    type(field_type) :: field, work
    real(r_def), allocatable, dimension(:, :, :) :: temperature, vapour, cloud
    real(r_def), dimension(nx, ny) :: sea, rainfall, evaporation, water_before, water
    real(r_def) :: equilibrium(nz), mixing(nz)
    integer :: k, step

    mesh = periodic_mesh(nx, ny, nz - 1)
    space = corner_space(mesh)
    call field%initialise(space)
    call work%initialise(space)

    allocate(temperature(nx, ny, nz), vapour(nx, ny, nz), cloud(nx, ny, nz))
    do k = 1, nz
      equilibrium(k) = 291.0_r_def - 1.25_r_def * k
      mixing(k) = 0.3_r_def * (nz - k) / nz
      temperature(:, :, k) = equilibrium(k)
      vapour(:, :, k) = 0.8_r_def * QSAT(equilibrium(k))
    end do
    cloud = 0.0_r_def
    rainfall = 0.0_r_def
    evaporation = 0.0_r_def
    sea = warm_patch()
    call column_water(nx, ny, nz, vapour, cloud, water_before)

    do step = 1, steps
      call evaporate(nx, ny, dt, sea, vapour(:, :, 1), evaporation)
      call mix(nx, ny, nz, mixing, vapour)
      call field%set_values(vapour)
      call diffusion_alg(field, work, 0.1_r_def)
      call field%get_values(vapour)
      call condense(nx, ny, nz, temperature, vapour, cloud)
      call radiate(nx, ny, nz, dt, equilibrium, cloud, temperature)
      call rain_out(nx, ny, nz, dt, cloud, rainfall)
    end do

    call column_water(nx, ny, nz, vapour, cloud, water)
    forecast%rainfall = level_mass * sum(rainfall) / (nx * ny)
    forecast%water_error = abs(sum(water + rainfall - evaporation - water_before)) / sum(water_before)
    forecast%checksum = sum(rainfall**2) + sum(vapour**2) + sum(cloud) + sum((temperature / 288.0_r_def - 1.0_r_def)**2)
#if defined(_OPENMP)
    forecast%threads = omp_get_max_threads()
#else
    forecast%threads = 1
#endif
  end subroutine run_model

  function warm_patch() result(sea)
    real(r_def) :: sea(nx, ny), distance_squared
    integer :: i, j

    do j = 1, ny
      do i = 1, nx
        distance_squared = real((i - nx / 4)**2 + (j - ny / 2)**2, r_def)
        sea(i, j) = 292.0_r_def + 10.0_r_def / (1.0_r_def + distance_squared / 30.0_r_def)
      end do
    end do
  end function warm_patch
end module model_mod
