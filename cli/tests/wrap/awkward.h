/* C whose signatures and names are easy to get wrong. awkward.c is both the library and its caller. */
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct { float x, y; } point;
struct mixed { double weight; int count; };
struct large { long values[5]; point corners[2]; struct { char tag; union { int i; float f; }; }; };
union either { double real; long whole; };
struct packed { char tag; long value; } __attribute__((packed));
struct bits { unsigned low : 3, high : 5; float rest; };
struct wide { long double value; };
typedef float lanes __attribute__((vector_size(16)));
typedef enum { DOWN = -1, UP = 1 } direction;
struct clash { int value; };
struct never_used { int value; };
typedef long counter(long);

point flip(point p);
struct mixed merge(struct mixed a, union either b);
struct large grow(struct large from);
double spill(char a, short b, int c, long d, bool e, direction f, size_t g, float h, double i, signed char j);
int apply(int (*callback)(const char *, double), const double table[2][2], int count, int list[count]);
int format_list(char *out, const char *pattern, va_list arguments);
void through_pointers(long double *a, double _Complex *b);
int clash(struct clash *type, int self, int, int call, int result, int None, int point);
int match(int fn);
counter by_typedef;

long double halve(long double value);
double _Complex rotate(double _Complex value);
struct wide widen(struct wide value);
lanes add_lanes(lanes a, lanes b);
__int128 square(__int128 value);
long unpack(struct packed value);
float unbit(struct bits value);
double sum(int count, ...);
int old_style();
int checkpoint(void) __attribute__((returns_twice));

int labelled(int value) __asm__("labelled_v2");
#define renamed renamed_64
int renamed(int value);
