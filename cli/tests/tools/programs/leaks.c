/* Each rank sends 3 ints to the next, and leaks what the comments say. */
#include <mpi.h>

int main(int argc, char **argv) {
    int rank, size, out[3] = {0}, in[3], done;
    MPI_Request requests[2], twins[2], persistent, lost;
    MPI_Comm freed, reversed;
    MPI_Datatype type;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    MPI_Comm_dup(MPI_COMM_WORLD, &freed);
    MPI_Comm_free(&freed);
    MPI_Comm_split(MPI_COMM_WORLD, MPI_UNDEFINED, 0, &freed);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed); /* leaks a communicator */
    for (int i = 0; i < 3; i++) MPI_Type_contiguous(2, MPI_INT, &type); /* leaks two datatypes */
    MPI_Type_free(&type);

    MPI_Irecv(in, 3, MPI_INT, MPI_ANY_SOURCE, 0, reversed, &requests[0]);
    MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
    MPI_Isend(out, 3, MPI_INT, size - 1 - (rank + 1) % size, 0, reversed, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);

    MPI_Isend(out, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &twins[0]); /* leaks a twin */
    MPI_Isend(out, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &twins[1]);
    MPI_Wait(&twins[1], MPI_STATUS_IGNORE);
    MPI_Recv_init(in, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &persistent);
    MPI_Recv_init(in, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &lost); /* leaks a persistent request */
    MPI_Start(&lost);
    MPI_Wait(&lost, MPI_STATUS_IGNORE);
    MPI_Request_free(&persistent);
    return MPI_Finalize();
}
