/* Calls a wrapped function without ever starting MPI, so it has no rank of its own. */
#include <mpi.h>
#include <stdlib.h>

static int answers;

static inline __attribute__((always_inline)) void merged(void) {
    int flag;
    MPI_Finalized(&flag); /* inlined call */
    answers += flag;
}

__attribute__((noinline)) static void helper(void) {
    int flag;
    MPI_Initialized(&flag); /* helper's call */
    answers += flag;
}

int main(int argc, char **argv) {
    for (int i = 0; i < (argc > 1 ? atoi(argv[1]) : 1); i++)
        helper(); /* first caller */
    helper();     /* second caller */
    merged();     /* inlining caller */
    return answers;
}
