/* As planted.c, for two OpenSHMEM PEs. */
#include <shmem.h>
#include <stdlib.h>
#include <unistd.h>

static long flag;

int main(int argc, char **argv) {
    shmem_init();
    shmem_barrier_all();
    if (argc > 3) usleep(1000 * atoi(argv[3]));
    if (shmem_my_pe() == 1) {
        usleep(1000 * atoi(argv[2]));
        shmem_long_p(&flag, 1, 0);
        shmem_quiet();
    } else {
        shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1); /* late_put waits */
    }
    shmem_finalize();
    return 0;
}
