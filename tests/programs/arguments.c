// Arguments of mixed kinds, in registers and on the stack, to and from code that gcc compiled.

#include <stdio.h>

double weigh(int a, long long b, float c, double d, signed char e, float f);

int show(int a, long long b, float c, double d, signed char e, float f) {
    return printf("%d %lld %g %g %d %g\n", a, b, c, d, e, f);
}

int main(void) {
    printf("%.2f\n", weigh(1, 1LL << 40, 0.5f, 0.25, -3, 8.0f));
    return 0;
}
