/* Plants each kind of wait, and prints how long each sleep really took. */
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

static double nap(double seconds) {
    double start = omp_get_wtime();
    usleep(seconds * 1e6);
    return omp_get_wtime() - start;
}

int main(void) {
    double turns[2], serial, held, task;
    int taken = 0;

    /* Each thread is late once, so their totals are even. */
#pragma omp parallel num_threads(2) /* alternating */
    for (int turn = 0; turn < 2; turn++) {
        if (omp_get_thread_num() == turn) turns[turn] = nap(0.3);
#pragma omp barrier
    }

    serial = nap(0.3);
#pragma omp parallel num_threads(2) /* contended */
    {
        int first;
#pragma omp critical /* lock */
        {
            first = !taken++;
            if (first) held = nap(0.3);
        }
    }

#pragma omp parallel num_threads(2) /* late task */
    {
#pragma omp master
#pragma omp task shared(task)
        task = nap(0.3);
    }
    printf("%f %f %f %f %f\n", turns[0], turns[1], serial, held, task);
}
