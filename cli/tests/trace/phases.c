/* Builds as C and as C++. */
#include <stdio.h>

#include "waylay.h"

static void step(void) {
    WAYLAY_REGION("step"); /* step begins */
}

int main(void) {
    waylay_begin("solve"); /* solve begins */
    for (int i = 0; i < 3; i++) step();
    waylay_end("solve");
    puts("solved");
    return 0;
}
