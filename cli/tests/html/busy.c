/* Makes more calls than a page has room for. Rank 1 makes a few of them while rank 0 waits. */
#include <mpi.h>
#include <unistd.h>
#include <waylay.h>

static void repeat(const char *name, int times) {
    while (times--) {
        WAYLAY_REGION(name);
    }
}

int main(int argc, char **argv) {
    int rank, word = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    repeat("short", 560000);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) {
        usleep(700000);
        repeat("cause", 1000);
        MPI_Send(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
}
