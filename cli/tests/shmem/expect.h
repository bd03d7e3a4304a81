/* A test program says what its profile must hold: for each call, a line in the file `expected.PE`. */
#include <shmem.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static int me, pes, next, previous;
static FILE *expected;

/* Makes a call, and notes its name and bytes. */
#define CALL(sent, received, function, ...) \
    (fprintf(expected, "%s %zu %zu\n", #function, (size_t)(sent), (size_t)(received)), function(__VA_ARGS__))
#define PLAIN(...) CALL(0, 0, __VA_ARGS__)

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s is false\n", __LINE__, #condition), exit(1)))

/* Call it right after the library has started. */
static void begin(const char *started_by) {
    char name[32];
    me = shmem_my_pe();
    pes = shmem_n_pes();
    next = (me + 1) % pes;
    previous = (me + pes - 1) % pes;
    snprintf(name, sizeof name, "expected.%d", me);
    expected = fopen(name, "w");
    fprintf(expected, "%s 0 0\nshmem_my_pe 0 0\nshmem_n_pes 0 0\n", started_by);
}

static void barrier(void) { PLAIN(shmem_barrier_all); }

#define SIGNED(X) X(int, int) X(long, long) X(longlong, long long)
#define REAL(X) X(float, float) X(double, double)
#define UNSIGNED(X) X(uint, unsigned) X(ulong, unsigned long) X(ulonglong, unsigned long long)
#define EXACT(X) X(int32, int32_t) X(int64, int64_t) X(uint32, uint32_t) X(uint64, uint64_t)
#define SIZES(X) X(size, size_t) X(ptrdiff, ptrdiff_t)
#define SHORT(X) X(short, short) X(ushort, unsigned short)
#define SMALL(X) \
    X(char, char) X(schar, signed char) X(uchar, unsigned char) \
    X(int8, int8_t) X(int16, int16_t) X(uint8, uint8_t) X(uint16, uint16_t)
#define AMO(X) SIGNED(X) UNSIGNED(X) EXACT(X) SIZES(X)
#define RMA(X) AMO(X) SHORT(X) SMALL(X) REAL(X) X(longdouble, long double)
#define BITS(X) X(8) X(16) X(32) X(64) X(128)
