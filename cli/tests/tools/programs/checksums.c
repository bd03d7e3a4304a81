/* Prints COUNT checksums, each with errno after it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

int main(int argc, char **argv) {
    int count = argc > 1 ? atoi(argv[1]) : 1;
    for (int i = 0; i < count; i++) {
        errno = 0;
        unsigned long sum = crc32(0, (const unsigned char *)"hello", 5);
        printf("%lx %d\n", sum, errno);
    }
    return zlibVersion() == NULL;
}
