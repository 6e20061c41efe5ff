! Integrates a stiff reaction-diffusion system on a line, with a banded Jacobian.
program brusselator
  implicit none
  integer, parameter :: n = 3000, band = 2, differenced_band = 25
  integer, parameter :: real_size = 22 + (10 + 3*band)*n, integer_size = 20 + n
  double precision :: y(2, n/2), time, real_work(real_size)
  integer :: integer_work(integer_size), cell, output, state
  external :: rates

  do cell = 1, n/2
    y(:, cell) = [1 + sin(12.566d0*cell/n), 3d0]
  end do
  integer_work(1:2) = band
  time = 0
  state = 1
  do output = 1, 150
    ! The Jacobian is found by differences, so its argument is never called.
    call dlsode(rates, [n], y, time, 1d0*output, 1, [1d-9], [1d-9], 1, state, 0, real_work, &
                real_size, integer_work, integer_size, rates, differenced_band)
    if (state < 0) error stop 'the integration failed'
  end do
  print *, y(:, n/4)
end program brusselator

subroutine rates(n, time, y, slope, status)
  implicit none
  integer :: n, status, cell
  double precision :: time, y(2, n/2), slope(2, n/2), left(2), right(2), reaction
  double precision, parameter :: edge(2) = [1d0, 3d0]

  do cell = 1, n/2
    left = merge(edge, y(:, max(cell - 1, 1)), cell == 1)
    right = merge(edge, y(:, min(cell + 1, n/2)), cell == n/2)
    reaction = y(1, cell)**2*y(2, cell)
    slope(:, cell) = [1 + reaction - 4*y(1, cell), 3*y(1, cell) - reaction] &
                     + 0.005d0*n**2*(left - 2*y(:, cell) + right)
  end do
end subroutine rates
