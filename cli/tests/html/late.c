/* Rank 2 is late with its message in the second of three steps, in which its thread 1 has more to do. */
#include <mpi.h>
#include <omp.h>
#include <unistd.h>
#include <waylay.h>

int main(int argc, char **argv) {
    static char out[4096], in[4096];
    int provided, rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int step = 0; step < 3; step++) {
        WAYLAY_REGION("</script><b>");
#pragma omp parallel num_threads(2)
        usleep(step == 1 && rank == 2 && omp_get_thread_num() == 1 ? 1000000 : 20000);
        if (rank > 0) MPI_Send(out, 1000 * rank, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
        for (int from = 1; rank == 0 && from < 3; from++)
            MPI_Recv(in, 4096, MPI_CHAR, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* <img src=waits> */
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
}
