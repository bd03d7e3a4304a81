/* What the mock driver tells the mock CUPTI. */
#include <stddef.h>
#include <stdint.h>
#include <time.h>

enum mock_kind { MOCK_KERNEL, MOCK_TO_DEVICE, MOCK_TO_HOST, MOCK_ON_DEVICE, MOCK_SET };

struct mock_work {
    enum mock_kind kind;
    const char *name;
    uint32_t stream, correlation;
    uint64_t bytes, start, end;
};

extern void (*mock_on_call)(uint32_t correlation);
extern void (*mock_on_work)(const struct mock_work *);

static inline uint64_t mock_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}
