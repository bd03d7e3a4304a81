/* Solves the Laplace equation on a SIDE x SIDE grid, SOLVES times. Usage: boomeramg SIDE SOLVES */
#include <HYPRE.h>
#include <HYPRE_parcsr_ls.h>
#include <stdio.h>
#include <stdlib.h>

static HYPRE_ParVector vector(int first, int last, HYPRE_IJVector *owner) {
    HYPRE_ParVector object;
    HYPRE_IJVectorCreate(MPI_COMM_WORLD, first, last, owner);
    HYPRE_IJVectorSetObjectType(*owner, HYPRE_PARCSR);
    HYPRE_IJVectorInitialize(*owner);
    HYPRE_IJVectorAssemble(*owner);
    HYPRE_IJVectorGetObject(*owner, (void **)&object);
    return object;
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    int side = atoi(argv[1]), solves = atoi(argv[2]), rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    HYPRE_Init();
    double start = MPI_Wtime();

    int rows = side * side, first = rows / size * rank, last = rank == size - 1 ? rows - 1 : first + rows / size - 1;
    HYPRE_IJMatrix entries;
    HYPRE_IJMatrixCreate(MPI_COMM_WORLD, first, last, first, last, &entries);
    HYPRE_IJMatrixSetObjectType(entries, HYPRE_PARCSR);
    HYPRE_IJMatrixInitialize(entries);
    for (int row = first; row <= last; row++) {
        int columns[5] = {row}, count = 1;
        double values[5] = {4, -1, -1, -1, -1};
        if (row >= side) columns[count++] = row - side;
        if (row % side > 0) columns[count++] = row - 1;
        if (row % side < side - 1) columns[count++] = row + 1;
        if (row + side < rows) columns[count++] = row + side;
        HYPRE_IJMatrixSetValues(entries, 1, &count, &row, columns, values);
    }
    HYPRE_IJMatrixAssemble(entries);
    HYPRE_ParCSRMatrix matrix;
    HYPRE_IJMatrixGetObject(entries, (void **)&matrix);
    HYPRE_IJVector owners[2];
    HYPRE_ParVector b = vector(first, last, &owners[0]), x = vector(first, last, &owners[1]);
    HYPRE_ParVectorSetConstantValues(b, 1);

    HYPRE_Solver solver;
    HYPRE_BoomerAMGCreate(&solver);
    HYPRE_BoomerAMGSetTol(solver, 1e-9);
    HYPRE_BoomerAMGSetMaxIter(solver, 100);
    HYPRE_BoomerAMGSetup(solver, matrix, b, x);
    for (int solve = 0; solve < solves; solve++) {
        int iterations;
        double residual;
        HYPRE_ParVectorSetConstantValues(x, solve);
        HYPRE_BoomerAMGSolve(solver, matrix, b, x);
        HYPRE_BoomerAMGGetNumIterations(solver, &iterations);
        HYPRE_BoomerAMGGetFinalRelativeResidualNorm(solver, &residual);
        if (residual > 1e-9) return 1;
        if (rank == 0) printf("%d iterations, residual %.17g\n", iterations, residual);
    }
    if (rank == 0) fprintf(stderr, "seconds %f\n", MPI_Wtime() - start);

    HYPRE_BoomerAMGDestroy(solver);
    HYPRE_IJVectorDestroy(owners[0]);
    HYPRE_IJVectorDestroy(owners[1]);
    HYPRE_IJMatrixDestroy(entries);
    HYPRE_Finalize();
    return MPI_Finalize();
}
