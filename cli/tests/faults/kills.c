/* Kills children, and prints each one's pid and how many of its calls had returned. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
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

static void prepare(void) {
    finished = mmap(NULL, sizeof *finished, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    /* A child that is killed while it claims the folder would send the others to the next one. */
    tick(0);
}

/* A child for each argument, which a timer kills after that many microseconds. */
SCENARIO(kills) {
    prepare();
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

/* Deep enough for the stack of open calls to move to a larger chunk. */
static void descend(void) {
    static int depth;
    if (++depth < 100) call_back(descend);
}

/* Kills the Nth child as its Nth system call returns, until a child gets to the end of its work. */
SCENARIO(kills_at_system_calls) {
    prepare();
    for (int calls = 1;; calls++) {
        int status;
        *finished = 0;
        pid_t child = fork();
        if (child == 0) {
            CHECK(ptrace(PTRACE_TRACEME, 0, 0, 0) == 0 && raise(SIGSTOP) == 0);
            descend();
            while (*finished < 80000) call_back(tick_once);
            _exit(0);
        }
        CHECK(waitpid(child, &status, 0) == child && WIFSTOPPED(status));
        for (int stops = 0; stops < 2 * calls && WIFSTOPPED(status); stops++)
            CHECK(ptrace(PTRACE_SYSCALL, child, 0, 0) == 0 && waitpid(child, &status, 0) == child);
        printf("%d %ld\n", child, *finished);
        if (WIFEXITED(status)) break;
        CHECK(kill(child, SIGKILL) == 0 && waitpid(child, &status, 0) == child);
    }
}

SCENARIO(for_ever) {
    finished = &(long){0};
    for (;;) call_back(tick_once);
}
