#include <dlfcn.h>
#include <errno.h>

#include "probe.h"
#include "scenario.h"

static int run(void *library, const char *name) {
    CHECK(library != NULL);
    return ((int (*)(void))dlsym(library, name))();
}

SCENARIO(one_tick) { printf("%d\n", tick(1)); }

SCENARIO(plugins) {
    void *first = dlopen("libplugin1.so", RTLD_NOW | RTLD_LOCAL);
    CHECK(run(first, "ask") == 11);
    void *second = dlopen("libplugin2.so", RTLD_LAZY | RTLD_LOCAL);
    CHECK(run(second, "ask") == 22 && run(first, "ask") == 11);
}

SCENARIO(plugins_with_tail_calls) {
    void *first = dlopen("libplugin1.so", RTLD_NOW);
    CHECK(dlopen("libplugin2.so", RTLD_NOW) && run(first, "ask_by_tail_call") == 1);
}

SCENARIO(handles) {
    void *first = dlopen("libprivate1.so", RTLD_NOW), *second = dlopen("libprivate2.so", RTLD_NOW);
    CHECK(run(first, "which") == 1 && run(second, "which") == 2);
}

SCENARIO(look_ups) {
    void *probe = dlopen("libprobe.so", RTLD_NOW), *handles[] = {probe, RTLD_DEFAULT, RTLD_NEXT};
    for (int i = 0; i < 3; i++) {
        errno = 42;
        unary found = dlsym(handles[i], "tick");
        CHECK(dlerror() == NULL && found(1) == 2 && errno == 42);
    }
    CHECK(dlsym(dlopen("libc.so.6", RTLD_NOW), "tick") == NULL && strstr(dlerror(), "tick"));
    CHECK(dlsym(probe, "unknown") == NULL && move(1) == 1 && strstr(dlerror(), "unknown"));
}

SCENARIO(reloading) {
    for (int round = 0; round < 20; round++) {
        void *plugin = dlopen(round % 2 ? "libplugin2.so" : "libplugin1.so", RTLD_NOW);
        CHECK(run(plugin, "ask") == (round % 2 ? 22 : 11) && dlclose(plugin) == 0);
        CHECK(dlopen("libprivate1.so", RTLD_NOW | RTLD_NOLOAD) == NULL);
    }
}

SCENARIO(deep_binding) { CHECK(run(dlopen("libplugin1.so", RTLD_NOW | RTLD_DEEPBIND), "ask") == tick(10)); }

SCENARIO(open_and_close) {
    void *library = dlopen(arguments[2], RTLD_NOW);
    CHECK(library != NULL && dlclose(library) == 0);
}

SCENARIO(indirect_function) {
    CHECK(chosen_at_load_time() == 8 && run(dlopen("libprobe.so", RTLD_NOW), "chosen_at_load_time") == 8);
}

SCENARIO(inner_call) { CHECK(tail(1) == 2); }

SCENARIO(loaded_late) {
    CHECK(tick(0) == 1 && dlsym(RTLD_DEFAULT, "which") == NULL);
    CHECK(dlopen("libprivate2.so", RTLD_NOW | RTLD_GLOBAL) && run(dlopen(NULL, RTLD_NOW), "which") == 2);
}
