#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "probe.h"
#include "scenario.h"

static void *use_the_system(void *unused) {
    for (int i = 0; i < 500; i++) {
        struct timespec time;
        void *volatile block = malloc(100);
        free(block);
        int file = open("/dev/null", O_WRONLY);
        CHECK(file == 3 && write(file, "abc", 3) == 3 && close(file) == 0);
        CHECK(munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096) == 0);
        CHECK(clock_gettime(CLOCK_MONOTONIC, &time) == 0);
    }
    return NULL;
}

SCENARIO(system_calls) {
    pthread_t thread;
    use_the_system(NULL);
    pthread_create(&thread, NULL, use_the_system, NULL);
    pthread_join(thread, NULL);
}

SCENARIO(forks) {
    int status;
    if (fork() == 0) exit(tick(0));
    CHECK(wait(&status) > 0 && WEXITSTATUS(status) == 1);
    if (vfork() == 0) _exit(2);
    CHECK(wait(&status) > 0 && WEXITSTATUS(status) == 2);
}

SCENARIO(solver) {
    CHECK(solve(7) == 7);
    tick(0);
}
