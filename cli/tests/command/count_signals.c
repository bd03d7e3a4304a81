/* Prints how many real-time signals, which queue, came before SIGTERM. */
#include <signal.h>
#include <stdio.h>
#include <time.h>

int main(void) {
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGRTMIN);
    sigaddset(&awaited, SIGTERM);
    sigprocmask(SIG_BLOCK, &awaited, NULL);
    int count = 0;
    do {
        printf("count %d\n", count++);
        fflush(stdout);
    } while (sigwaitinfo(&awaited, NULL) == SIGRTMIN);
    struct timespec patience = {0, 100000000};
    while (sigtimedwait(&awaited, NULL, &patience) == SIGRTMIN)
        count++;
    printf("total %d\n", count - 1);
    return 3;
}
