/* As a plug-in, counts the threads that pass a barrier. As a program, runs the plug-ins given. */
#include <dlfcn.h>
#include <stdio.h>

#ifdef _OPENMP
#include <omp.h>

static int seen;

int count(void) {
#pragma omp parallel num_threads(2)
    {
#pragma omp critical
        seen += 1 << omp_get_thread_num();
    }
    return seen;
}
#else
#ifndef SCOPE
#define SCOPE RTLD_LOCAL
#endif

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        int (*count)(void) = dlsym(dlopen(argv[i], RTLD_NOW | SCOPE), "count");
        printf("%d\n", count());
    }
}
#endif
