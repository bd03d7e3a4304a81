/* A non-blocking send-receive on two ranks, into a buffer that is too large. */
#include "expect.h"

#ifdef OPEN_MPI
#define ARRIVED (8 - 4 * me)
#else
#define ARRIVED 36 /* MPICH does not say. */
#endif

int main(void) {
    int out[2] = {0}, in[9];
    MPI_Request request;
    CALL(MPI_Init, NULL, NULL);
    FIND_RANKS();
    CALL(MPI_Isendrecv, out, 1 + me, MPI_INT, 1 - me, 0, in, 9, MPI_INT, 1 - me, 0, WORLD, &request);
    MOVES(4 + 4 * me, ARRIVED, MPI_Wait, &request, MPI_STATUS_IGNORE);
    CALL(MPI_Finalize);
    return 0;
}
