/* Arguments in registers, on the stack and split between them, and variadic calls in both directions. */
#include <stdarg.h>
#include <stdio.h>
#define KEEP __attribute__((noinline))

struct triple { float x, y, z; };
struct page { char text[71]; };
struct block { long long first; int rest[60]; };

KEEP double back_fill(float a, double b, float c, struct triple t, double d, float e) {
    return a + 2 * b + 3 * c + 4 * t.x + 5 * t.y + 6 * t.z + 7 * d + 8 * e;
}

KEEP double overflow(double a, double b, double c, double d, double e, double f, double g, float h, double i, float j) {
    return a - b + c - d + e - f + g - h + 100 * i + 1000 * j;
}

KEEP long long pairs(int a, long long b, signed char c, long long d, unsigned short e) { return a + b * c + d * e; }
KEEP struct triple turn(struct triple t) { return (struct triple){t.y, t.z, t.x}; }

KEEP int by_value(int skip, struct page p, struct block b) {
    p.text[0] += skip;
    return p.text[0] + p.text[70] + (int)(b.first >> 32) + b.rest[59];
}

KEEP void report(const char *kinds, ...) {
    va_list list, again;
    va_start(list, kinds);
    va_copy(again, list);
    double sum = 0;
    for (const char *kind = kinds; *kind; kind++)
        sum += *kind == 'i' ? va_arg(list, int) : *kind == 'l' ? va_arg(list, long long) : va_arg(list, double);
    vprintf("%d %.1f ", again);
    printf("%.1f\n", sum);
    va_end(again);
    va_end(list);
}

int main(void) {
    struct triple t = turn((struct triple){1.5f, 2.5f, 3.5f});
    printf("%.1f %.1f\n", back_fill(1, 2, 3, t, 4, 5), overflow(1, 2, 3, 4, 5, 6, 7, 8, 9, 10));
    printf("%lld\n", pairs(-1, 1ll << 33, -3, -7, 65535));
    struct page p = {{1, [70] = 20}};
    struct block b = {300ll << 32, {[59] = 4000}};
    int (*volatile indirect)(int, struct page, struct block) = by_value;
    printf("%d %d\n", indirect(4, p, b), p.text[0]);
    report("idlid", 1, 2.5, 1ll << 40, 4, 5.5);
    return 0;
}
