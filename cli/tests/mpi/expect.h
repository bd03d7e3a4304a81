/* A program states beside each MPI call what waylay must say about it. The test adds up the
 * statements of each rank and requires the report to have exactly those calls, lines and bytes. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int me, ranks;
static FILE *expected;

/* Before the rank is known, the launcher's variable has it. */
static void expect(const char *call, int line, long long sent, long long received) {
    if (!expected) {
        char name[32];
        const char *rank = getenv("PMIX_RANK");
        snprintf(name, sizeof name, "expected.%s", rank ? rank : getenv("PMI_RANK"));
        expected = fopen(name, "w");
        setlinebuf(expected);
    }
    fprintf(expected, "%s %d %lld %lld\n", call, line, sent, received);
}

static void require(int condition, int line) {
    if (!condition) {
        fprintf(stderr, "rank %d: line %d does not hold\n", me, line);
        exit(1);
    }
}

#define REQUIRE(condition) require(condition, __LINE__)

/* A call, with the bytes that it sends and receives. These may depend on its results. */
#define MOVES(sent, received, name, ...) \
    (REQUIRE(name(__VA_ARGS__) == MPI_SUCCESS), expect(#name, __LINE__, sent, received))
#define CALL(name, ...) (REQUIRE(name(__VA_ARGS__) == MPI_SUCCESS), expect(#name, __LINE__, 0, 0))
#define FAILS(sent, received, name, ...) \
    (REQUIRE(name(__VA_ARGS__) != MPI_SUCCESS), expect(#name, __LINE__, sent, received))

#define WORLD MPI_COMM_WORLD

#define FIND_RANKS() (CALL(MPI_Comm_rank, WORLD, &me), CALL(MPI_Comm_size, WORLD, &ranks))
