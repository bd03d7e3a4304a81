/* Threads put while the main one allocates and frees. */
#include <pthread.h>

#include "expect.h"

static long *table;

static void *put(void *slot) {
    for (int i = 0; i < 2000; i++) CALL(8, 0, shmem_long_p, table + (long)slot, i, next);
    return NULL;
}

int main(void) {
    int provided;
    pthread_t threads[3];
    void *blocks[20];
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    CHECK(provided == SHMEM_THREAD_MULTIPLE);
    begin("shmem_init_thread");
    table = PLAIN(shmem_malloc, 24);
    for (long i = 0; i < 3; i++) pthread_create(&threads[i], NULL, put, (void *)i);
    for (int i = 0; i < 20; i++) blocks[i] = PLAIN(shmem_malloc, 8);
    for (int i = 0; i < 20; i++) PLAIN(shmem_free, blocks[i]);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
    PLAIN(shmem_finalize);
}
