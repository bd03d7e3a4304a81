/* Four threads of one rank, which pass handles back and forth through the library's pools. */
#include <pthread.h>

#include "expect.h"

static void *exchange(void *argument) {
    int tag = (int)(long)argument, bytes = 1 << tag;
    char out[16] = {0}, in[16];
    for (int i = 0; i < 2000; i++) {
        MPI_Request posted, copies[2];
        CALL(MPI_Irecv, in, 16, MPI_CHAR, 0, tag, WORLD, &posted);
        copies[0] = posted;
        CALL(MPI_Isend, out, bytes, MPI_CHAR, 0, tag, WORLD, &copies[1]);
        if (tag % 2) {
            MOVES(bytes, bytes, MPI_Waitall, 2, copies, MPI_STATUSES_IGNORE);
        } else {
            MOVES(0, bytes, MPI_Wait, &copies[0], MPI_STATUS_IGNORE);
            MOVES(bytes, 0, MPI_Wait, &copies[1], MPI_STATUS_IGNORE);
        }
    }
    return NULL;
}

int main(void) {
    int provided;
    pthread_t threads[4];
    CALL(MPI_Init_thread, NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    REQUIRE(provided == MPI_THREAD_MULTIPLE);
    for (long i = 0; i < 4; i++) pthread_create(&threads[i], NULL, exchange, (void *)i);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    CALL(MPI_Finalize);
    return 0;
}
