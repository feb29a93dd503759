// Inline assembly with empty templates: every value comes back as it went in, whatever is clobbered.
// Only for ARM: it names its registers.
// Not for LLVM: it takes no integer or vector in a VFP register, as gcc does.
#include <stdio.h>

typedef signed char bytes __attribute__((vector_size(4)));
typedef short shorts __attribute__((vector_size(8)));
typedef float floats __attribute__((vector_size(16)));
struct pair { short a, b; };
struct large { int a[9]; };

#define CORE "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "lr"
#define VFP "q0", "q1", "d4", "s11", "q3", "q4", "q5", "d12", "d13", "s28", "s31"
#define APART __attribute__((noinline))

APART static void scalars(int i, long long l, float f, double d, _Bool b, signed char c) {
    int copy, twin = i, scratch;
    __asm__("" : "=r"(copy), "+r"(twin), "=&r"(scratch) : "0"(i), "r"(i), "I"(255), "n"(-7), "i"(scalars));
    __asm__ volatile("" : "+r"(l), "+r"(f), "+r"(d), "+l"(b), "+&r"(c) : "X"(l), "g"(d) : "cc");
    __asm__ volatile("" : "+w"(l), "+t"(f), "+x"(d), "+t"(i), "+w"(c));
    __asm__ volatile("" : "+g"(l), "+rm"(f), "+g"(d), "+g"(b), "+g"(c), "+Q"(i) : : "memory");
    __asm__ volatile("" : "+r,m"(d) : "r,m"(f));
    __asm__ volatile("" : : : CORE, VFP);
    __asm__ volatile("# a marker; no code\n\t@ and %0" : "+r"(i));
    printf("%d %d %d %llx %g %g %d %d\n", i, copy, twin, l, f, d, b, c);
}

APART static void named(int i, long long l, float f) {
    register int r4 __asm__("r4") = i;
    register long long r2 __asm__("r2") = l;
    register float s0 __asm__("s0") = f, s1 __asm__("s1") = -f, s19 __asm__("s19") = 2 * f;
    __asm__ volatile("" : "+r"(r4), "+r"(r2), "+t"(s1), "+t"(s0), "+t"(s19) : "r"(r4), "r"(i) : "r0", "r1");
    printf("%d %llx %g %g %g\n", r4, r2, s0, s1, s19);
}

APART static void compounds(int i) {
    bytes b = {i, -2, 3, -4};
    shorts s = {-5, i, 7, -8};
    floats f = {0.5, 1.5, i, 3.5};
    struct pair p = {i, -9};
    struct large l = {{1, [8] = i}};
    __asm__ volatile("" : "+r"(b), "+w"(s), "+w"(f), "+r"(p), "+m"(l) : "m"(p));
    __asm__ volatile("" : "+g"(b), "+r"(s), "+g"(f), "+g"(p), "+g"(l));
    printf("%d %d %d %d, %d %d %d %d, ", b[0], b[1], b[2], b[3], s[0], s[1], s[2], s[3]);
    printf("%g %g %g %g, %d %d, %d %d\n", f[0], f[1], f[2], f[3], p.a, p.b, l.a[0], l.a[8]);
}

APART static void crowded(int x) {
    int v[14];
    for (int i = 0; i < 14; i++) v[i] = x + i;
    __asm__ volatile("" : "+r"(v[0]), "+r"(v[1]), "+r"(v[2]), "+r"(v[3]), "+r"(v[4]), "+r"(v[5]), "+r"(v[6]),
                     "+r"(v[7]), "+r"(v[8]), "+r"(v[9]), "+r"(v[10]), "+r"(v[11]), "+r"(v[12]), "+r"(v[13]));
    __asm__ volatile("" : : "g"(v[0]), "g"(v[1]), "m"(v[2]), "X"(v[3]) : CORE);
    for (int i = 0; i < 14; i++) printf("%d ", v[i]);
    printf("%d\n", x);
}

int main(void) {
    volatile int one = 1;
    scalars(one, 0x123456789abcdefLL * one, 1.5f * one, -2.25 * one, one, -3 * one);
    named(4 * one, 0x1122334455667788LL * one, 0.75f * one);
    compounds(6 * one);
    crowded(10 * one);
}
