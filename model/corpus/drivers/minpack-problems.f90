! `problems fit` fits overlapping peaks to a spectrum; `problems roots` solves a Bratu problem.
module models
  implicit none
  integer, parameter :: peaks = 40, channels = 2500, side = 28
  double precision :: spectrum(channels)
contains
  ! Each peak has a height, a centre and a width.
  subroutine evaluate_peaks(parameters, values)
    double precision, intent(in) :: parameters(3, peaks)
    double precision, intent(out) :: values(channels)
    integer :: channel

    do channel = 1, channels
      values(channel) = sum(parameters(1, :) &
                            /(1 + ((channel - parameters(2, :))/parameters(3, :))**2))
    end do
  end subroutine evaluate_peaks

  subroutine peak_residuals(m, n, parameters, residuals, flag)
    integer :: m, n, flag
    double precision :: parameters(n), residuals(m)

    call evaluate_peaks(parameters, residuals)
    residuals = residuals - spectrum
  end subroutine peak_residuals

  subroutine bratu_residuals(n, unknowns, residuals, flag)
    integer :: n, flag
    double precision :: unknowns(side, side), residuals(side, side)
    double precision :: u(0:side + 1, 0:side + 1)

    u = 0
    u(1:side, 1:side) = unknowns
    residuals = 4*unknowns - u(0:side - 1, 1:side) - u(2:side + 1, 1:side) &
                - u(1:side, 0:side - 1) - u(1:side, 2:side + 1) - 6.5d0*exp(unknowns)/(side + 1)**2
  end subroutine bratu_residuals
end module models

program problems
  use models
  implicit none
  character(len=16) :: task

  call get_command_argument(1, task)
  select case (task)
  case ('fit')
    call fit_spectrum()
  case ('roots')
    call solve_bratu()
  case default
    error stop 'the task must be fit or roots'
  end select
contains
  subroutine fit_spectrum()
    integer, parameter :: n = 3*peaks, work_size = channels*n + 5*n + channels
    double precision :: parameters(3, peaks), residuals(channels)
    double precision, allocatable :: work(:)
    integer :: peak, info, pivots(n)

    allocate (work(work_size))
    do peak = 1, peaks
      parameters(:, peak) = [2 + sin(1d0*peak), 60*peak + 14*cos(3d0*peak), 15 + 5*sin(7d0*peak)]
    end do
    call evaluate_peaks(parameters, spectrum)
    do peak = 1, peaks
      parameters(:, peak) = [1d0, 60d0*peak, 20d0]
    end do
    call lmdif1(peak_residuals, channels, n, parameters, residuals, 1d-10, info, pivots, work, &
                work_size)
    print *, info, norm2(residuals)
  end subroutine fit_spectrum

  subroutine solve_bratu()
    integer, parameter :: n = side*side, work_size = n*(3*n + 13)/2
    double precision :: unknowns(n), residuals(n)
    double precision, allocatable :: work(:)
    integer :: info

    allocate (work(work_size))
    unknowns = 0
    call hybrd1(bratu_residuals, n, unknowns, residuals, 1d-10, info, work, work_size)
    print *, info, maxval(unknowns)
  end subroutine solve_bratu
end program problems
