/* In each of two steps, PE 0 puts 2 KiB to PE 1. A pause lies between them. */
#include <shmem.h>
#include <unistd.h>

static char buffer[2048];

int main(void) {
    shmem_init();
    for (int step = 0; step < 2; step++) {
        if (step == 1) {
            usleep(300000);
            shmem_fence();
            usleep(700000);
        }
        shmem_quiet();
        if (shmem_my_pe() == 0) shmem_putmem(buffer, buffer, sizeof buffer, 1);
        shmem_barrier_all();
    }
    shmem_finalize();
}
