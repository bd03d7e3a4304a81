! The same calls through mpif.h, `use mpi` (-DMODULE) or `use mpi_f08` (-DF08). See expect.h.
#define MOVES(sent, received, name, arguments) call name arguments; call expect("name", __LINE__, sent, received)
#define CALLS(name, arguments) MOVES(0, 0, name, arguments)
#ifdef F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif

module statements
#if defined(F08)
  use mpi_f08
#elif defined(MODULE)
  use mpi
#endif
  implicit none
#if !defined(F08) && !defined(MODULE)
  include 'mpif.h'
#endif
  integer :: me, e
contains
  subroutine expect(name, line, sent, received)
    character(*), intent(in) :: name
    integer, intent(in) :: line, sent, received
    character(16) :: rank
    integer :: unit, missing
    call get_environment_variable('PMIX_RANK', rank, status=missing)
    if (missing /= 0) call get_environment_variable('PMI_RANK', rank)
    open (newunit=unit, file='expected.'//trim(rank), position='append')
    write (unit, '(a, 3(1x, i0))') name, line, sent, received
    close (unit)
  end subroutine

  subroutine on_free(comm, key, attribute, state, error)
    HANDLE(MPI_Comm) :: comm
    integer :: key, error, size
    integer(MPI_ADDRESS_KIND) :: attribute, state
    CALLS(MPI_Comm_size, (MPI_COMM_WORLD, size, error))
  end subroutine
end module

program bindings
  use statements
  implicit none
  integer :: other, i, key, length, out(8), in(8), counts(2), offsets(2)
  integer(MPI_ADDRESS_KIND) :: attribute
  logical :: found
  double precision :: before, after
  character(MPI_MAX_OBJECT_NAME) :: label
  HANDLE(MPI_Request) :: requests(2)
  HANDLE(MPI_Comm) :: comm
  HANDLE(MPI_Datatype) :: triple
  HANDLE(MPI_File) :: file

  out = 1
  counts = [1, 2]
  offsets = [0, 4]
  CALLS(MPI_Init, (e))
  CALLS(MPI_Comm_rank, (MPI_COMM_WORLD, me, e))
  other = 1 - me
  before = MPI_Wtime(); call expect("MPI_Wtime", __LINE__, 0, 0)

  CALLS(MPI_Type_contiguous, (3, MPI_INTEGER, triple, e))
  CALLS(MPI_Type_commit, (triple, e))
  do i = 1, 3
    CALLS(MPI_Irecv, (in, 8, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, requests(1), e))
    CALLS(MPI_Isend, (out, 2, triple, other, i, MPI_COMM_WORLD, requests(2), e))
    MOVES(24, 24, MPI_Waitall, (2, requests, MPI_STATUSES_IGNORE, e))
  end do
  CALLS(MPI_Type_free, (triple, e))
  if (me == 0) then
    MOVES(8, 0, MPI_Send, (out, 2, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, e))
  else
    MOVES(0, 8, MPI_Recv, (in, 8, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, e))
  end if
  CALLS(MPI_Send, (out, 2, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, e))

  MOVES(16, 16, MPI_Allreduce, (MPI_IN_PLACE, out, 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e))
  if (out(4) /= 2) error stop 'wrong sum'
  MOVES(4 + 4*me, 12, MPI_Allgatherv, (MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, offsets, MPI_INTEGER, MPI_COMM_WORLD, e))
  ! Open MPI's bindings ask for the size of the communicator here.
  MOVES(4 + 4*me, 12 - 12*me, MPI_Gatherv, (out, 1 + me, MPI_INTEGER, in, counts, offsets, MPI_INTEGER, 0, MPI_COMM_WORLD, e))

  ! Strings have hidden arguments, and attribute calls never reach the C interface.
  CALLS(MPI_Comm_dup, (MPI_COMM_WORLD, comm, e))
  CALLS(MPI_Comm_set_name, (comm, 'a name', e))
  CALLS(MPI_Comm_get_name, (comm, label, length, e))
  if (label /= 'a name') error stop 'wrong name'
  attribute = 7
  CALLS(MPI_Comm_create_keyval, (MPI_COMM_NULL_COPY_FN, on_free, key, attribute, e))
  CALLS(MPI_Comm_set_attr, (comm, key, attribute, e))
  CALLS(MPI_Comm_get_attr, (comm, key, attribute, found, e))
  if (.not. found .or. attribute /= 7) error stop 'wrong attribute'
  CALLS(MPI_Comm_free, (comm, e))

  CALLS(MPI_File_open, (MPI_COMM_WORLD, 'data', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, e))
  MOVES(12, 0, MPI_File_write_all, (file, out, 3, MPI_INTEGER, MPI_STATUS_IGNORE, e))
  CALLS(MPI_File_close, (file, e))

#ifdef LARGE
  call MPI_Allreduce(out, in, 2_MPI_COUNT_KIND, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD); call expect("MPI_Allreduce_c", __LINE__, 8, 8)
#endif
  after = MPI_Wtime(); call expect("MPI_Wtime", __LINE__, 0, 0)
  if (.not. (after > before .and. after < before + 600)) error stop 'wrong time'
  CALLS(MPI_Finalize, (e))
end program
