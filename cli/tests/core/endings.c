#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "probe.h"
#include "scenario.h"

static void end(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (strcmp(arguments[2], "kill") == 0) raise(SIGKILL);
    if (strcmp(arguments[2], "crash") == 0) *(volatile int *)0 = 0;
    if (strcmp(arguments[2], "abort") == 0) abort();
    if (strcmp(arguments[2], "exit") == 0) exit(3);
    _exit(3);
}

static void inner(void) { call_back(end); }

SCENARIO(ending) {
    for (int i = 0; i < 1000; i++) move(4);
    call_back(inner);
}

SCENARIO(hanging) {
    tick(0);
    wait_for(5);
}
