#include <stdio.h>
#include <zlib.h>

int main(void) {
    uLong sum = 0;
    for (int i = 0; i < 7; i++)
        sum = crc32(sum, (const Bytef *)"waylay", 6);
    printf("%lx\n", sum);
    return 0;
}
