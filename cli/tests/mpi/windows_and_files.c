/* One-sided access and I/O on two ranks. */
#include "expect.h"

static int other, out[64], in[64];
static MPI_Request request;

static void windows(void) {
    int *memory;
    MPI_Win win;
    MPI_Group world, peer;
    CALL(MPI_Win_allocate, 256, 4, MPI_INFO_NULL, WORLD, &memory, &win);
    CALL(MPI_Win_fence, 0, win);
    MOVES(12, 0, MPI_Put, out, 3, MPI_INT, other, 5, 3, MPI_INT, win);
    MOVES(0, 8, MPI_Get, in, 2, MPI_INT, other, 10, 2, MPI_INT, win);
    CALL(MPI_Put, out, 3, MPI_INT, MPI_PROC_NULL, 0, 3, MPI_INT, win);
    CALL(MPI_Win_fence, MPI_MODE_NOSUCCEED, win);

    CALL(MPI_Comm_group, WORLD, &world);
    CALL(MPI_Group_incl, world, 1, &other, &peer);
    CALL(MPI_Win_post, peer, 0, win);
    CALL(MPI_Win_start, peer, 0, win);
    MOVES(16, 0, MPI_Accumulate, out, 4, MPI_INT, other, 0, 4, MPI_INT, MPI_SUM, win);
    CALL(MPI_Win_complete, win);
    CALL(MPI_Win_wait, win);
    CALL(MPI_Group_free, &peer);
    CALL(MPI_Group_free, &world);
    CALL(MPI_Barrier, WORLD);

    CALL(MPI_Win_lock, MPI_LOCK_EXCLUSIVE, other, 0, win);
    MOVES(4, 4, MPI_Fetch_and_op, out, in, MPI_INT, other, 0, MPI_SUM, win);
    MOVES(8, 4, MPI_Compare_and_swap, out, out + 1, in + 1, MPI_INT, other, 1, win);
    MOVES(0, 8, MPI_Get_accumulate, out, 9, MPI_INT, in + 2, 2, MPI_INT, other, 2, 2, MPI_INT, MPI_NO_OP, win);
    CALL(MPI_Win_unlock, other, win);
    CALL(MPI_Barrier, WORLD);

    CALL(MPI_Win_lock_all, 0, win);
    CALL(MPI_Rget, in, 5, MPI_INT, other, 20, 5, MPI_INT, win, &request);
    MOVES(0, 20, MPI_Wait, &request, MPI_STATUS_IGNORE);
    CALL(MPI_Win_flush, other, win);
    CALL(MPI_Win_unlock_all, win);
    CALL(MPI_Win_free, &win);
}

static void files(void) {
    MPI_File file;
    CALL(MPI_File_open, WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MOVES(40, 0, MPI_File_write_at_all, file, 40 * me, out, 10, MPI_INT, MPI_STATUS_IGNORE);
    CALL(MPI_File_iwrite_at, file, 80 + 8 * me, out, 2, MPI_INT, &request);
    MOVES(8, 0, MPI_Wait, &request, MPI_STATUS_IGNORE);
    CALL(MPI_File_write_at, file, 0, out, 0, MPI_INT, MPI_STATUS_IGNORE);
    CALL(MPI_File_sync, file);
    CALL(MPI_File_close, &file);
    CALL(MPI_Barrier, WORLD);

    CALL(MPI_File_open, WORLD, "data", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    /* The file ends after 96 bytes. */
    MOVES(0, 16, MPI_File_read_at, file, 80, in, 64, MPI_INT, MPI_STATUS_IGNORE);
    CALL(MPI_File_read_all_begin, file, in, 3, MPI_INT);
    MOVES(0, 12, MPI_File_read_all_end, file, in, MPI_STATUS_IGNORE);
    CALL(MPI_File_iread, file, in, 5, MPI_INT, &request);
    MOVES(0, 20, MPI_Wait, &request, MPI_STATUS_IGNORE);
    CALL(MPI_File_close, &file);
    FAILS(0, 0, MPI_File_open, WORLD, "missing", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
}

int main(void) {
    CALL(MPI_Init, NULL, NULL);
    FIND_RANKS();
    other = 1 - me;
    windows(), files();
    CALL(MPI_Finalize);
    return 0;
}
