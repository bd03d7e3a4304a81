/* Calls every family of OpenSHMEM 1.4 with every type, and checks the results. */
#include <complex.h>
#include <shmemx.h>
#include <string.h>

#include "expect.h"

static void *remote, *local, *work;
static long *psync;
static shmem_ctx_t ctx;

static void clear(void) {
    barrier();
    memset(remote, 0, 1024);
    barrier();
}

/* The call with and without a context. */
#define BOTH(sent, received, name, ...) \
    CALL(sent, received, shmem_##name, __VA_ARGS__); \
    CALL(sent, received, shmem_ctx_##name, ctx, __VA_ARGS__);

#define CONTIGUOUS(before, after, size) \
    BOTH(3 * size, 0, before##put##after, remote, local, 3, next) \
    BOTH(5 * size, 0, before##put##after##_nbi, remote, local, 5, next) \
    BOTH(0, 2 * size, before##get##after, local, remote, 2, next) \
    BOTH(0, 7 * size, before##get##after##_nbi, local, remote, 7, next)
#define STRIDED(before, after, size) \
    BOTH(4 * size, 0, before##iput##after, remote, local, 3, 2, 4, next) \
    BOTH(0, 6 * size, before##iget##after, local, remote, 2, 5, 6, next)
#define ARRAYS(name, T) CONTIGUOUS(name##_, , sizeof(T)) STRIDED(name##_, , sizeof(T))
#define SIZED(bits) CONTIGUOUS(, bits, bits / 8) STRIDED(, bits, bits / 8)

/* A third has all of a floating type's digits. */
#define ELEMENTS(name, T) \
    BOTH(sizeof(T), 0, name##_p, remote, (T)100 / 3, next) \
    quiet(); \
    CHECK(CALL(0, sizeof(T), shmem_##name##_g, remote, next) == (T)100 / 3); \
    CHECK(CALL(0, sizeof(T), shmem_ctx_##name##_g, ctx, remote, next) == (T)100 / 3);

static void quiet(void) {
    PLAIN(shmem_quiet);
    PLAIN(shmem_ctx_quiet, ctx);
}

static void remote_access(void) {
    RMA(ARRAYS) BITS(SIZED) CONTIGUOUS(, mem, 1)
    PLAIN(shmem_fence);
    PLAIN(shmem_ctx_fence, ctx);
    quiet();
    RMA(ELEMENTS)
    CALL(2, 0, shmemx_int16_p, remote, 5, next);
    quiet();
    CHECK(CALL(0, 2, shmemx_int16_g, remote, next) == 5);
}

/* Open MPI 4 overruns its own stack in a narrower compare and swap, with or without a tool. */
#define CAN_COMPARE(T) (OSHMEM_MAJOR_VERSION > 4 || sizeof(T) == 8)

#define MOVING(name, T) \
    BOTH(sizeof(T), 0, name##_atomic_set, remote, 1, next) \
    BOTH(sizeof(T), sizeof(T), name##_atomic_swap, remote, 2, next) \
    BOTH(0, sizeof(T), name##_atomic_fetch, remote, next)
#define COMBINING(name, T, operation) \
    BOTH(sizeof(T), 0, name##_atomic_##operation, remote, 1, next) \
    BOTH(sizeof(T), sizeof(T), name##_atomic_fetch_##operation, remote, 1, next)
#define ADDING(name, T) \
    COMBINING(name, T, add) \
    BOTH(sizeof(T), 0, name##_atomic_inc, remote, next) \
    BOTH(sizeof(T), sizeof(T), name##_atomic_fetch_inc, remote, next) \
    if (CAN_COMPARE(T)) { BOTH(2 * sizeof(T), sizeof(T), name##_atomic_compare_swap, remote, 1, 2, next) }
#define BITWISE(name, T) COMBINING(name, T, and) COMBINING(name, T, or) COMBINING(name, T, xor)

#define OLD_ATOMICS(stem, T) \
    CALL(sizeof(T), 0, stem##_set, remote, 1, next); \
    CALL(sizeof(T), 0, stem##_add, remote, 2, next); \
    CALL(sizeof(T), 0, stem##_inc, remote, next); \
    quiet(); \
    CHECK(CALL(sizeof(T), sizeof(T), stem##_fadd, remote, 3, next) == 4); \
    CHECK(CALL(sizeof(T), sizeof(T), stem##_finc, remote, next) == 7); \
    if (CAN_COMPARE(T)) CHECK(CALL(2 * sizeof(T), sizeof(T), stem##_cswap, remote, 8, 9, next) == 8); \
    CHECK(CALL(sizeof(T), sizeof(T), stem##_swap, remote, 5, next) == (CAN_COMPARE(T) ? 9 : 8)); \
    CHECK(CALL(0, sizeof(T), stem##_fetch, remote, next) == 5);
#define OLD_SIGNED(name, T) OLD_ATOMICS(shmem_##name, T)
#define OLD_REAL(name, T) \
    CALL(sizeof(T), 0, shmem_##name##_set, remote, 1, next); \
    CALL(sizeof(T), sizeof(T), shmem_##name##_swap, remote, 2.5, next); \
    CHECK(CALL(0, sizeof(T), shmem_##name##_fetch, remote, next) == 2.5);

static void atomics(void) {
    SIGNED(MOVING) UNSIGNED(MOVING) REAL(MOVING) SIGNED(ADDING) UNSIGNED(ADDING)
    SIGNED(BITWISE) UNSIGNED(BITWISE) EXACT(BITWISE)
    quiet();
    SIGNED(OLD_SIGNED) REAL(OLD_REAL) OLD_ATOMICS(shmemx_int32, int32_t) OLD_ATOMICS(shmemx_int64, int64_t)
}

#define WAITS(name, T) \
    PLAIN(shmem_##name##_wait_until, remote, SHMEM_CMP_EQ, 0); \
    CHECK(PLAIN(shmem_##name##_test, remote, SHMEM_CMP_EQ, 0)); \
    CHECK(!PLAIN(shmem_##name##_test, remote, SHMEM_CMP_EQ, 1));
#define OLD_WAIT(name, T) PLAIN(shmem_##name##_wait, remote, 1);

static void waits_and_locks(void) {
    static long lock;
    clear();
    AMO(WAITS) SHORT(WAITS) SIGNED(OLD_WAIT) OLD_WAIT(short, short)
    PLAIN(shmem_wait, remote, 1);
    for (int pe = 0; pe < pes; pe++) {
        if (pe == me) {
            PLAIN(shmem_set_lock, &lock);
            PLAIN(shmem_clear_lock, &lock);
        }
        barrier();
    }
    if (me == 0) {
        CHECK(PLAIN(shmem_test_lock, &lock) == 0);
        PLAIN(shmem_clear_lock, &lock);
    }
}

/* The barrier frees the work arrays for the next call. */
#define OVER_ALL(sent, received, function, ...) \
    CALL(sent, received, function, remote, local, __VA_ARGS__, psync); \
    barrier();
#define MOVES(bits) \
    OVER_ALL(me == 1 ? 3 * bits / 8 : 0, me == 1 ? 0 : 3 * bits / 8, shmem_broadcast##bits, 3, 1, 0, 0, pes) \
    OVER_ALL((me + 1) * bits / 8, 0, shmem_collect##bits, me + 1, 0, 0, pes) \
    OVER_ALL(2 * bits / 8, 2 * pes * bits / 8, shmem_fcollect##bits, 2, 0, 0, pes) \
    OVER_ALL(3 * pes * bits / 8, 3 * pes * bits / 8, shmem_alltoall##bits, 3, 0, 0, pes) \
    OVER_ALL(2 * pes * bits / 8, 2 * pes * bits / 8, shmem_alltoalls##bits, 2, 3, 2, 0, 0, pes)
#define TO_ALL(name, T, operation) \
    OVER_ALL(3 * sizeof(T), 3 * sizeof(T), shmem_##name##_##operation##_to_all, 3, 0, 0, pes, work)
#define SUMS(name, T) \
    *(T *)local = 2; \
    TO_ALL(name, T, prod) TO_ALL(name, T, sum) CHECK(*(T *)remote == 2 * pes);
#define ORDERED(name, T) TO_ALL(name, T, min) TO_ALL(name, T, max) SUMS(name, T)
#define INTEGRAL(name, T) TO_ALL(name, T, and) TO_ALL(name, T, or) TO_ALL(name, T, xor) ORDERED(name, T)

static void collectives(void) {
    barrier();
    MOVES(32) MOVES(64)
    SIGNED(INTEGRAL) INTEGRAL(short, short) REAL(ORDERED) ORDERED(longdouble, long double)
    SUMS(complexf, float complex) SUMS(complexd, double complex)
    PLAIN(shmem_barrier, 0, 0, pes, psync);
    PLAIN(shmem_sync_all);
#ifndef shmem_sync
    PLAIN(shmem_sync, 0, 0, pes, psync);
#else
    PLAIN(shmem_sync_deprecated, 0, 0, pes, psync);
#endif
}

static void queries(void) {
    int major, minor;
    char name[SHMEM_MAX_NAME_LEN];
    PLAIN(shmem_query_thread, &major);
    PLAIN(shmem_info_get_version, &major, &minor);
    PLAIN(shmem_info_get_name, name);
    PLAIN(shmem_ptr, remote, me);
    PLAIN(shmem_udcflush);
    CHECK(major == 1 && PLAIN(shmem_pe_accessible, next) && PLAIN(shmem_addr_accessible, remote, next));
    CHECK(PLAIN(_my_pe) == me && PLAIN(_num_pes) == pes);
}

int main(void) {
    shmem_init();
    begin("shmem_init");
    remote = PLAIN(shmem_calloc, 64, 16);
    local = PLAIN(shmem_realloc, PLAIN(shmem_malloc, 8), 1024);
    work = PLAIN(shmem_align, 64, 16 * (SHMEM_REDUCE_MIN_WRKDATA_SIZE + 3));
    psync = PLAIN(shmalloc, SHMEM_SYNC_SIZE * sizeof(long));
    for (int i = 0; i < SHMEM_SYNC_SIZE; i++) psync[i] = SHMEM_SYNC_VALUE;
    PLAIN(shfree, PLAIN(shrealloc, PLAIN(shmemalign, 64, 8), 16));
    CHECK(PLAIN(shmem_ctx_create, 0, &ctx) == 0);
    queries();
    remote_access();
    atomics();
    waits_and_locks();
    collectives();
    PLAIN(shmem_ctx_destroy, ctx);
    PLAIN(shmem_free, work);
    PLAIN(shmem_finalize);
}
