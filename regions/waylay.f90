! Marks parts of a Fortran program for waylay. Without waylay the marks do nothing.
!
!     use waylay
!     call waylay_begin("solve")
!     ...
!     call waylay_end("solve")
!
! Regions nest, and end on the thread that began them. Trailing blanks are no part of a name.
! Compile this file on its own, without -finstrument-functions or link-time optimisation.
! Before glibc 2.34, link with -ldl.
module waylay
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: waylay_begin, waylay_end

  abstract interface
    subroutine begin_at(name, length, site) bind(c)
      import :: c_char, c_size_t, c_ptr
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: length
      type(c_ptr), value :: site
    end subroutine

    subroutine end_named(name, length) bind(c)
      import :: c_char, c_size_t
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: length
    end subroutine
  end interface

  interface
    type(c_funptr) function dlsym(handle, symbol) bind(c, name="dlsym")
      import :: c_char, c_funptr, c_ptr
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: symbol(*)
    end function

    integer(c_int) function return_addresses(addresses, most) bind(c, name="backtrace")
      import :: c_int, c_ptr
      type(c_ptr), intent(inout) :: addresses(*)
      integer(c_int), value :: most
    end function
  end interface

  ! Threads that look at once store the same values, in this order.
  type(c_funptr), volatile, save :: begin_address = c_null_funptr, end_address = c_null_funptr
  logical, volatile, save :: looked = .false.

contains

  ! Each is recursive so that threads do not share its variables.
  recursive subroutine waylay_begin(name)
    character(*), intent(in) :: name
    procedure(begin_at), pointer :: mark
    type(c_ptr) :: addresses(2)

    if (.not. is_observed()) return
    ! The second return address is in the user's own line.
    if (return_addresses(addresses, 2_c_int) < 2) addresses(2) = c_null_ptr
    call c_f_procpointer(begin_address, mark)
    call mark(name, len_trim(name, c_size_t), addresses(2))
  end subroutine

  recursive subroutine waylay_end(name)
    character(*), intent(in) :: name
    procedure(end_named), pointer :: mark

    if (.not. is_observed()) return
    call c_f_procpointer(end_address, mark)
    call mark(name, len_trim(name, c_size_t))
  end subroutine

  recursive logical function is_observed()
    if (.not. looked) then
      begin_address = dlsym(c_null_ptr, "waylay_region_begin_at" // c_null_char)
      end_address = dlsym(c_null_ptr, "waylay_region_end" // c_null_char)
      looked = .true.
    end if
    is_observed = c_associated(begin_address)
  end function
end module
