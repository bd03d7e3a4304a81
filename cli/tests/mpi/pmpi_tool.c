/* A classic profiling layer. */
#include <mpi.h>
#include <stdio.h>

static int reductions;

int MPI_Allreduce(const void *out, void *in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
    reductions++;
    return PMPI_Allreduce(out, in, count, type, op, comm);
}

int MPI_Finalize(void) {
    printf("the tool saw %d reductions\n", reductions);
    return PMPI_Finalize();
}
