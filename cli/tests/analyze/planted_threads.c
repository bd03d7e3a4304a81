/* As planted.c, for two OpenMP threads. */
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int delay = 1000 * atoi(argv[2]);
    omp_lock_t lock;
    omp_init_lock(&lock);
    omp_set_num_threads(2);
#pragma omp parallel
    usleep(argc > 3 ? 1000 * atoi(argv[3]) : 1);

    if (!strcmp(argv[1], "idle_threads")) usleep(delay);
#pragma omp parallel /* idle_threads waits */ /* openmp_imbalance waits */
    {
        int thread = omp_get_thread_num();
        if (!strcmp(argv[1], "openmp_imbalance") && thread == 1) usleep(delay);
        if (!strcmp(argv[1], "lock_contention")) {
            if (thread == 1) omp_set_lock(&lock);
#pragma omp barrier
            if (thread == 0) omp_set_lock(&lock); /* lock_contention waits */
            if (thread == 1) usleep(delay);
            omp_unset_lock(&lock);
        }
    }
    return 0;
}
