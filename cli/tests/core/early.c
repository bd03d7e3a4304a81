/* A library whose constructor runs before a preloaded one's, and whose destructor runs after. */
#include <dlfcn.h>
#include <stdio.h>

#include "probe.h"

__attribute__((constructor)) static void begin(void) {
    unary found = dlsym(dlopen("libprobe.so", RTLD_NOW), "tick");
    printf("%d %d %d\n", tick(1), found(2), dlsym(RTLD_DEFAULT, "absent_for_good") == NULL);
}

__attribute__((destructor)) static void end(void) { printf("%ld\n", move(1)); }
