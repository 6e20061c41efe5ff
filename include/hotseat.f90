! Annotations for hotseat: regions and progress points. For Fortran 2008 and later.
!
!     use hotseat
!     call hotseat_begin("assemble")
!     ...
!     call hotseat_end("assemble")
!     call hotseat_progress("time step")
!
! Compile this file with the program; it may be copied into any project. A name is any string, and
! its trailing blanks do not count. Without hotseat, an annotation is a call, a load and a branch.
module hotseat
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: hotseat_begin, hotseat_end, hotseat_progress

  ! struct hotseat_point of hotseat.h, which explains it.
  type, bind(c) :: point
    integer(c_int32_t) :: signature(4) = [int(z'73746f68', c_int32_t), &
      int(z'2e746165', c_int32_t), int(z'5c1f93a7', c_int32_t), int(z'36e80d4b', c_int32_t)]
    integer(c_int32_t) :: kind
    integer(c_int32_t) :: line = 0
    integer(c_intptr_t) :: file = 0, name = 0, listener = 0
    integer(c_int64_t) :: notes(2) = 0
  end type

  abstract interface
    subroutine listener(at, name, length) bind(c)
      import :: point, c_char, c_size_t
      type(point) :: at
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: length
    end subroutine
  end interface

  type(point), volatile :: begin_point = point(kind=1)
  type(point), volatile :: end_point = point(kind=2)
  type(point), volatile :: progress_point = point(kind=3)

contains

  ! These are recursive so that several threads may be in them at once.

  recursive subroutine hotseat_begin(name)
    character(*), intent(in) :: name
    if (begin_point%listener /= 0) call notify(begin_point, name)
  end subroutine

  recursive subroutine hotseat_end(name)
    character(*), intent(in) :: name
    if (end_point%listener /= 0) call notify(end_point, name)
  end subroutine

  recursive subroutine hotseat_progress(name)
    character(*), intent(in) :: name
    if (progress_point%listener /= 0) call notify(progress_point, name)
  end subroutine

  recursive subroutine notify(at, name)
    type(point) :: at
    character(*), intent(in) :: name
    procedure(listener), pointer :: listen
    call c_f_procpointer(transfer(at%listener, c_null_funptr), listen)
    call listen(at, name, len_trim(name, c_size_t))
  end subroutine

end module
