#include "awkward.h"
#include <complex.h>
#include <stdio.h>

#ifdef LIBRARY
point flip(point p) { return (point){p.y, p.x}; }
struct mixed merge(struct mixed a, union either b) { return (struct mixed){a.weight + b.real, a.count + 1}; }
struct large grow(struct large from) { from.values[4] += from.i + from.corners[1].y; return from; }
double spill(char a, short b, int c, long d, bool e, direction f, size_t g, float h, double i, signed char j) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7.0 * g + 8 * h + 9 * i + 10 * j;
}
int apply(int (*callback)(const char *, double), const double table[2][2], int count, int list[count]) {
    return callback("called back", table[1][0]) + list[count - 1];
}
int format_list(char *out, const char *pattern, va_list arguments) { return vsprintf(out, pattern, arguments); }
void through_pointers(long double *a, double _Complex *b) { *a += cimag(*b); }
int clash(struct clash *a, int b, int c, int d, int e, int f, int g) { return a->value + b * c + d * e + f * g; }
int match(int fn) { return fn + 1; }
long by_typedef(long value) { return value << 33; }
long double halve(long double value) { return value / 2; }
double _Complex rotate(double _Complex value) { return value * I; }
struct wide widen(struct wide value) { return (struct wide){value.value * 3}; }
lanes add_lanes(lanes a, lanes b) { return a + b; }
__int128 square(__int128 value) { return value * value; }
long unpack(struct packed value) { return value.tag + value.value; }
float unbit(struct bits value) { return value.low + value.high + value.rest; }
double sum(int count, ...) {
    va_list values;
    va_start(values, count);
    double total = 0;
    while (count--) total += va_arg(values, double);
    va_end(values);
    return total;
}
int old_style(int a, double b) { return a * b; }
int checkpoint(void) { return 0; }
int labelled(int value) { return value + 2; }
int renamed(int value) { return value + 64; }
#else
static int show(const char *label, double value) { return printf("%s %g\n", label, value); }

static void format(const char *pattern, ...) {
    char text[100];
    va_list arguments;
    va_start(arguments, pattern);
    format_list(text, pattern, arguments);
    va_end(arguments);
    puts(text);
}

int main(void) {
    point flipped = flip((point){1, 2});
    struct mixed merged = merge((struct mixed){1.5, 2}, (union either){.real = 4});
    struct large grown = grow((struct large){.values = {[4] = 9}, .corners = {[1] = {0, 2}}, .tag = 't', .i = 30});
    printf("%g %g %g %d %ld %c\n", flipped.x, flipped.y, merged.weight, merged.count, grown.values[4], grown.tag);
    show("spill", spill(1, -2, 3, -4, true, DOWN, 7, 8.5f, 9.25, -10));
    show("apply", apply(show, (const double[2][2]){{1, 2}, {3, 4}}, 2, (int[]){5, 6}));
    format("%d %g %s", 1, 2.5, "three");
    long double wide = 1;
    through_pointers(&wide, &(double _Complex){2 * I});
    printf("%Lg %d %d %ld\n", wide, clash(&(struct clash){1}, 2, 3, 4, 5, 6, 7), match(1), by_typedef(3));

    printf("%.20Lg %g %.20Lg\n", halve(1.0L / 3), creal(rotate(1 + 2 * I)), widen((struct wide){0.1L}).value);
    show("lanes", add_lanes((lanes){1, 2, 3, 4}, (lanes){5, 6, 7, 8})[3]);
    printf("%ld %ld\n", (long)(square((__int128)3 << 40) >> 64), unpack((struct packed){1, 1L << 60}));
    printf("%g %g %d %d\n", unbit((struct bits){5, 20, 0.5}), sum(3, 1.0, 2.5, 4.0), old_style(3, 2.0), checkpoint());
    printf("%d %d\n", labelled(1), renamed(1));
}
#endif
