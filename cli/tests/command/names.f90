module solver
contains
  subroutine step()
    logical :: flag
    integer :: error
    call MPI_Initialized(flag, error) ! the call
  end subroutine
end module

program names
  use solver
  call step()
end program
