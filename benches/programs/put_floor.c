/* floor.c, with a wrapper for a put as well. */
#include <pshmem.h>

#include "floor.c"

void shmem_putmem(void *dest, const void *source, size_t bytes, int pe) {
    uint64_t start = ticks();
    pshmem_putmem(dest, source, bytes, pe);
    total += ticks() - start;
    calls++;
}
