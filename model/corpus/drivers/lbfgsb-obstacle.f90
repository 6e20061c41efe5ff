! Finds the shape of a membrane that is stretched over a bumpy obstacle.
program obstacle
  implicit none
  integer, parameter :: side = 130, n = side*side, memory = 10, lower_bound_only = 1, silent = -1
  double precision, allocatable :: height(:, :), lower(:, :), upper(:, :), gradient(:, :), work(:)
  integer, allocatable :: bound_kinds(:), integer_work(:)
  double precision :: energy, saved_reals(29)
  integer :: saved_integers(44), i, j
  logical :: saved_flags(4)
  character(len=60) :: task, saved_text

  allocate (height(side, side), lower(side, side), upper(side, side), gradient(side, side))
  allocate (bound_kinds(n), integer_work(3*n), work((2*memory + 5)*n + 11*memory**2 + 8*memory))
  do j = 1, side
    do i = 1, side
      lower(i, j) = sin(9.2d0*i/side)*sin(9.3d0*j/side)
    end do
  end do
  upper = 0
  bound_kinds = lower_bound_only
  height = max(lower, 0d0)

  task = 'START'
  do while (task == 'START' .or. task(1:2) == 'FG' .or. task == 'NEW_X')
    call setulb(n, memory, height, lower, upper, bound_kinds, energy, gradient, 1d1, 1d-9, work, &
                integer_work, task, silent, saved_text, saved_flags, saved_integers, saved_reals)
    if (task(1:2) == 'FG') call stretching_energy()
  end do
  print *, task, energy
contains
  subroutine stretching_energy()
    gradient = 4*height - eoshift(height, 1, dim=1) - eoshift(height, -1, dim=1) &
               - eoshift(height, 1, dim=2) - eoshift(height, -1, dim=2)
    energy = sum(height*gradient)/2
  end subroutine stretching_energy
end program obstacle

! Debian's tarball leaves out LINPACK, so its two routines are expressed through LAPACK.
subroutine dpofa(matrix, stride, n, info)
  implicit none
  integer :: stride, n, info
  double precision :: matrix(stride, *)

  call dpotrf('U', n, matrix, stride, info)
end subroutine dpofa

subroutine dtrsl(triangle, stride, n, vector, job, info)
  implicit none
  integer :: stride, n, job, info
  double precision :: triangle(stride, *), vector(*)

  call dtrtrs(merge('U', 'L', mod(job, 10) /= 0), merge('T', 'N', job >= 10), 'N', n, 1, &
              triangle, stride, vector, n, info)
end subroutine dtrsl
