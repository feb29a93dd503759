/* The cases that both sides of vector-calls define, each under its own prefix. */
#include <stdarg.h>
#include <stdio.h>

typedef signed char bytes4 __attribute__((vector_size(4)));
typedef signed char bytes8 __attribute__((vector_size(8)));
typedef short halves8 __attribute__((vector_size(16)));
typedef int words2 __attribute__((vector_size(8)));
typedef int words4 __attribute__((vector_size(16)));
typedef int words8 __attribute__((vector_size(32)));
typedef long long longs2 __attribute__((vector_size(16)));
typedef float floats2 __attribute__((vector_size(8)));
typedef float floats4 __attribute__((vector_size(16)));
typedef double doubles2 __attribute__((vector_size(16)));

/* Vectors of one size make a homogeneous aggregate, whatever their lanes. */
struct quads { floats4 a; words4 b; };
struct triple { floats2 a[2]; bytes8 b; };
struct mixed { words2 a; double b; };

#define SOFT __attribute__((pcs("aapcs")))

struct cases {
    halves8 (*back_filled)(float, halves8, float, bytes8, double, int);
    doubles2 (*overflowing)(words4, words4, words4, words2, doubles2, float, longs2);
    struct quads (*homogeneous)(float, struct quads, struct triple, floats2);
    struct triple (*late_aggregate)(struct quads, words4, struct triple, double);
    bytes4 (*other_sizes)(bytes4, words8, struct mixed, int);
    words4 (*variadic)(int, words2, ...);
    floats4 (*SOFT soft)(int, floats4, floats2, float);
};

static halves8 back_filled(float a, halves8 b, float c, bytes8 d, double e, int f) {
    return b + (halves8){a, c, d[0], d[3], d[4], d[7], e, f};
}

static doubles2 overflowing(words4 a, words4 b, words4 c, words2 d, doubles2 e, float f, longs2 g) {
    return e + (doubles2){a[0] + b[1] + c[3] + d[1] + f, g[0] - g[1]};
}

static struct quads homogeneous(float a, struct quads b, struct triple c, floats2 d) {
    return (struct quads){b.a + (floats4){a, c.a[0][1], c.a[1][0], d[1]}, b.b + c.b[6]};
}

static struct triple late_aggregate(struct quads a, words4 b, struct triple c, double d) {
    return (struct triple){{c.a[1] + a.a[3], c.a[0] + (float)(d + b[2])}, c.b + c.b};
}

static bytes4 other_sizes(bytes4 a, words8 b, struct mixed c, int d) {
    return a + (bytes4){b[0] + b[7], c.a[1], c.b, d};
}

static words4 variadic(int a, words2 b, ...) {
    va_list list;
    va_start(list, b);
    int c = va_arg(list, int);
    words4 d = va_arg(list, words4);
    floats2 e = va_arg(list, floats2);
    va_end(list);
    return d + (words4){a, b[1], c, e[1]};
}

SOFT static floats4 soft(int a, floats4 b, floats2 c, float d) { return b * (floats4){a, c[0], c[1], d}; }

#define ALL_CASES {back_filled, overflowing, homogeneous, late_aggregate, other_sizes, variadic, soft}

static void call_all(const struct cases *cases) {
    words4 w = {1, 2, 3, 4};
    bytes8 small = {-1, 2, -3, 4, -5, 6, -7, 8};
    struct quads quads = {{0.5f, 1.5f, 2.5f, 3.5f}, {10, 20, 30, 40}};
    struct triple triple = {{{1, 2}, {3, 4}}, small};

    halves8 h = cases->back_filled(1, (halves8){10, 20, 30, 40, -50, 60, 70, 80}, 2, small, 3, 4);
    printf("%d %d %d %d %d %d %d %d\n", h[0], h[1], h[2], h[3], h[4], h[5], h[6], h[7]);
    doubles2 d = cases->overflowing(w, w * 10, w * 100, (words2){5, 6000}, (doubles2){0.25, 0.5}, 7, (longs2){1LL << 40, 9});
    printf("%.2f %.2f\n", d[0], d[1]);
    struct quads q = cases->homogeneous(100, quads, triple, (floats2){5, 6});
    printf("%g %g %g %g %d %d\n", q.a[0], q.a[1], q.a[2], q.a[3], q.b[0], q.b[3]);
    struct triple t = cases->late_aggregate(quads, w, triple, 20);
    printf("%g %g %g %g %d %d\n", t.a[0][0], t.a[0][1], t.a[1][0], t.a[1][1], t.b[0], t.b[7]);
    bytes4 b = cases->other_sizes((bytes4){1, -2, 3, -4}, (words8){1, 2, 3, 4, 5, 6, 7, 8}, (struct mixed){{9, 10}, 11}, 12);
    printf("%d %d %d %d\n", b[0], b[1], b[2], b[3]);
    words4 v = cases->variadic(100, (words2){0, 200}, 300, w, (floats2){0, 400});
    printf("%d %d %d %d\n", v[0], v[1], v[2], v[3]);
    floats4 f = cases->soft(2, quads.a, (floats2){4, 6}, 8);
    printf("%g %g %g %g\n", f[0], f[1], f[2], f[3]);
}
