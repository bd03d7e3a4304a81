#include <dlfcn.h>

#include "probe.h"
#include "scenario.h"

__attribute__((weak)) int absent(int), absent_variadic(int, ...), absent_for_good(void), absent_untested(void);

SCENARIO(names) { printf("%d %d %d\n", type(), shown_otherwise(), skipped()); }

SCENARIO(bytes) {
    CHECK(fill(10) == 5 && fill(1000) == -1 && fill(-4) == -2);
    CHECK(move(3L << 32) == 3L << 32);
}

SCENARIO(meaning) { printf("%d\n", doubled(21)); }

SCENARIO(weak_reference) {
    if (absent) printf("%d %d\n", absent(5), absent_variadic(1, 2.0));
}

SCENARIO(no_fallback) { absent_untested(); }

static int (*volatile in_data)(void) = absent_for_good;

SCENARIO(weak_without_fallback) {
    CHECK(absent_for_good == NULL && in_data == NULL);
}

SCENARIO(look_up_absent) {
    CHECK(dlsym(RTLD_DEFAULT, "absent") == NULL && dlerror() != NULL);
    CHECK(dlsym(RTLD_NEXT, "absent") == NULL && dlerror() != NULL);
    CHECK(dlsym(dlopen(NULL, RTLD_NOW), "absent_for_good") == NULL && dlerror() != NULL);
}

SCENARIO(aliases) { printf("%d %d\n", api_send(1), Papi_send(2)); }

SCENARIO(library_tail_call) { printf("%d\n", api_forward()); }

static int operation(void) { return api_size() + 1; }
__attribute__((optimize("O2"))) static int operation_with_tail_call(void) { return api_forward(); }

SCENARIO(callbacks) { printf("%d %d\n", api_reduce(operation), api_reduce(operation_with_tail_call)); }

SCENARIO(bindings) {
    for (int value = 1, result; value <= 3; value++) {
        api_send_(&value, &result); /* the user's line */
        printf("%d %g\n", result, api_time_());
    }
}

SCENARIO(instead) { printf("%d\n", replaced_by_a_span(4)); }

SCENARIO(like) { printf("%ld\n", weigh_nine(1, 20, 300, 4, 50, 600, 7, 80, 900)); }

SCENARIO(stand_in) {
    int (*pointer)(int);
    hand_out(&pointer);
    printf("%d\n", pointer(21));
}
