/* Rank 1 waits for a message that never comes. Once the file `go` exists, rank 0 ends the job. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "expect.h"

int main(int argc, char **argv) {
    int data[4] = {0};
    MPI_Request request;
    CALL(MPI_Init, &argc, &argv);
    FIND_RANKS();
    for (int i = 0; i < 5; i++) MOVES(16, 16, MPI_Allreduce, MPI_IN_PLACE, data, 4, MPI_INT, MPI_SUM, WORLD);
    if (me == 1) {
        CALL(MPI_Irecv, data, 4, MPI_INT, 0, 42, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    while (access("go", F_OK)) usleep(2000);
    if (!strcmp(argv[1], "abort")) MPI_Abort(WORLD, 3);
    raise(SIGKILL);
}
