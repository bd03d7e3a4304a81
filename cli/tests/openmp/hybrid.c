/* Thread 1 of rank 1 works 0.3 s longer than thread 0. MPI is called inside a region too. */
#include <mpi.h>
#include <omp.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int provided, rank, sum = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#pragma omp parallel num_threads(2) /* communicating */
    if (omp_get_thread_num() == 1) MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    /* The ranks that are done sleep, to leave the processors to the one that is timed. */
#pragma omp parallel num_threads(2) /* planted */
    usleep(rank == 1 && omp_get_thread_num() == 0 ? 100000 : 400000);
    MPI_Finalize();
    return sum != 1;
}
