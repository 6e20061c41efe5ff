! Solves one dense problem on a random matrix: `dense solve|eigen|svd SIZE`.
program dense
  implicit none
  character(len=16) :: task, size_text
  integer :: n, info, column, work_size
  integer :: seed(4) = [1, 2, 3, 5]
  integer, allocatable :: pivots(:)
  double precision, allocatable :: matrix(:, :), left(:, :), right(:, :), answer(:), work(:)

  call get_command_argument(1, task)
  call get_command_argument(2, size_text)
  read (size_text, *) n
  work_size = 100*n
  allocate (matrix(n, n), left(n, n), right(n, n), answer(n), work(work_size), pivots(n))
  do column = 1, n
    call dlarnv(2, seed, n, matrix(:, column))
  end do

  select case (task)
  case ('solve')
    call dlarnv(2, seed, n, answer)
    call dgesv(n, 1, matrix, n, pivots, answer, n, info)
  case ('eigen')
    call dsyev('V', 'U', n, matrix, n, answer, work, work_size, info)
  case ('svd')
    call dgesvd('A', 'A', n, n, matrix, n, answer, left, n, right, n, work, work_size, info)
  case default
    error stop 'the task must be solve, eigen or svd'
  end select
  if (info /= 0) error stop 'LAPACK reported a failure'
  print *, answer(1), answer(n)
end program dense
