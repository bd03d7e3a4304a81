#include <complex.h>

#include "probe.h"
#include "scenario.h"

/* The first call of a site takes the slow path, and the second the fast one. */
#define TWICE for (int round = 0; round < 2; round++)

SCENARIO(structs) {
    TWICE {
        struct integers i = pass_integers((struct integers){-1, 'a', 1L << 40});
        struct floats f = pass_floats((struct floats){1.5f, 2.5f, 1e100});
        struct mixed x = pass_mixed((struct mixed){0.25, 7});
        struct memory m = pass_memory(3, (struct memory){{1, 2, 3, 4, 5}}, 1);
        printf("%d %d %ld %g %g %g %g %d %ld %ld %g\n", i.a, i.b, i.c, f.a, f.b, f.c, x.a, x.b, m.a[0], m.a[4],
               pass_union((union either){.real = 1.25f}).real);
    }
}

SCENARIO(scalars) {
    TWICE {
        printf("%g %ld %d\n", pass_reals(1.5f, 0.125), pass_narrow(-3, 65535, true), pass_function(abs)(-4));
        CHECK(pass_function(NULL) == NULL);
        pass_nothing();
        printf("%.17g\n", pass_many(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18,
                                    (struct mixed){19, 20}, 21));
    }
}

SCENARIO(inexpressible) {
    TWICE {
        printf("%.17g\n", pass_variadic(10, 1, .1, 2, .2, 3, .3, 4, .4, 5, .5, 6, .6, 7, .7, 8, .8, 9, .9, 10, 1.));
        printf("%.20Lg\n", pass_long_double(1.0L, 3));
        float _Complex f = pass_complex_float(1 + 2 * I);
        double _Complex d = pass_complex(5 + 7 * I, 1 + 2 * I);
        long double _Complex l = pass_complex_long(0.1L + 0.2L * I);
        printf("%g %g %g %g %.20Lg %.20Lg\n", crealf(f), cimagf(f), creal(d), cimag(d), creall(l), cimagl(l));
    }
}

#ifdef __x86_64__
__attribute__((target("avx"))) static void use_avx(void) {
    four result = pass_avx((four){10, 20, 30, 40}, (four){1, 2, 3, 4});
    CHECK(result[0] == 9 && result[2] == 27 && result[3] == 36);
}

__attribute__((target("avx512f"))) static void use_avx512(void) {
    eight result = pass_avx512((eight){10, 0, 0, 0, 0, 0, 70, 80}, (eight){1, 0, 0, 0, 0, 0, 7, 8});
    CHECK(result[0] == 9 && result[6] == 63 && result[7] == 72);
}

SCENARIO(vectors) {
    TWICE if (__builtin_cpu_supports("avx")) use_avx();
    TWICE if (__builtin_cpu_supports("avx512f")) use_avx512();
}
#endif

SCENARIO(never_returning) { never_return(7); }
