/* Passes messages round a ring until there is a file `stop`. One is always under way during a
   collective, and its buffer's address tells its number. The last rank is slow. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

void waylay_region_begin(const char *name, size_t length) __attribute__((weak));
void waylay_region_end(const char *name, size_t length) __attribute__((weak));

enum { SLOTS = 1 << 16 };
static int slots[SLOTS];

int main(int argc, char **argv) {
    int rank, size, stop = 0, steps = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    while (!stop) {
        int *slot = &slots[steps++ % SLOTS];
        MPI_Request request;
        MPI_Send(slot, 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD);
        if (rank == size - 1) usleep(5000);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Irecv(slot, 1, MPI_INT, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (access("solve", F_OK) == 0) {
            waylay_region_begin("solve", 5);
            waylay_region_end("solve", 5);
        }
        if (rank == size - 1 && unlink("dawdle") == 0) sleep(2);
        stop = access("stop", F_OK) == 0;
        MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
        if (rank == 0 && steps == 2 && puts("looping") >= 0) fflush(stdout);
    }
    if (rank == 0) printf("%d\n", steps);
    MPI_Finalize();
}
