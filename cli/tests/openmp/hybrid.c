/* Thread 0 of rank 1 has 0.3 s less to do than the other threads. MPI is called inside a region too. */
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int provided, rank, sum = 0;
    double ends[2];
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#pragma omp parallel num_threads(2) /* communicating */
    if (omp_get_thread_num() == rank) MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
#pragma omp parallel num_threads(2) /* planted */
    {
        usleep(rank == 1 && omp_get_thread_num() == 0 ? 100000 : 400000);
        ends[omp_get_thread_num()] = omp_get_wtime();
    }
    /* A busy machine stretches the sleeps. */
    if (rank == 1) printf("%f\n", ends[1] - ends[0]);
    MPI_Finalize();
    return sum != 1;
}
