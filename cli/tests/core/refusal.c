/* Stands in for a file system that refuses shared mappings, in any folder named "out". */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *mmap(void *at, size_t size, int access, int flags, int file, off_t offset) {
    char link[64], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if ((flags & MAP_SHARED) && readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/out/")) {
        errno = ENODEV;
        return MAP_FAILED;
    }
    return (void *)syscall(SYS_mmap, at, size, access, flags, file, offset);
}
