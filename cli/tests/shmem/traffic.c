/* Known traffic on three PEs, with a lock, waits and an active set. */
#include <shmem.h>
#include <stdio.h>

static long flag, lock, psync[SHMEM_SYNC_SIZE];

int main(void) {
    char buffer[4096] = {0};
    for (int i = 0; i < SHMEM_SYNC_SIZE; i++) psync[i] = SHMEM_SYNC_VALUE;
    shmem_init();
    int me = shmem_my_pe(), next = (me + 1) % 3;
    char *grid = shmem_malloc(4096); /* grid */
    char *spare = shmem_malloc(10000); /* spare */
    shmem_free(spare);
    long *halo = shmem_calloc(100, sizeof(long)); /* halo */

    shmem_putmem(grid + 96, buffer, 1000 * (me + 1), next);
    shmem_putmem_nbi(halo, buffer, 16, next);
    shmem_quiet();
    shmem_long_iget((long *)buffer, halo + 4, 1, 10, 5, 0);
    shmem_barrier_all();

    if (me == 0) {
        shmem_long_p(&flag, 1, 1);
        shmem_long_atomic_set(halo + 99, 1, 2);
        shmem_quiet();
        shmem_set_lock(&lock);
    } else {
        shmem_long_wait_until(me == 1 ? &flag : halo + 99, SHMEM_CMP_EQ, 1);
    }
    shmem_barrier_all();
    if (me == 1 && shmem_test_lock(&lock) == 0) return 1;
    shmem_barrier_all();
    if (me == 0) shmem_clear_lock(&lock);
    if (me != 1) shmem_barrier(0, 1, 2, psync);
    shmem_finalize();
}
