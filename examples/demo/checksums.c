/* The demo for machines without MPI: one checksum, worked out in one call and in many. */
#include <stdio.h>

/* Declared here, so that zlib's headers need not be installed. */
unsigned long crc32(unsigned long crc, const unsigned char *buffer, unsigned length);

static unsigned char data[1 << 24];

int main(void) {
    unsigned long whole = crc32(0, data, sizeof data), piecewise = 0;
    for (unsigned at = 0; at < sizeof data; at += 16) piecewise = crc32(piecewise, data + at, 16);
    printf("checksums: %lx and %lx\n", whole, piecewise);
    return 0;
}
