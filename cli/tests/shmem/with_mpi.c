/* Uses both MPI and OpenSHMEM. */
#include <mpi.h>

#include "expect.h"

int main(int argc, char **argv) {
    static int value;
    int sum;
    MPI_Init(&argc, &argv);
    shmem_init();
    begin("shmem_init");
    fputs("MPI_Init 0 0\n", expected);
    CALL(4, 0, shmem_int_p, &value, 5, next);
    barrier();
    CALL(4, 4, MPI_Allreduce, &value, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK(sum == 5 * pes);
    PLAIN(shmem_finalize);
    int finalized;
    PLAIN(MPI_Finalized, &finalized);
    if (!finalized) PLAIN(MPI_Finalize);
}
