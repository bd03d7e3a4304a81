/* What OpenSHMEM 1.5 added, on four PEs of Open MPI 5 with stand_in.c in front of it. */
#include "expect.h"

#undef SHMEM_TEAM_WORLD
extern shmem_team_t SHMEM_TEAM_WORLD;
uint64_t shmem_signal_wait_until(uint64_t *signal, int comparison, uint64_t value);

static long data[64], more[64];
static uint64_t arrived;
static int flags[4];

static void teams(void) {
    void *to = data, *from = more;
    shmem_team_t odd, row, column;
    shmem_ctx_t ctx;
    PLAIN(shmem_team_split_strided, SHMEM_TEAM_WORLD, 1, 2, 2, NULL, 0, &odd);
    PLAIN(shmem_team_split_2d, SHMEM_TEAM_WORLD, 2, NULL, 0, &row, NULL, 0, &column);
    if (odd != SHMEM_TEAM_INVALID) {
        PLAIN(shmem_team_create_ctx, odd, 0, &ctx);
        CALL(800, 0, shmem_ctx_long_put, ctx, to, from, 100, 1);
        CALL(me == 3 ? 24 : 0, me == 3 ? 0 : 24, shmem_long_broadcast, odd, to, from, 3, 1);
    }
    PLAIN(shmem_team_destroy, odd);
    PLAIN(shmem_team_sync, row);
    CALL(12, 24, shmem_int_fcollect, column, to, from, 3);
    CALL(6, 0, shmem_short_collect, column, to, from, 3);
    CALL(12, 12, shmem_alltoallmem, SHMEM_TEAM_WORLD, to, from, 3);
    CALL(24, 24, shmem_float_alltoalls, row, to, from, 2, 2, 3);
    CALL(48, 48, shmem_complexd_sum_reduce, row, to, from, 3);
    CALL(3, 3, shmem_uint8_xor_reduce, row, to, from, 3);
}

int main(void) {
    shmem_init();
    begin("shmem_init");
    teams();

    CALL(24, 0, shmem_long_put_signal, data, more, 2, &arrived, 1, SHMEM_SIGNAL_SET, next);
    CALL(32, 0, shmem_long_put_signal_nbi, data, more, 3, &arrived, 1, SHMEM_SIGNAL_ADD, next);
    PLAIN(shmem_signal_wait_until, &arrived, SHMEM_CMP_NE, 0);
    CALL(0, 4, shmem_int_atomic_fetch_nbi, flags, flags, next);
    CALL(16, 8, shmem_long_atomic_compare_swap_nbi, more, data, 1, 2, next);
    CALL(4, 4, shmem_uint_atomic_fetch_or_nbi, (unsigned *)more, (unsigned *)data, 1, next);

    size_t indices[4];
    PLAIN(shmem_int_wait_until_all, flags, 4, (int[]){0, 1, 0, 0}, SHMEM_CMP_EQ, 0);
    PLAIN(shmem_int_wait_until_any, flags, 4, NULL, SHMEM_CMP_EQ, 0);
    PLAIN(shmem_int_wait_until_some_vector, flags, 4, indices, NULL, SHMEM_CMP_EQ, flags);
    PLAIN(shmem_int_test_any, flags, 4, NULL, SHMEM_CMP_EQ, 1);

    PLAIN(shmem_pcontrol, 0);
    shmem_long_p(data, 1, next);
    PLAIN(shmem_pcontrol, 3, "for another profiler");
    PLAIN(shmem_finalize);
}
