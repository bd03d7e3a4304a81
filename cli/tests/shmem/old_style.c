/* Starts with start_pes, and leaves the library to end by itself. */
#include "expect.h"

int main(void) {
    static int value;
    start_pes(0);
    begin("start_pes");
    CALL(4, 0, shmem_int_p, &value, 5, next);
    barrier();
    CHECK(value == 5);
    fputs("shmem_finalize 0 0\n", expected);
}
