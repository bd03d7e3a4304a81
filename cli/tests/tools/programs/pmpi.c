/* A PMPI tool, as people write them in C. */
#include <mpi.h>
#include <stdio.h>

int MPI_Barrier(MPI_Comm comm) {
    fputs("pmpi\n", stderr);
    return PMPI_Barrier(comm);
}
