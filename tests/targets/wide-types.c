// What the C library does with `long`, `size_t`, `char` and `long double`, which differ from target to target.
#include <errno.h>
#include <float.h>
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// These keep clang from working the calls out itself.
static const char *hide(const char *volatile text) { return text; }
static long double blur(volatile long double value) { return value; }

int main(void) {
    char *end;
    long least = strtol(hide("-99999999999999999999x"), &end, 10);
    printf("%ld %d %s %lu %ld\n", least, errno == ERANGE, end, strtoul(hide("0x123456789"), 0, 0), labs(atol(hide("-70000"))));
    printf("%zu %td %lx %ld\n", SIZE_MAX, PTRDIFF_MIN, ULONG_MAX, lroundl(blur(LONG_MAX / 3)));
    printf("%d %d\n", localeconv()->frac_digits == CHAR_MAX, getenv(hide("no such variable")) == 0);
    void *volatile huge = malloc(SIZE_MAX - 64), *volatile small = malloc(1);
    printf("%d %d\n", huge == 0, (uintptr_t)small % (2 * sizeof small) == 0);

    const long double values[] = {0, -1, 0.1L, 1 / blur(3), 15.999L, 1e300L, LDBL_MAX, LDBL_MIN, LDBL_TRUE_MIN, INFINITY};
    for (int i = 0; i < 10; i++) {
        long double x = values[i];
        printf("%.40Le %Lg %.21Lg %La %.1La %.0LA\n", x, x, x, x, x, x);
    }
    printf("%Lf %.30Lf %La\n", blur(1e25L), strtold(hide("0.1"), 0), strtold(hide("-0x1.0000000000000003p70"), 0));

    int exponent;
    long double whole, part = modfl(blur(-1e10L - 0.1L), &whole), fraction = frexpl(blur(0.1L), &exponent);
    printf("%La %La %La %d %La\n", part, whole, fraction, exponent, ldexpl(blur(0.1L), -100));
    printf("%La %La %La\n", sqrtl(blur(2)), fmodl(blur(1e30L), 7), copysignl(blur(0.1L), -1));

    // All digits but the last two are compared, since glibc does not promise the very last.
    long double x = blur(0.7L);
    const long double results[] = {
        sinl(x), cosl(1e6L * x), tanl(x), asinl(x), acosl(0 * x), atanl(x / 0), sinhl(x), tanhl(x), acoshl(2 * x),
        expl(100 * x), exp2l(x), expm1l(1e-40L * x), logl(x), log2l(x), log10l(x), log1pl(1e-40L * x), cbrtl(-x),
        powl(x, 2.5L), powl(-x, blur(3)), powl(0 * x, -x), atan2l(-x, -1), atan2l(0 * x, -1), hypotl(x, 3), logl(0 * x),
        expl(-1e30L * x), expl(1e30L * x), sinl(-0.0L * x), atanhl(blur(-1)), logl(blur(1)), coshl(1e30L * x),
        atan2l(0 * x, -0.0L), sinhl(-1e30L * x), expm1l(-1e30L * x), powl(x, 1e30L), tanhl(-1e30L * x), sinl(1e300L * x),
    };
    for (unsigned i = 0; i < sizeof results / sizeof *results; i++) printf("%u %.*Lg\n", i, LDBL_DIG - 2, results[i]);
    printf("%La %La %d %d\n", powl(blur(10), blur(5)), log2l(blur(1024)), !!isnan(powl(-x, x)), !!isnan(asinl(2 * x)));

#ifndef __arm__
    volatile _Float16 half = 0.1;
    half = half * 3 + 1000;
    printf("%g\n", (double)half);
#endif
    return 0;
}
