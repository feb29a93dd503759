// Each class of the System V ABI, passed and returned between code of Firth's and of gcc's.
// Both files define the same functions, under the prefix `OWN`, and call those of the `OTHER`.
#include <complex.h>
#include <stdarg.h>
#include <stdio.h>

typedef struct { char a, b, c; } Bytes;
typedef struct { float x, y, z; } Floats;
typedef struct { double d; int i; } Mixed;
typedef struct { int i; float f; double d; } Shared;
typedef struct { long a, b, c; } Large;
typedef struct { long double x; } Extended;
typedef struct { _Alignas(32) long a; long b; } Aligned;
typedef float Vector __attribute__((vector_size(16)));
typedef short Shorts __attribute__((vector_size(8)));
typedef double complex Complex;
typedef long double complex LongComplex;
typedef __int128 Wide;
typedef long double Long;
typedef __float128 Quad;

// A type, a value of it that depends on `n`, and a number that depends on all of a value `v`.
#define TYPES(X) \
    X(Bytes, ((Bytes){n, -n, 3}), v.a + 5 * v.b + v.c) \
    X(Floats, ((Floats){n, 0.5f, -n}), v.x + 3 * v.y + 5 * v.z) \
    X(Mixed, ((Mixed){n / 4.0, -n}), v.d + 3 * v.i) \
    X(Shared, ((Shared){n, 1.5f, n * 0.25}), v.i + v.f + 3 * v.d) \
    X(Large, ((Large){n, 2, -n}), v.a + v.b + 5 * v.c) \
    X(Extended, ((Extended){n / 8.0L}), v.x) \
    X(Aligned, ((Aligned){n, 7}), v.a + 3 * v.b) \
    X(Vector, ((Vector){n, 1, 2, -n}), v[0] + v[1] + 3 * v[2] + 5 * v[3]) \
    X(Shorts, ((Shorts){n, -1, 2, -n}), v[0] + v[1] + 3 * v[2] + 5 * v[3]) \
    X(Complex, n - 2.0 * I, creal(v) + 3 * cimag(v)) \
    X(LongComplex, n - 2.0L * I, creall(v) + 3 * cimagl(v)) \
    X(Wide, ((Wide)n << 70 | 9), (long)(v >> 68) + (long)v) \
    X(Long, n / 16.0L, v) \
    X(Quad, (Quad)n / 2, v)

#define JOIN(prefix, name) PASTE(prefix, name)
#define PASTE(prefix, name) prefix##name

// The scalars before and between use the registers up at different points.
#define DEFINE(T, value, digest) \
    static T make_##T(int n) { return value; } \
    static double digest_##T(T v) { return digest; } \
    T JOIN(OTHER, pass_##T)(T, long, long, long, long, T, double, T, signed char, T, T); \
    T JOIN(OWN, pass_##T)(T a, long i, long j, long k, long l, T b, double d, T c, signed char s, T e, T f) { \
        printf("%g %g %g %g %g", digest_##T(a), digest_##T(b), digest_##T(c), digest_##T(e), digest_##T(f)); \
        return make_##T(i + j + k + l + d + s); \
    } \
    double JOIN(OTHER, sum_##T)(int, ...); \
    double JOIN(OWN, sum_##T)(int count, ...) { \
        va_list list; \
        va_start(list, count); \
        double sum = 0; \
        while (count--) sum = 2 * sum + digest_##T(va_arg(list, T)); \
        sum += va_arg(list, double); \
        va_end(list); \
        return sum; \
    }
TYPES(DEFINE)

#define CALL(T, value, digest) { \
        T a = make_##T(1), b = make_##T(2), c = make_##T(3), d = make_##T(4), e = make_##T(5); \
        printf(#T ": "); \
        printf(" -> %g", digest_##T(JOIN(OTHER, pass_##T)(a, 1, 2, 3, 4, b, 5.0, c, -6, d, e))); \
        printf(" %g\n", JOIN(OTHER, sum_##T)(10, a, b, c, d, e, e, d, c, b, a, 0.125)); \
    }
void JOIN(OWN, call_all)(void) { TYPES(CALL) }
