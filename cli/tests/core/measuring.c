#include <errno.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "probe.h"
#include "scenario.h"

SCENARIO(no_call) {}

SCENARIO(two_sites) {
    for (int i = 0; i < 3; i++) move(10); /* first site */
    move(1);                              /* second site */
}

static pthread_barrier_t together;

static void *work(void *unused) {
    pthread_barrier_wait(&together);
    for (int i = 0; i < 20000; i++) move(2);
    return NULL;
}

SCENARIO(threads) {
    pthread_t threads[8];
    pthread_barrier_init(&together, NULL, 8);
    for (int i = 0; i < 8; i++) pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < 8; i++) pthread_join(threads[i], NULL);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_RAW, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static void nap_inside(void) { nap(30); }

SCENARIO(naps) {
    double start = now();
    nap(10);
    call_back(nap_inside);
    fprintf(stderr, "%.9f\n", now() - start);
}

SCENARIO(recursion) { CHECK(recurse(500) == 500); }

SCENARIO(tail_call) { CHECK(tail(1) == 2); }

SCENARIO(keeps_errno) {
    for (int i = 1; i < 5000; i++) {
        errno = i;
        CHECK(swap_errno(i + 1) == i && errno == i + 1);
        CHECK(swap_errno_untimed(i + 2) == i + 1 && errno == i + 2);
        note(i, 1);
        CHECK(errno == i + 2);
    }
}

static long mapped_pages(void) {
    long pages;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(fscanf(file, "%ld", &pages) == 1);
    fclose(file);
    return pages;
}

SCENARIO(many_calls) {
    long pages[3];
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < (round == 2 ? 100000 : 1); i++) recurse(3);
        pages[round] = mapped_pages();
    }
    CHECK(pages[1] == pages[2]);
}

static void helper(void) { tick(0); }

SCENARIO(behind_a_helper) {
    helper(); /* first caller */
    helper(); /* second caller */
}
