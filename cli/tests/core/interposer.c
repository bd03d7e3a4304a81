/* Another tool, which finds the real function with RTLD_NEXT. */
#include <dlfcn.h>

int tick(int value) {
    int (*next)(int) = dlsym(RTLD_NEXT, "tick");
    return next(value) * 10;
}
