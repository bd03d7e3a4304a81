/* By how many percent cheap MPI calls are slower while a viewer runs. It takes the viewer's id from the
 * file `viewer`, and stops and continues that process in turns, so that the machine's drift cancels. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { TURNS = 600, CALLS = 400000 };

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    FILE *file;
    int viewer;
    while (!(file = fopen("viewer", "r"))) usleep(10000);
    if (fscanf(file, "%d", &viewer) != 1 || viewer <= 0) return 1;

    double seconds[2] = {0, 0}, word = 0;
    for (int turn = 0; turn < TURNS; turn++) {
        int is_watched = rand() % 2;
        for (int half = 0; half < 2; half++, is_watched = !is_watched) {
            if (kill(viewer, is_watched ? SIGCONT : SIGSTOP) != 0) return 1;
            double start = MPI_Wtime();
            for (int call = 0; call < CALLS; call++)
                MPI_Send(&word, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
            seconds[is_watched] += MPI_Wtime() - start;
        }
    }
    kill(viewer, SIGCONT);
    printf("%+.2f%%\n", 100 * (seconds[1] / seconds[0] - 1));
    MPI_Finalize();
}
