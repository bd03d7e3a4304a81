/* Nanoseconds a call, with several threads or many call sites.   usage: scaling THREADS SITES
 *
 * The call is an 8-byte MPI_Send to MPI_PROC_NULL, and SITES is 1 or 1000. The figure is that of the
 * best batch, which lasts until every thread has finished it. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SITES = 1000, TURNS = 200, BATCHES = 50, MOST_THREADS = 64 };

static double payload;

#define SEND MPI_Send(&payload, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
#define TEN(code) code code code code code code code code code code

static void one_site(void) {
#pragma GCC unroll 1
    for (int i = 0; i < SITES; i++) SEND
}

static void many_sites(void) { TEN(TEN(TEN(SEND))) }

static void (*turn)(void);
static pthread_barrier_t together;

static double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static void *work(void *unused) {
    for (int batch = 0; batch < BATCHES; batch++) {
        pthread_barrier_wait(&together);
        for (int i = 0; i < TURNS; i++) turn();
        pthread_barrier_wait(&together);
    }
    return unused;
}

int main(int argc, char **argv) {
    int threads = argc == 3 ? atoi(argv[1]) : 0, provided;
    if (threads < 1 || threads > MOST_THREADS) return fprintf(stderr, "usage: scaling THREADS SITES\n"), 2;
    turn = atoi(argv[2]) == 1 ? one_site : many_sites;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    pthread_t workers[MOST_THREADS];
    pthread_barrier_init(&together, NULL, threads + 1);
    for (int t = 0; t < threads; t++) pthread_create(&workers[t], NULL, work, NULL);
    double best = 1e300;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = now_ns();
        pthread_barrier_wait(&together);
        pthread_barrier_wait(&together);
        double each = (now_ns() - start) / TURNS / SITES;
        if (each < best) best = each;
    }
    for (int t = 0; t < threads; t++) pthread_join(workers[t], NULL);
    MPI_Finalize();
    printf("%.2f\n", best);
    return 0;
}
