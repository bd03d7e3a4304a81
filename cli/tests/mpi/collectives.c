/* Collectives and communicators on three ranks. Insignificant arguments are traps. */
#include "expect.h"

#define TRAP ((void *)8)
#define NO_TYPE MPI_DATATYPE_NULL

static int out[64], in[64];
static const int counts[] = {1, 2, 3}, offsets[] = {0, 8, 16, 24};
static MPI_Request request, requests[2];

static void rooted(void) {
    int root = me == 1;
    MOVES(root ? 12 : 0, root ? 0 : 12, MPI_Bcast, in, 3, MPI_INT, 1, WORLD);
    MOVES(8, root ? 8 : 0, MPI_Reduce, out, root ? in : NULL, 2, MPI_INT, MPI_SUM, 1, WORLD);
    MOVES(8, root ? 8 : 0, MPI_Reduce, root ? MPI_IN_PLACE : out, in, 2, MPI_INT, MPI_SUM, 1, WORLD);
    if (root) {
        MOVES(8, 24, MPI_Gather, MPI_IN_PLACE, 99, NO_TYPE, in, 2, MPI_INT, 1, WORLD);
        MOVES(8, 24, MPI_Gatherv, MPI_IN_PLACE, 99, NO_TYPE, in, counts, offsets, MPI_INT, 1, WORLD);
        MOVES(48, 16, MPI_Scatter, out, 4, MPI_INT, MPI_IN_PLACE, 99, NO_TYPE, 1, WORLD);
        MOVES(24, 8, MPI_Scatterv, out, counts, offsets, MPI_INT, in, 2, MPI_INT, 1, WORLD);
    } else {
        MOVES(8, 0, MPI_Gather, out, 2, MPI_INT, TRAP, 99, NO_TYPE, 1, WORLD);
        MOVES(4 * counts[me], 0, MPI_Gatherv, out, counts[me], MPI_INT, TRAP, TRAP, TRAP, NO_TYPE, 1, WORLD);
        MOVES(0, 16, MPI_Scatter, TRAP, 99, NO_TYPE, in, 4, MPI_INT, 1, WORLD);
        MOVES(0, 4 * counts[me], MPI_Scatterv, TRAP, TRAP, TRAP, NO_TYPE, in, counts[me], MPI_INT, 1, WORLD);
    }
}

static void symmetric(void) {
    const int mine[] = {me + 1, me + 1, me + 1}, ones[] = {1, 1, 1};
    const MPI_Datatype each[] = {MPI_CHAR, MPI_SHORT, MPI_INT}, own[] = {each[me], each[me], each[me]};
    CALL(MPI_Barrier, WORLD);
    MOVES(20, 20, MPI_Allreduce, MPI_IN_PLACE, in, 5, MPI_INT, MPI_MAX, WORLD);
    MOVES(8, 24, MPI_Allgather, out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
    MOVES(4 * counts[me], 24, MPI_Allgatherv, MPI_IN_PLACE, 99, NO_TYPE, in, counts, offsets, MPI_INT, WORLD);
    MOVES(24, 24, MPI_Alltoall, MPI_IN_PLACE, 99, NO_TYPE, in, 2, MPI_INT, WORLD);
    MOVES(24, 12 * (me + 1), MPI_Alltoallv, out, counts, offsets, MPI_INT, in, mine, offsets, MPI_INT, WORLD);
    MOVES(12, 12, MPI_Alltoallv, MPI_IN_PLACE, TRAP, TRAP, NO_TYPE, in, ones, offsets, MPI_INT, WORLD);
    MOVES(7, 3 << me, MPI_Alltoallw, out, ones, offsets, each, in, ones, offsets, own, WORLD);
    MOVES(24, 4 * counts[me], MPI_Reduce_scatter, out, in, counts, MPI_INT, MPI_SUM, WORLD);
    MOVES(24, 8, MPI_Reduce_scatter_block, out, in, 2, MPI_INT, MPI_SUM, WORLD);
    MOVES(8, 8, MPI_Scan, out, in, 2, MPI_INT, MPI_SUM, WORLD);
    MOVES(8, me ? 8 : 0, MPI_Exscan, out, in, 2, MPI_INT, MPI_SUM, WORLD);
}

static void later(void) {
    CALL(MPI_Iallreduce, out, in, 3, MPI_INT, MPI_SUM, WORLD, &requests[0]);
    CALL(MPI_Ibarrier, WORLD, &requests[1]);
    MOVES(12, 12, MPI_Waitall, 2, requests, MPI_STATUSES_IGNORE);
    CALL(MPI_Igatherv, out, counts[me], MPI_INT, in, counts, offsets, MPI_INT, 0, WORLD, &request);
    MOVES(4 * counts[me], me ? 0 : 24, MPI_Wait, &request, MPI_STATUS_IGNORE);
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    CALL(MPI_Bcast_init, out, 2, MPI_INT, 0, WORLD, MPI_INFO_NULL, &requests[0]);
    CALL(MPI_Allgather_init, out + 8, 1, MPI_INT, in, 1, MPI_INT, WORLD, MPI_INFO_NULL, &requests[1]);
    for (int i = 0; i < 2; i++) {
        CALL(MPI_Startall, 2, requests);
        MOVES(me ? 4 : 12, me ? 20 : 12, MPI_Waitall, 2, requests, MPI_STATUSES_IGNORE);
    }
    for (int i = 0; i < 2; i++) CALL(MPI_Request_free, &requests[i]);
#endif
#if MPI_VERSION >= 4
    const MPI_Count large[] = {1, 2, 3};
    const MPI_Aint places[] = {0, 8, 16};
    MOVES(4 * counts[me], 24, MPI_Allgatherv_c, out, counts[me], MPI_INT, in, large, places, MPI_INT, WORLD);
#endif
}

/* Every rank sends one to the next, so that a wrong identity leaves a message unmatched. */
static void use_and_free(MPI_Comm comm) {
    int rank, size;
    CALL(MPI_Comm_rank, comm, &rank);
    CALL(MPI_Comm_size, comm, &size);
    MOVES(4, 4, MPI_Sendrecv, out, 1, MPI_INT, (rank + 1) % size, 0, in, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
    CALL(MPI_Comm_free, &comm);
}

static void communicators(void) {
    MPI_Comm first, second;
    MPI_Group world, pair;
    CALL(MPI_Comm_dup, WORLD, &first);
    CALL(MPI_Comm_idup, WORLD, &second, &request);
    CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);
    use_and_free(second), use_and_free(first);
    CALL(MPI_Comm_split, WORLD, me == 0 ? MPI_UNDEFINED : 1, -me, &first);
    if (me != 0) use_and_free(first);
    CALL(MPI_Comm_group, WORLD, &world);
    CALL(MPI_Group_incl, world, 2, ((int[]){2, 0}), &pair);
    if (me != 1) CALL(MPI_Comm_create_group, WORLD, pair, 5, &first), use_and_free(first);
    CALL(MPI_Group_free, &pair);
    CALL(MPI_Group_free, &world);
    CALL(MPI_Comm_dup, WORLD, &first);
    use_and_free(first);
}

/* Rank 0 on one side, ranks 1 and 2 on the other. */
static void between_groups(void) {
    MPI_Comm side, inter, merged;
    CALL(MPI_Comm_split, WORLD, me > 0, me, &side);
    CALL(MPI_Intercomm_create, side, 0, WORLD, me ? 0 : 1, 7, &inter);
    int root = me == 0 ? 1 : me == 2 ? MPI_ROOT : MPI_PROC_NULL;
    MOVES(me == 2 ? 8 : 0, me == 0 ? 8 : 0, MPI_Bcast, in, 2, MPI_INT, root, inter);
    MOVES(me == 0 ? 8 : 0, me == 2 ? 8 : 0, MPI_Reduce, out, in, 2, MPI_INT, MPI_SUM, root, inter);
    if (me == 0) MOVES(0, 24, MPI_Gather, TRAP, 0, MPI_INT, in, 3, MPI_INT, MPI_ROOT, inter);
    if (me != 0) MOVES(12, 0, MPI_Gather, out, 3, MPI_INT, TRAP, 99, NO_TYPE, 0, inter);
    MOVES(4, me ? 4 : 8, MPI_Allgather, out, 1, MPI_INT, in, 1, MPI_INT, inter);
    MOVES(me ? 8 : 16, me ? 8 : 16, MPI_Alltoall, out, 2, MPI_INT, in, 2, MPI_INT, inter);
    if (me == 0) MOVES(12, 0, MPI_Send, out, 3, MPI_INT, 1, 0, inter);
    if (me == 2) MOVES(0, 12, MPI_Recv, in, 9, MPI_INT, MPI_ANY_SOURCE, 0, inter, MPI_STATUS_IGNORE);
    CALL(MPI_Intercomm_merge, inter, me == 0, &merged);
    use_and_free(merged);
    CALL(MPI_Comm_free, &inter);
    CALL(MPI_Comm_free, &side);
}

static void neighbours(void) {
    MPI_Comm line, star;
    int real = me == 1 ? 2 : 1, centre = me == 0;
    CALL(MPI_Cart_create, WORLD, 1, &ranks, &(int){0}, 0, &line);
    MOVES(8, 8 * real, MPI_Neighbor_allgather, out, 2, MPI_INT, in, 2, MPI_INT, line);
    CALL(MPI_Ineighbor_alltoall, out, 3, MPI_INT, in, 3, MPI_INT, line, &request);
    MOVES(12 * real, 12 * real, MPI_Wait, &request, MPI_STATUS_IGNORE);
    use_and_free(line);
    CALL(MPI_Dist_graph_create_adjacent, WORLD, !centre, &(int){0}, MPI_UNWEIGHTED, 2 * centre, counts, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &star);
    MOVES(12 * centre, 4 * me, MPI_Neighbor_alltoallv, out, counts, offsets, MPI_INT, in, &me, offsets, MPI_INT, star);
    use_and_free(star);
}

static void add(void *from, void *to, int *length, MPI_Datatype *type) {
    int size;
    CALL(MPI_Type_size, *type, &size);
    for (int i = 0; i < *length; i++) ((int *)to)[i] += ((int *)from)[i];
}

static int on_free(MPI_Comm comm, int key, void *value, void *state) {
    MOVES(4, 4, MPI_Allreduce, out, in, 1, MPI_INT, MPI_SUM, comm);
    return MPI_SUCCESS;
}

static void callbacks(void) {
    MPI_Op op;
    MPI_Comm comm;
    int key;
    CALL(MPI_Op_create, add, 1, &op);
    MOVES(16, 16, MPI_Allreduce, out, in, 4, MPI_INT, op, WORLD);
    CALL(MPI_Reduce_local, out, in, 4, MPI_INT, op);
    CALL(MPI_Op_free, &op);
    CALL(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, on_free, &key, NULL);
    CALL(MPI_Comm_dup, WORLD, &comm);
    CALL(MPI_Comm_set_attr, comm, key, NULL);
    CALL(MPI_Comm_free, &comm);
    CALL(MPI_Comm_set_attr, MPI_COMM_SELF, key, NULL);
}

int main(void) {
    CALL(MPI_Init, NULL, NULL);
    FIND_RANKS();
    rooted(), symmetric(), later(), communicators(), between_groups(), neighbours(), callbacks();
    CALL(MPI_Finalize);
    return 0;
}
