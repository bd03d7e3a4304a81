#include <unistd.h>

#include "probe.h"
#include "scenario.h"

__attribute__((weak)) void waylay_region_begin(const char *, size_t), waylay_region_end(const char *, size_t);

static void ticks(int count) {
    while (count--) tick(0);
}

SCENARIO(pausing) {
    ticks(1);
    stop_counting();
    ticks(10);
    go_on_counting();
    ticks(100);
}

/* Makes 1, 10 and 100 calls, and after each batch waits for a file of that name. */
SCENARIO(in_steps) {
    for (int count = 1; count <= 100; count *= 10) {
        char name[8];
        ticks(count);
        printf("made %d.\n", count);
        sprintf(name, "%d", count);
        while (unlink(name) != 0) usleep(1000);
    }
}

SCENARIO(busy) {
    move(8);
    puts("started");
    for (;;) move(8);
}

static void leave_open(void) { phase_begin(); }

SCENARIO(spans) {
    for (int i = 0; i < 3; i++) {
        phase_begin();
        nap(5);
        phase_end();
    }
    phase_end();
    call_back(leave_open);
    tick(0);
}

SCENARIO(regions) {
    if (!waylay_region_begin) return;
    waylay_region_begin("setup", 5);
    ticks(2);
    waylay_region_end("setup", 5);
    waylay_region_end("never", 5);
}

SCENARIO(metrics) {
    for (int key = 0; key < 1000; key++) note(key, key + 1);
    note(0, -1);
}
