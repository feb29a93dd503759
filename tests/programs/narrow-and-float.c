/* The upper bits of narrow integers stay out of results, and every float comparison is right for NaN. */
#include <math.h>
#include <stdio.h>
#define KEEP __attribute__((noinline))

KEEP signed char wrap(int x) { return x * 3; }
KEEP unsigned short halve(unsigned short x, signed char y) { return (unsigned short)(x + y) >> 1; }
KEEP _Bool odd(unsigned x) { return x & 1; }

KEEP int relations(double a, float b) {
    return (a < b) | (a <= b) << 1 | (a > b) << 2 | (a >= b) << 3 | (a == b) << 4 | (a != b) << 5 | !(a < b) << 6 |
           !(a >= b) << 7 | islessgreater(a, b) << 8 | !islessgreater(a, b) << 9 | isunordered(a, b) << 10;
}

int main(void) {
    static volatile signed char bytes[] = {-128, -1, 0, 127};
    static volatile double reals[] = {-0.0, 0.0, 1.5, NAN};
    for (int i = 0; i < 4; i++) {
        printf("%d %u %d %d", wrap(bytes[i]), halve(bytes[i], bytes[3 - i]), odd(bytes[i]), (unsigned char)bytes[i] / 7);
        for (int j = 0; j < 4; j++) printf(" %03x", relations(reals[i], reals[j]));
        printf("\n");
    }
    return 0;
}
