/* Prints the nanoseconds that an empty parallel region of two threads takes, at best. */
#include <omp.h>
#include <stdio.h>

enum { BATCHES = 200, REGIONS = 500 };

int main(void) {
    double best = 1e9, start = omp_get_wtime();
    /* On a busy machine, threads that spin take whole time slices. */
    for (int batch = 0; batch < BATCHES && omp_get_wtime() - start < 1; batch++) {
        double before = omp_get_wtime();
        for (int region = 0; region < REGIONS; region++) {
#pragma omp parallel num_threads(2)
            __asm__ volatile("");
        }
        double seconds = omp_get_wtime() - before;
        if (seconds < best) best = seconds;
    }
    printf("%.1f\n", best / REGIONS * 1e9);
}
