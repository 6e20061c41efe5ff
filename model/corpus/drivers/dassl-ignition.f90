! Follows a reacting plate through ignition. Its edges are algebraic constraints.
module plate
  implicit none
  integer, parameter :: side = 54, n = side*side
contains
  subroutine residual(time, heat, rate, delta, status, reals, integers)
    double precision :: time, heat(side, side), rate(side, side), delta(side, side), reals(*)
    integer :: status, integers(*), i, j
    double precision :: diffusion, burning

    delta = heat - 1
    do j = 2, side - 1
      do i = 2, side - 1
        diffusion = heat(i - 1, j) + heat(i + 1, j) + heat(i, j - 1) + heat(i, j + 1) - 4*heat(i, j)
        burning = 0.25d0*(2 - heat(i, j))*exp(20*(1 - 1/heat(i, j)))
        delta(i, j) = rate(i, j) - 0.25d0*side**2*diffusion - burning
      end do
    end do
  end subroutine residual
end module plate

program ignition
  use plate
  implicit none
  integer, parameter :: real_size = 40 + (3*side + 13)*n, integer_size = 21 + n
  double precision :: heat(side, side), rate(side, side), time, tolerance(1), reals(1)
  double precision, allocatable :: real_work(:)
  integer :: options(15), integer_work(integer_size), integers(1), outcome, output

  allocate (real_work(real_size))
  options = 0
  options(6) = 1 ! a banded matrix
  integer_work(1:2) = side
  heat = 1
  rate = 0
  rate(2:side - 1, 2:side - 1) = 0.25d0
  time = 0
  tolerance = 1d-6
  do output = 1, 1000
    ! The Jacobian is found by differences, so its argument is never called.
    call ddassl(residual, n, time, heat, rate, 1d-3*output, options, tolerance, tolerance, &
                outcome, real_work, real_size, integer_work, integer_size, reals, integers, &
                residual)
    if (outcome == -1) then
      options(1) = 1 ! out of steps: go on
    else if (outcome < 0) then
      error stop 'the integration failed'
    end if
  end do
  print *, time, maxval(heat)
end program ignition
