/* Leaves a file with many kinds of definition and event. Only rank 0 calls MPI_Ssend. */
#include <mpi.h>

int main(int count, char **words) {
    int rank, value = 0, sum;
    MPI_Comm copy;
    MPI_Request request;
    MPI_Win window;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    for (int tag = 0; tag < 5; tag++) {
        if (rank == 0) {
            MPI_Ssend(&value, 1, MPI_INT, 1, tag, copy);
        } else {
            MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, tag, copy, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Win_create(&value, sizeof value, 1, MPI_INFO_NULL, copy, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&rank, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    MPI_Comm_free(&copy);
    return MPI_Finalize();
}
