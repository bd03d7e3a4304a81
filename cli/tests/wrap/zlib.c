#include <stdio.h>
#include <zlib.h>

int main(void) {
    Bytef text[1000], packed[2000];
    for (int at = 0; at < 1000; at++) text[at] = at % 7;
    for (int level = 1; level <= 5; level++) {
        uLongf packed_size = sizeof packed, size = sizeof text;
        if (compress2(packed, &packed_size, text, size, level) != Z_OK) return 1;
        if (uncompress(text, &size, packed, packed_size) != Z_OK) return 1;
        printf("%lu %lx\n", packed_size, crc32(0, text, size));
    }

    gzFile file = gzopen("lines.gz", "w");
    for (int line = 0; line < 3; line++) gzprintf(file, "%d %f %s\n", line, line / 4.0, "text");
    gzclose(file);
    file = gzopen("lines.gz", "r");
    for (char line[100]; gzgets(file, line, sizeof line);) fputs(line, stdout);
    return gzclose(file);
}
