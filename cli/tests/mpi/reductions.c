/* Seven reductions, and nothing else. */
#include <mpi.h>

int main(void) {
    int data[2] = {0};
    MPI_Init(0, 0);
    for (int i = 0; i < 7; i++) MPI_Allreduce(MPI_IN_PLACE, data, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return MPI_Finalize();
}
