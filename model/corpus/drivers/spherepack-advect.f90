! Carries a tracer round the sphere, taking its gradient and the flow's divergence spectrally.
program advect
  implicit none
  integer, parameter :: nlat = 97, nlon = 192, steps = 150, table_size = 40*nlat*nlon
  real, parameter :: pi = 3.14159265, time_step = 1e-4
  real, dimension(nlat, nlon) :: tracer, south, east, slope_south, slope_east, divergence
  real, dimension(nlat, nlat) :: a, b, br, bi, cr, ci
  real, allocatable, dimension(:) :: analysis, synthesis, vector_analysis, vector_synthesis, work
  double precision, allocatable :: setup_work(:)
  integer :: errors(4), i, j, step

  allocate (analysis(table_size), synthesis(table_size), vector_analysis(table_size), &
            vector_synthesis(table_size), work(table_size), setup_work(table_size))
  call shaeci(nlat, nlon, analysis, table_size, setup_work, table_size, errors(1))
  call shseci(nlat, nlon, synthesis, table_size, setup_work, table_size, errors(2))
  call vhaeci(nlat, nlon, vector_analysis, table_size, setup_work, table_size, errors(3))
  call vhseci(nlat, nlon, vector_synthesis, table_size, setup_work, table_size, errors(4))
  if (any(errors /= 0)) error stop 'cannot set up the transforms'

  do j = 1, nlon
    do i = 1, nlat
      east(i, j) = sin(pi*(i - 1)/(nlat - 1))
      tracer(i, j) = exp(4*east(i, j)*cos(2*pi*j/nlon))
    end do
  end do

  do step = 1, steps
    south = 1e-3*east*tracer
    call shaec(nlat, nlon, 0, 1, tracer, nlat, nlon, a, b, nlat, nlat, analysis, table_size, &
               work, table_size, errors(1))
    call gradec(nlat, nlon, 0, 1, slope_south, slope_east, nlat, nlon, a, b, nlat, nlat, &
                vector_synthesis, table_size, work, table_size, errors(2))
    call vhaec(nlat, nlon, 0, 1, south, east, nlat, nlon, br, bi, cr, ci, nlat, nlat, &
               vector_analysis, table_size, work, table_size, errors(3))
    call divec(nlat, nlon, 0, 1, divergence, nlat, nlon, br, bi, nlat, nlat, synthesis, &
               table_size, work, table_size, errors(4))
    if (any(errors /= 0)) error stop 'a transform failed'
    tracer = tracer - time_step*(south*slope_south + east*slope_east + tracer*divergence)
  end do
  print *, minval(tracer), maxval(tracer)
end program advect
