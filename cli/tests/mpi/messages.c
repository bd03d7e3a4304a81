/* Point-to-point communication on two ranks. */
#include "expect.h"

static int other, flag;
static double out[4096], in[4096];
static MPI_Request request, requests[300];
static MPI_Status status, statuses[300];

static void blocking(void) {
    static char attached[4096];
    void *detached;
    int size;
    CALL(MPI_Buffer_attach, attached, sizeof attached);
    if (me == 0) {
        MOVES(24, 0, MPI_Send, out, 3, MPI_DOUBLE, 1, 1, WORLD);
        MOVES(20, 0, MPI_Ssend, out, 5, MPI_INT, 1, 2, WORLD);
        MOVES(7, 0, MPI_Bsend, out, 7, MPI_CHAR, 1, 3, WORLD);
        MOVES(24, 0, MPI_Send, out, 2, MPI_DOUBLE_INT, 1, 4, WORLD);
        CALL(MPI_Send, NULL, 0, MPI_INT, 1, 5, WORLD);
    } else {
        MOVES(0, 24, MPI_Recv, in, 100, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
        MOVES(0, 20, MPI_Recv, in, 100, MPI_INT, 0, MPI_ANY_TAG, WORLD, &status);
        REQUIRE(status.MPI_TAG == 2);
        MOVES(0, 7, MPI_Recv, in, 7, MPI_CHAR, 0, 3, WORLD, MPI_STATUS_IGNORE);
        MOVES(0, 24, MPI_Recv, in, 9, MPI_DOUBLE_INT, 0, 4, WORLD, MPI_STATUS_IGNORE);
        CALL(MPI_Recv, in, 9, MPI_INT, 0, 5, WORLD, MPI_STATUS_IGNORE);
    }
    CALL(MPI_Buffer_detach, &detached, &size);
    MOVES(8 + 8 * me, 16 - 8 * me, MPI_Sendrecv, out, 1 + me, MPI_DOUBLE, other, 6, in, 9, MPI_DOUBLE, MPI_ANY_SOURCE, 6, WORLD, MPI_STATUS_IGNORE);
    MOVES(32, 32, MPI_Sendrecv_replace, in, 4, MPI_DOUBLE, other, 7, other, 7, WORLD, MPI_STATUS_IGNORE);
}

static void nobody(void) {
    MPI_Message message;
    CALL(MPI_Send, out, 3, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD);
    CALL(MPI_Recv, in, 3, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    MOVES(me ? 0 : 8, me ? 8 : 0, MPI_Sendrecv, out, 1, MPI_DOUBLE, me ? MPI_PROC_NULL : 1, 8, in, 1, MPI_DOUBLE, me ? 0 : MPI_PROC_NULL, 8, WORLD, &status);
    CALL(MPI_Isend, out, 3, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    CALL(MPI_Irecv, in, 3, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD, &requests[1]);
    CALL(MPI_Mprobe, MPI_PROC_NULL, 0, WORLD, &message, MPI_STATUS_IGNORE);
    CALL(MPI_Imrecv, in, 3, MPI_DOUBLE, &message, &requests[2]);
    requests[3] = MPI_REQUEST_NULL;
    CALL(MPI_Waitall, 4, requests, MPI_STATUSES_IGNORE);
    CALL(MPI_Waitany, 4, requests, &flag, MPI_STATUS_IGNORE);
    CALL(MPI_Waitall, 0, NULL, MPI_STATUSES_IGNORE);
}

/* Each datatype gets the handle of the one before, and is gone before its receive completes. */
static void derived(void) {
    for (int blocks = 1; blocks <= 3; blocks++) {
        MPI_Datatype vector;
        CALL(MPI_Type_vector, blocks, 2, 5, MPI_DOUBLE, &vector);
        CALL(MPI_Type_commit, &vector);
        CALL(MPI_Irecv, in, 9, vector, other, 10, WORLD, &request);
        MOVES(32 * blocks, 0, MPI_Send, out, 2, vector, other, 10, WORLD);
        /* Less than one whole element arrives. */
        MOVES(8, 8, MPI_Sendrecv, out, 1, MPI_DOUBLE, other, 11, in + 2000, 1, vector, other, 11, WORLD, MPI_STATUS_IGNORE);
        CALL(MPI_Type_free, &vector);
        MOVES(0, 32 * blocks, MPI_Wait, &request, MPI_STATUS_IGNORE);
    }
}

/* Small sends finish at once and share one handle. */
static void equal_handles(void) {
    for (int i = 0; i < 3; i++) CALL(MPI_Irecv, in + 10 * i, 10, MPI_DOUBLE, other, 20, WORLD, &requests[i]);
    CALL(MPI_Isend, out, 1, MPI_DOUBLE, other, 20, WORLD, &requests[3]);
    CALL(MPI_Isend, out, 9, MPI_DOUBLE, MPI_PROC_NULL, 20, WORLD, &requests[4]);
    CALL(MPI_Isend, out, 2, MPI_DOUBLE, other, 20, WORLD, &requests[5]);
    CALL(MPI_Isend, out, 4, MPI_DOUBLE, other, 20, WORLD, &requests[6]);
    MOVES(16, 0, MPI_Waitany, 1, &requests[5], &flag, MPI_STATUS_IGNORE);
    CALL(MPI_Waitsome, 1, &requests[4], &flag, &(int){0}, MPI_STATUSES_IGNORE);
    MOVES(32, 0, MPI_Request_free, &requests[6]);
    request = requests[3];
    MOVES(8, 0, MPI_Wait, &request, &status);
    MOVES(0, 56, MPI_Waitall, 3, requests, statuses);
}

static void many(void) {
    for (int i = 0; i < 150; i++) {
        CALL(MPI_Irecv, in + 20 * i, 150, MPI_CHAR, MPI_ANY_SOURCE, 30, WORLD, &requests[2 * i]);
        CALL(MPI_Isend, out, i, MPI_CHAR, other, 30, WORLD, &requests[2 * i + 1]);
    }
    MOVES(11175, 11175, MPI_Waitall, 300, requests, MPI_STATUSES_IGNORE);
}

static void post_pair(void) {
    CALL(MPI_Irecv, in, 4096, MPI_DOUBLE, other, 40, WORLD, &requests[0]);
    CALL(MPI_Issend, out, 4000, MPI_DOUBLE, other, 40, WORLD, &requests[1]);
}

static void polls(void) {
    int index, count, indices[2], done;
#define SOME(which) (32000 * ((count > 0 && indices[0] == which) || (count > 1 && indices[1] == which)))
    post_pair();
    do MOVES(0, 32000 * flag, MPI_Test, &requests[0], &flag, MPI_STATUS_IGNORE); while (!flag);
    do CALL(MPI_Request_get_status, requests[1], &flag, MPI_STATUS_IGNORE); while (!flag);
    MOVES(32000, 0, MPI_Test, &requests[1], &flag, &status);
    post_pair();
    do MOVES(32000 * flag, 32000 * flag, MPI_Testall, 2, requests, &flag, MPI_STATUSES_IGNORE); while (!flag);
    post_pair();
    for (done = 0; done < 2; done += flag) MOVES(32000 * (index == 1), 32000 * (index == 0), MPI_Testany, 2, requests, &index, &flag, MPI_STATUS_IGNORE);
    post_pair();
    for (done = 0; done < 2; done += count) MOVES(SOME(1), SOME(0), MPI_Testsome, 2, requests, &count, indices, MPI_STATUSES_IGNORE);
    post_pair();
    for (done = 0; done < 2; done += count) MOVES(SOME(1), SOME(0), MPI_Waitsome, 2, requests, &count, indices, statuses);
}

static void persistent(void) {
    CALL(MPI_Recv_init, in, 50, MPI_DOUBLE, MPI_ANY_SOURCE, 50, WORLD, &requests[0]);
    CALL(MPI_Send_init, out, 5, MPI_DOUBLE, other, 50, WORLD, &requests[1]);
    CALL(MPI_Waitall, 2, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 3; i++) {
        CALL(MPI_Startall, 2, requests);
        MOVES(40, 40, MPI_Waitall, 2, requests, MPI_STATUSES_IGNORE);
    }
    CALL(MPI_Start, &requests[1]);
    CALL(MPI_Start, &requests[0]);
    MOVES(0, 40, MPI_Wait, &requests[0], MPI_STATUS_IGNORE);
    CALL(MPI_Wait, &requests[0], MPI_STATUS_IGNORE);
    MOVES(40, 0, MPI_Wait, &requests[1], MPI_STATUS_IGNORE);
    for (int i = 0; i < 2; i++) CALL(MPI_Request_free, &requests[i]);

    /* A buffered send is complete while the library still uses its request. */
    static char attached[200000];
    void *detached;
    CALL(MPI_Buffer_attach, attached, sizeof attached);
    CALL(MPI_Bsend_init, out, 4000, MPI_DOUBLE, other, 51, WORLD, &request);
    for (int i = 0; i < 3; i++) {
        CALL(MPI_Start, &request);
        MOVES(32000, 0, MPI_Wait, &request, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < 3; i++) MOVES(0, 32000, MPI_Recv, in, 4000, MPI_DOUBLE, other, 51, WORLD, &status);
    CALL(MPI_Request_free, &request);
    CALL(MPI_Buffer_detach, &detached, &flag);
}

static void probes(void) {
    MPI_Message message;
    for (int i = 1; i <= 3; i++) CALL(MPI_Isend, out, i, MPI_INT, other, 60 + i, WORLD, &requests[i]);
    CALL(MPI_Probe, MPI_ANY_SOURCE, 61, WORLD, MPI_STATUS_IGNORE);
    CALL(MPI_Iprobe, other, 61, WORLD, &flag, &status);
    MOVES(0, 4, MPI_Recv, in, 9, MPI_INT, other, 61, WORLD, MPI_STATUS_IGNORE);
    CALL(MPI_Mprobe, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, MPI_STATUS_IGNORE);
    MOVES(0, 8, MPI_Mrecv, in, 9, MPI_INT, &message, MPI_STATUS_IGNORE);
    do CALL(MPI_Improbe, other, 63, WORLD, &flag, &message, MPI_STATUS_IGNORE); while (!flag);
    CALL(MPI_Imrecv, in, 9, MPI_INT, &message, &requests[0]);
    MOVES(24, 12, MPI_Waitall, 4, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 1000; i++) CALL(MPI_Iprobe, other, 69, WORLD, &flag, MPI_STATUS_IGNORE);
}

static void cancelled(void) {
    CALL(MPI_Irecv, in, 9, MPI_INT, other, 70, WORLD, &request);
    CALL(MPI_Cancel, &request);
    CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);
    /* This one is too late to cancel. */
    CALL(MPI_Irecv, in, 9, MPI_INT, other, 71, WORLD, &request);
    MOVES(8, 0, MPI_Send, out, 2, MPI_INT, other, 71, WORLD);
    do CALL(MPI_Request_get_status, request, &flag, MPI_STATUS_IGNORE); while (!flag);
    CALL(MPI_Cancel, &request);
    MOVES(0, 8, MPI_Wait, &request, MPI_STATUS_IGNORE);
}

static int errors;

static void count_error(MPI_Comm *comm, int *code, ...) {
    int class;
    CALL(MPI_Error_class, *code, &class);
    errors++;
}

/* Once a handler has run, MPICH 5 returns success. */
#define ERRS(sent, received, name, ...) (name(__VA_ARGS__), expect(#name, __LINE__, sent, received))

static void failures(void) {
    MPI_Errhandler handler;
    CALL(MPI_Comm_create_errhandler, count_error, &handler);
    CALL(MPI_Comm_set_errhandler, WORLD, handler);
    CALL(MPI_Comm_set_errhandler, MPI_COMM_SELF, handler);
    ERRS(0, 0, MPI_Send, out, 1, MPI_DATATYPE_NULL, other, 80, WORLD);
    ERRS(0, 0, MPI_Send, out, 1, MPI_INT, 99, 80, WORLD);
    ERRS(0, 0, MPI_Isend, out, -1, MPI_INT, other, 80, WORLD, &request);
    ERRS(0, 0, MPI_Recv, in, 1, MPI_INT, other, 80, MPI_COMM_NULL, MPI_STATUS_IGNORE);
    ERRS(0, 0, MPI_Bcast, in, 1, MPI_INT, 99, WORLD);
    ERRS(0, 0, MPI_Wait, NULL, MPI_STATUS_IGNORE);
    REQUIRE(errors == 6);

    /* Messages that do not fit. */
    for (int i = 0; i < 4; i++) MOVES(16, 0, MPI_Send, out, 4, MPI_INT, other, 81 + i, WORLD);
    ERRS(0, 0, MPI_Recv, in, 1, MPI_INT, other, 81, WORLD, MPI_STATUS_IGNORE);
    CALL(MPI_Irecv, in, 1, MPI_INT, other, 82, WORLD, &request);
    ERRS(0, 0, MPI_Wait, &request, MPI_STATUS_IGNORE);
    CALL(MPI_Probe, other, 84, WORLD, &status);
    CALL(MPI_Irecv, in, 4, MPI_INT, other, 83, WORLD, &requests[0]);
    CALL(MPI_Irecv, in + 9, 1, MPI_INT, other, 84, WORLD, &requests[1]);
    ERRS(0, 16, MPI_Waitall, 2, requests, statuses);
    REQUIRE(errors == 9);
    CALL(MPI_Errhandler_free, &handler);
}

static void paused(void) {
    CALL(MPI_Irecv, in, 9, MPI_INT, other, 90, WORLD, &requests[0]);
    CALL(MPI_Pcontrol, 0);
    MPI_Barrier(WORLD);
    MPI_Isend(out, 2, MPI_INT, other, 90, WORLD, &requests[1]);
    CALL(MPI_Pcontrol, 1);
    MOVES(8, 8, MPI_Waitall, 2, requests, MPI_STATUSES_IGNORE);
}

static void newer(void) {
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    if (me == 0) CALL(MPI_Psend_init, out, 4, 3, MPI_DOUBLE, 1, 100, WORLD, MPI_INFO_NULL, &request);
    if (me == 1) CALL(MPI_Precv_init, in, 2, 6, MPI_DOUBLE, 0, 100, WORLD, MPI_INFO_NULL, &request);
    for (int i = 0; i < 2; i++) {
        CALL(MPI_Start, &request);
        if (me == 0) CALL(MPI_Pready_range, 0, 3, request);
        MOVES(me ? 0 : 96, me ? 96 : 0, MPI_Wait, &request, MPI_STATUS_IGNORE);
    }
    CALL(MPI_Request_free, &request);
#endif
#if MPI_VERSION >= 4
    MPI_Datatype large;
    CALL(MPI_Type_contiguous_c, 3, MPI_INT, &large);
    CALL(MPI_Type_commit, &large);
    CALL(MPI_Irecv_c, in, 9, large, other, 102, WORLD, &request);
    MOVES(24, 0, MPI_Send_c, out, 2, large, other, 102, WORLD);
    MOVES(0, 24, MPI_Wait, &request, MPI_STATUS_IGNORE);
    CALL(MPI_Type_free, &large);
#endif
}

int main(int argc, char **argv) {
    CALL(MPI_Initialized, &flag);
    CALL(MPI_Init, &argc, &argv);
    FIND_RANKS();
    other = 1 - me;
    blocking(), nobody(), derived(), equal_handles(), many(), polls();
    persistent(), probes(), cancelled(), newer(), failures();
    if (argc > 1) paused();
    CALL(MPI_Finalize);
    CALL(MPI_Finalized, &flag);
    return 0;
}
