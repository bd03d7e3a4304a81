/* Nanoseconds per cheap call on one PE, as the mean over all calls.   usage: putcost put|send
 *
 *   put    8-byte shmem_putmem to this PE, into one of eight blocks of the symmetric heap
 *   send   8-byte MPI_Send to MPI_PROC_NULL, the cheapest send */
#include <mpi.h>
#include <shmem.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { CALLS = 2000000, BLOCKS = 8 };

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
    double start = now_ns();
    if (strcmp(argv[1], "put") == 0) {
        for (int i = 0; i < CALLS; i++) shmem_putmem(blocks[BLOCKS / 2], &value, sizeof value, 0);
    } else {
        for (int i = 0; i < CALLS; i++) MPI_Send(&value, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    }
    printf("%.2f\n", (now_ns() - start) / CALLS);
    shmem_finalize();
}
