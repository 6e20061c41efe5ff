! Integrates products of complex Bessel functions, as for the modes of a lossy optical fibre.
module modes
  implicit none
  double precision :: order, wavenumber
contains
  subroutine overlap(radius, status, value)
    double precision :: radius, value, j(2), k(2)
    integer :: status, underflows, errors(2)

    call zbesj(wavenumber*radius, 0.1d0*radius, order, 1, 1, j(1), j(2), underflows, errors(1))
    call zbesk(1 + radius, 0.3d0*radius, order, 1, 1, k(1), k(2), underflows, errors(2))
    if (any(errors /= 0)) error stop 'a Bessel function failed'
    value = radius*(j(1)*k(1) - j(2)*k(2))
  end subroutine overlap
end module modes

program fibre
  use modes
  implicit none
  integer, parameter :: limit = 200
  double precision :: integral, error, total, real_work(4*limit)
  integer :: mode, step, evaluations, status, intervals, integer_work(2*limit)

  total = 0
  do mode = 0, 19
    do step = 1, 100
      order = 0.5d0*mode
      wavenumber = 0.05d0*step
      call dqagp(overlap, 0d0, 12d0, 2, [0d0, 0d0], 1d-9, 1d-9, integral, error, evaluations, &
                 status, 2*limit, 4*limit, intervals, integer_work, real_work)
      total = total + integral
    end do
  end do
  print *, total
end program fibre
