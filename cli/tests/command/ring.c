/* Passes ten messages of 8 bytes round a ring. With an argument, it then waits for ever. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
    int rank, size;
    double value = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    for (int i = 0; i < 10; i++) {
        MPI_Request request;
        double received;
        MPI_Irecv(&received, 1, MPI_DOUBLE, previous, 0, MPI_COMM_WORLD, &request);
        MPI_Send(&value, 1, MPI_DOUBLE, next, 0, MPI_COMM_WORLD); /* the send */
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        value = received + 1;
    }
    if (rank == 0)
        printf("value %g\n", value);
    fflush(stdout);
    if (argc > 1)
        MPI_Recv(&value, 1, MPI_DOUBLE, previous, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* the hang */
    MPI_Finalize();
    return 0;
}
