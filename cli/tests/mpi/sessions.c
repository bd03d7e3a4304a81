/* Two ranks that never call MPI_Init. */
#include "expect.h"

int main(void) {
    MPI_Session session;
    MPI_Group world;
    MPI_Comm comm, split;
    int out[3] = {0}, in[9];
    CALL(MPI_Session_init, MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    CALL(MPI_Group_from_session_pset, session, "mpi://WORLD", &world);
    CALL(MPI_Comm_create_from_group, world, "all", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
    CALL(MPI_Comm_rank, comm, &me);
    CALL(MPI_Comm_split, comm, 0, -me, &split);
    MOVES(12, 12, MPI_Sendrecv, out, 3, MPI_INT, me, 0, in, 9, MPI_INT, me, 0, split, MPI_STATUS_IGNORE);
    CALL(MPI_Comm_free, &split);
    CALL(MPI_Comm_free, &comm);
    CALL(MPI_Group_free, &world);
    CALL(MPI_Session_finalize, &session);
    return 0;
}
