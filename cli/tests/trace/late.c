/* Three ranks exchange messages before and after rank 2 keeps rank 1 waiting for a second. Both
 * print the kernel's clock, which all test hosts share, so the true wait is known. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static int rank, out, in;

static void exchange(void) {
    for (int i = 0; i < 20; i++) {
        int way = 1 + i % 2;
        MPI_Sendrecv(&out, 1, MPI_INT, (rank + way) % 3, 0, &in, 1, MPI_INT, (rank + 3 - way) % 3, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    }
    MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

int main(void) {
    struct timespec now;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    exchange();
    if (rank != 1) sleep(1);
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (rank == 2) MPI_Send(&out, 1, MPI_INT, 1, 9, MPI_COMM_WORLD);
    if (rank == 1) MPI_Recv(&in, 1, MPI_INT, 2, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    exchange();
    printf("rank %d at %ld.%09ld\n", rank, now.tv_sec, now.tv_nsec);
    return MPI_Finalize();
}
