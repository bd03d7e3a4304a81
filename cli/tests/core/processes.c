#include <sys/syscall.h>
#include <sys/wait.h>
#include <signal.h>
#include <unistd.h>

#include "probe.h"
#include "scenario.h"

static void ticks(int count) {
    while (count--) tick(0);
}

static void await(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void split(pid_t (*make_child)(void)) {
    ticks(10);
    pid_t child = make_child();
    if (child == 0) {
        ticks(3);
        exit(0);
    }
    await(child);
    ticks(10);
}

static pid_t fork_raw(void) { return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0); }

static pid_t forked;
static void fork_here(void) { forked = fork(); }
static pid_t fork_inside(void) {
    call_back(fork_here);
    return forked;
}

SCENARIO(plain_fork) { split(fork); }
SCENARIO(raw_fork) { split(fork_raw); }
SCENARIO(fork_inside_a_call) { split(fork_inside); }

SCENARIO(idle_child) {
    ticks(1);
    pid_t child = fork();
    if (child == 0) exit(0);
    await(child);
}

SCENARIO(replaced) { ticks(2); }

SCENARIO(replacing) {
    ticks(5);
    execl(arguments[0], arguments[0], "replaced", NULL);
}

SCENARIO(replacing_with_an_idle_program) {
    ticks(5);
    execlp("true", "true", NULL);
}
