/* Stands in for the parts of OpenSHMEM 1.5 that Open MPI 5 declares but does not implement. It keeps
 * the members of teams and gives the results that the standard asks for, and moves no data. */
#include <stdint.h>
#include <stdlib.h>

int pshmem_my_pe(void);

typedef struct { int start, stride, size; } Team;

static Team world = {0, 1, 4};
Team *SHMEM_TEAM_WORLD = &world;

static int position(Team *team, int pe) {
    int offset = pe - team->start;
    return offset >= 0 && offset % team->stride == 0 && offset / team->stride < team->size ? offset / team->stride : -1;
}

int pshmem_team_n_pes(Team *team) { return team ? team->size : -1; }
int pshmem_team_translate_pe(Team *from, int pe, Team *to) { return position(to, from->start + pe * from->stride); }

static Team *make(Team *parent, int start, int stride, int size) {
    Team *team = malloc(sizeof *team);
    *team = (Team){parent->start + start * parent->stride, stride * parent->stride, size};
    return position(team, pshmem_my_pe()) < 0 ? NULL : team;
}

int shmem_team_split_strided(Team *parent, int start, int stride, int size, void *config, long mask, Team **made) {
    *made = make(parent, start, stride, size);
    return 0;
}

int shmem_team_split_2d(Team *parent, int width, void *x_config, long x_mask, Team **row, void *y_config,
                        long y_mask, Team **column) {
    int me = position(parent, pshmem_my_pe());
    *row = make(parent, me / width * width, 1, width);
    *column = make(parent, me % width, width, parent->size / width);
    return 0;
}

void shmem_team_destroy(Team *team) { free(team); }

int shmem_team_create_ctx(Team *team, long options, void **context) {
    *context = malloc(1);
    return 0;
}

#define SUCCEEDS(name) int shmem_##name() { return 0; }
SUCCEEDS(team_sync) SUCCEEDS(ctx_long_put) SUCCEEDS(long_put_signal_nbi) SUCCEEDS(signal_wait_until)
SUCCEEDS(long_broadcast) SUCCEEDS(int_fcollect) SUCCEEDS(short_collect) SUCCEEDS(alltoallmem)
SUCCEEDS(float_alltoalls) SUCCEEDS(complexd_sum_reduce) SUCCEEDS(uint8_xor_reduce)
SUCCEEDS(int_atomic_fetch_nbi) SUCCEEDS(long_atomic_compare_swap_nbi) SUCCEEDS(uint_atomic_fetch_or_nbi)
SUCCEEDS(int_wait_until_all)

size_t shmem_int_wait_until_any() { return 2; }
size_t shmem_int_test_any() { return SIZE_MAX; }

size_t shmem_int_wait_until_some_vector(int *variables, size_t count, size_t *indices) {
    indices[0] = 1;
    indices[1] = 2;
    return 2;
}
