/* A caller of the version that -DVERSION names; 0 is one that was linked against none. */
#include "scenario.h"

#if VERSION == 1
__asm__(".symver changed, changed@V1\n.symver kept, kept@V1");
#elif VERSION == 2
__asm__(".symver changed, changed@V2");
#endif

#if VERSION <= 1
int changed(int);
#define CHANGED changed(5)
#elif VERSION == 2
int changed(double, int);
#define CHANGED changed(2.5, 4)
#else
long changed(long, long);
#define CHANGED changed(9, 2)
#endif

int kept(void);
void run_unobserved(int, void (*)(void));

static void call(void) { printf("%d %d\n", (int)CHANGED, kept()); }

SCENARIO(twice) {
    call();
    call();
}

SCENARIO(callback) { run_unobserved(atoi(arguments[2]), call); }
