program constructs
  use omp_lib
  implicit none
  integer(omp_lock_kind) :: lock
  integer :: i, total, guarded
  total = 0
  guarded = 0
  call omp_init_lock(lock)
  !$omp parallel num_threads(2) ! all
  !$omp do schedule(dynamic) reduction(+:total)
  do i = 1, 10
    total = total + i
  end do
  !$omp end do
  call omp_set_lock(lock)
  guarded = guarded + 1
  call omp_unset_lock(lock)
  !$omp end parallel
  print '(i0, 1x, i0)', total, guarded
end program
