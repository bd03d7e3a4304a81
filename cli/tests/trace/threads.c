/* Two rounds of three threads, then a child process. Each makes enough steps inside one long region
 * to fill several chunks. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "waylay.h"

static pthread_barrier_t all_alive;

static void work(void) {
    WAYLAY_REGION("work");
    for (int i = 0; i < 5000; i++) {
        WAYLAY_REGION("step");
    }
}

static void *thread(void *unused) {
    work();
    pthread_barrier_wait(&all_alive);
    return unused;
}

int main(void) {
    pthread_t threads[3];
    pthread_barrier_init(&all_alive, 0, 3);
    waylay_begin("all");
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 3; i++) pthread_create(&threads[i], 0, thread, 0);
        for (int i = 0; i < 3; i++) pthread_join(threads[i], 0);
    }
    waylay_end("all");
    if (fork() == 0) work();
    wait(0);
    return 0;
}
