/* Makes COUNT cheap calls, then one that differs, and crashes. With no COUNT it goes on until there
   is a file `stop`. */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int flag;
    if (argc > 1) {
        for (long call = atol(argv[1]); call > 0; call--) MPI_Initialized(&flag);
        MPI_Finalized(&flag);
        raise(SIGKILL);
    }
    while (access("stop", F_OK) != 0) {
        MPI_Initialized(&flag);
        MPI_Finalized(&flag);
        usleep(1000);
    }
}
