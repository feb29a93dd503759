/* A musttail call reuses the frame at every level, whatever it passes. Each chain would overflow the stack otherwise.
   Not for the interpreter: it would take too many steps.
   Not for LLVM: its code generator for ARM fails on a musttail call with arguments on the stack. */
#include <stdio.h>

#define TAIL __attribute__((musttail)) return
#define APART __attribute__((noinline))
enum { ROUNDS = 1000001 };

/* The arguments on the stack change places, so each is overwritten while it is still needed. */
APART long long rotate_too(int n, int a, int b, int c, int d, long long e, int f);
APART long long rotate(int n, int a, int b, int c, int d, long long e, int f) {
    if (n == 0) return a + 10 * b + 100 * c + 1000 * d + 10000 * f + e;
    TAIL rotate_too(n - 1, b, c, d, f, e + (1LL << 33), a);
}
APART long long rotate_too(int n, int a, int b, int c, int d, long long e, int f) {
    if (n % 2) TAIL rotate(n, a, b, c, d, e + 1, f);
    TAIL rotate(n, a, b, c, d, e, f);
}

/* An object that is split between registers and the stack, and is large enough to be copied by memcpy. */
struct large { int words[40]; };
APART int bump_too(int n, struct large object);
APART int bump(int n, struct large object) {
    if (n == 0) return object.words[0] + object.words[39];
    object.words[0]++;
    TAIL bump_too(n - 1, object);
}
APART int bump_too(int n, struct large object) {
    object.words[39] += 2;
    TAIL bump(n, object);
}

/* Through a pointer, with floats in registers and on the stack, and a result in memory. */
struct sums { double first, rest[4]; };
typedef struct sums step(int, double, double, double, double, double, double, double, double, double);
step *volatile next;
APART struct sums add(int n, double a, double b, double c, double d, double e, double f, double g, double h, double i) {
    if (n == 0) return (struct sums){a, {b, c, h, i}};
    TAIL next(n - 1, i + 1, a, b, c, d, e, f, g, h);
}

int main(void) {
    printf("%lld\n", rotate(ROUNDS, 1, 2, 3, 4, 0, 5));
    printf("%d\n", bump(ROUNDS / 10, (struct large){{7}}));
    next = add;
    struct sums sums = add(ROUNDS, 1, 2, 3, 4, 5, 6, 7, 8, 9);
    printf("%g %g %g %g %g\n", sums.first, sums.rest[0], sums.rest[1], sums.rest[2], sums.rest[3]);
    return 0;
}
