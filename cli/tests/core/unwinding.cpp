#include <pthread.h>
#include <setjmp.h>
#include <unistd.h>

#include "probe.h"
#include "scenario.h"

static void raise_seven() { throw 7; }
static void raise_inside() { call_back(raise_seven); }

SCENARIO(exceptions) {
    for (int i = 0; i < 100; i++) {
        try {
            call_back(raise_inside);
            CHECK(!"it returns");
        } catch (int thrown) {
            CHECK(thrown == 7);
        }
        tick(0);
    }
}

struct Cleanup {
    ~Cleanup() { printf("cleaned up %d\n", tick(0)); }
};

static void sleep_for_ever() {
    for (;;) pause();
}
static void exit_thread() { pthread_exit(nullptr); }

static void *inside_a_call(void *callback) {
    Cleanup cleanup;
    call_back((void (*)())callback);
    return nullptr;
}

SCENARIO(cancellation) {
    pthread_t thread;
    void *result;
    pthread_create(&thread, nullptr, inside_a_call, (void *)sleep_for_ever);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    CHECK(result == PTHREAD_CANCELED);
    pthread_create(&thread, nullptr, inside_a_call, (void *)exit_thread);
    pthread_join(thread, &result);
}

static thread_local jmp_buf target;
static void jump() { longjmp(target, 1); }
static void jump_inside() { call_back(jump); }

static void jump_out() {
    if (!setjmp(target)) call_back(jump_inside);
}

static void tick_deeper(int depth) { depth ? tick_deeper(depth - 1) : (void)tick(0); }

SCENARIO(jumps) {
    for (int i = 0; i < 100; i++) {
        jump_out();
        tick_deeper(i);
    }
}

SCENARIO(jump_within_a_call) { call_back(jump_out); }

SCENARIO(jump_as_the_last_thing) {
    pthread_t thread;
    pthread_create(&thread, nullptr, [](void *) -> void * { return jump_out(), nullptr; }, nullptr);
    pthread_join(thread, nullptr);
    usleep(20000); /* The kernel forgets a thread a moment after it can be joined. */
    jump_out();
}
