! Octave's copies of the SLATEC libraries stop through this routine, which Octave itself defines.
subroutine xstopx(message)
  implicit none
  character(len=*), intent(in) :: message

  error stop message
end subroutine xstopx
