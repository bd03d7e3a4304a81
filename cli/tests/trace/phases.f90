program phases
  use waylay
  implicit none
  character(20) :: padded = "step"
  integer :: i

  call waylay_begin("solve") ! solve begins
  do i = 1, 3
    call waylay_begin(padded) ! step begins
    call waylay_end("step")
  end do
  call waylay_end("solve")
  print '(a)', "solved"
end program
