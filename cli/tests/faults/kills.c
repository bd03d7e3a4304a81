/* Makes a child for each argument, which a timer kills after that many microseconds. Prints each
 * child's pid and how many of its calls had returned. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "probe.h"
#include "scenario.h"

static volatile long *finished;

static void tick_once(void) {
    tick(0);
    ++*finished;
}

SCENARIO(kills) {
    finished = mmap(NULL, sizeof *finished, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (char **delay = arguments + 2; *delay; delay++) {
        int status;
        *finished = 0;
        pid_t child = fork();
        if (child == 0) {
            timer_t timer;
            timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL}, &timer);
            timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, atol(*delay) * 1000}}, NULL);
            for (;;) call_back(tick_once);
        }
        CHECK(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGKILL);
        printf("%d %ld\n", child, *finished);
    }
}

SCENARIO(for_ever) {
    finished = &(long){0};
    for (;;) call_back(tick_once);
}
