/* Many calls of one kind: loops plain|message|poll|killed COUNT. Each rank talks only to itself. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int rank, out = 0, in, flag;
    MPI_Request request;
    struct rusage usage;
    if (argc != 3) return 2;
    const char *kind = argv[1];
    long count = atol(argv[2]);
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(kind, "plain") == 0) {
        for (long i = 0; i < count; i++) MPI_Comm_size(MPI_COMM_WORLD, &out);
    } else if (strcmp(kind, "poll") == 0) {
        MPI_Irecv(&in, 1, MPI_INT, rank, 1, MPI_COMM_WORLD, &request);
        for (long i = 0; i < count; i++) {
            MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
            MPI_Iprobe(rank, 2, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
        }
        MPI_Send(&out, 1, MPI_INT, rank, 1, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        for (long i = 0; i < count; i++) {
            MPI_Irecv(&in, 1, MPI_INT, rank, 1, MPI_COMM_WORLD, &request);
            MPI_Send(&out, 1, MPI_INT, rank, 1, MPI_COMM_WORLD);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
    }
    getrusage(RUSAGE_SELF, &usage);
    printf("pid %d peak %ld KiB\n", getpid(), usage.ru_maxrss);
    fflush(stdout);
    if (strcmp(kind, "killed") == 0) MPI_Recv(&in, 1, MPI_INT, rank, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
