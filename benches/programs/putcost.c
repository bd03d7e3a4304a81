/* Nanoseconds per cheap call on one PE, in the best batch.   usage: putcost put|send
 *
 *   put    8-byte shmem_putmem to this PE, into one of eight blocks of the symmetric heap
 *   send   8-byte MPI_Send to MPI_PROC_NULL, the cheapest send */
#include <mpi.h>
#include <shmem.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { CALLS = 20000, BATCHES = 100, BLOCKS = 8 };

static double now_ns(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1e9 + t.tv_nsec;
}

int main(int argc, char **argv) {
    if (argc != 2) return fprintf(stderr, "usage: putcost put|send\n"), 2;
    double value = 1, *blocks[BLOCKS];
    shmem_init();
    for (int i = 0; i < BLOCKS; i++) blocks[i] = shmem_malloc(1024);
    double best = 1e300;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = now_ns();
        if (strcmp(argv[1], "put") == 0) {
            for (int i = 0; i < CALLS; i++) shmem_putmem(blocks[BLOCKS / 2], &value, sizeof value, 0);
        } else {
            for (int i = 0; i < CALLS; i++) MPI_Send(&value, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
        }
        double each = (now_ns() - start) / CALLS;
        if (each < best) best = each;
    }
    printf("%.2f\n", best);
    shmem_finalize();
}
