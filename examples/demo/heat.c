/* The demo: heat spreading along a rod, with a flaw. The last rank takes three times the cells of the
 * others, so they wait for it in every step. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 200000, STEPS = 2000 };

static void exchange_edges(double *rod, int cells, int left, int right) {
    MPI_Sendrecv(&rod[1], 1, MPI_DOUBLE, left, 0, &rod[cells + 1], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&rod[cells], 1, MPI_DOUBLE, right, 1, &rod[0], 1, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static double diffuse(double *rod, int cells) {
    double before = rod[0], heat = 0;
    for (int i = 1; i <= cells; i++) {
        double here = rod[i];
        heat += rod[i] = here + (before - 2 * here + rod[i + 1]) / 4;
        before = here;
    }
    return heat;
}

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int cells = rank == size - 1 ? 3 * CELLS : CELLS;
    int left = rank > 0 ? rank - 1 : MPI_PROC_NULL, right = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;
    double *rod = calloc(cells + 2, sizeof *rod), total = 0;
    for (int i = 1; i <= cells; i++) rod[i] = 1 + rank;

    for (int step = 0; step < STEPS; step++) {
        exchange_edges(rod, cells, left, right);
        double heat = diffuse(rod, cells);
        MPI_Allreduce(&heat, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0) printf("heat left after %d steps: %.1f\n", STEPS, total);
    free(rod);
    return MPI_Finalize();
}
