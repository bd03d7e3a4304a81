/* Marks parts of a C or C++ program for waylay. Without waylay the marks do nothing.
 *
 *     waylay_begin("solve");
 *     ...
 *     waylay_end("solve");
 *
 *     { WAYLAY_REGION("output"); ... }    // ends with the block; the name must live that long
 *
 * Regions nest, and end on the thread that began them. Before glibc 2.34, link with -ldl. */
#ifndef WAYLAY_H
#define WAYLAY_H

#include <dlfcn.h>
#include <string.h>

/* A macro, so that the call is made from the user's own line. The empty assembly keeps it from
 * becoming a jump, which would leave no return address. */
#define waylay_begin(name)                                                                         \
    do {                                                                                           \
        const char *waylay_name_ = (name);                                                         \
        waylay_find_(0)(waylay_name_, strlen(waylay_name_));                                       \
        __asm__ __volatile__("");                                                                  \
    } while (0)

#define WAYLAY_REGION(name) WAYLAY_REGION_(name, __COUNTER__)

/* The rest is no part of the interface, apart from waylay_end. */
#define WAYLAY_REGION_(name, number) WAYLAY_NUMBERED_(name, number)
#define WAYLAY_NUMBERED_(name, number)                                                             \
    const char *waylay_region_##number __attribute__((cleanup(waylay_leave_))) = (name);           \
    waylay_begin(waylay_region_##number)
#define WAYLAY_HELPER_ static __inline__ __attribute__((no_instrument_function))

typedef void (*waylay_mark_)(const char *name, size_t length);

WAYLAY_HELPER_ void waylay_ignore_(const char *name, size_t length) {
    (void)name;
    (void)length;
}

WAYLAY_HELPER_ waylay_mark_ waylay_find_(int end) {
    static waylay_mark_ found[2];
    waylay_mark_ mark = __atomic_load_n(&found[end], __ATOMIC_RELAXED);
    if (!mark) {
        /* NULL is RTLD_DEFAULT, which only _GNU_SOURCE would declare. */
        void *address = dlsym(NULL, end ? "waylay_region_end" : "waylay_region_begin");
        mark = waylay_ignore_;
        if (address) {
            memcpy(&mark, &address, sizeof mark);
        } else {
            (void)dlerror();
        }
        __atomic_store_n(&found[end], mark, __ATOMIC_RELAXED);
    }
    return mark;
}

WAYLAY_HELPER_ void waylay_end(const char *name) { waylay_find_(1)(name, strlen(name)); }

WAYLAY_HELPER_ void waylay_leave_(const char **name) { waylay_end(*name); }

#endif
