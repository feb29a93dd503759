/* Locals beyond the reach of every addressing mode, over-aligned ones, and allocation on the stack. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#define KEEP __attribute__((noinline))

KEEP void touch(void *start, size_t size, int byte) { memset(start, byte, size); }

KEEP int far(int a, int b, int c, int d, int on_stack, double real) {
    struct { char gap[70000]; short half; signed char byte; double wide; int word; } big;
    _Alignas(64) char aligned[3];
    touch(&big, sizeof big, 0xf1);
    touch(aligned, 3, 2);
    big.half -= a, big.byte += b, big.wide = real * c, big.word += d;
    touch(big.gap, 1, 0);
    return big.half + big.byte + (int)big.wide + big.word + on_stack + aligned[2] + (uintptr_t)aligned % 64;
}

KEEP int growing(int rounds) {
    int total = 0;
    for (int size = 1; size <= rounds; size++) {
        short cells[size];
        touch(cells, sizeof cells, size);
        total += cells[size - 1] + far(1, 2, 3, 4, cells[0], 2.5) % 7;
    }
    return total;
}

int main(void) {
    printf("%d %d\n", far(1, 2, 3, 4, 5, 6.5), growing(9));
    return 0;
}
