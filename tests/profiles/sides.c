// Each function has a left and a right side that are alike. A run with an argument takes the right ones.

#include <stdio.h>

#define KEPT __attribute__((noinline))

volatile unsigned seen, cells[16];

KEPT void left(void) { seen += 1; }
KEPT void right(void) { seen += 2; }

KEPT void layout(int is_right) {
    if (is_right) right(); else left();
    seen += 3;
}

KEPT void motion(volatile int *is_right, unsigned count, unsigned a, unsigned b) {
    for (unsigned i = 0; i < count; i++) {
        if (*is_right) cells[0] = a * a; else cells[1] = b * b;
    }
}

#define SIX(DO, x) DO(x##0) DO(x##1) DO(x##2) DO(x##3) DO(x##4) DO(x##5)
#define READ(x) unsigned x = seen;
#define WRITE(x) seen = x;
#define SIDE(mark, x) { seen = mark; SIX(WRITE, x) seen = mark + 1; }

// The values of both sides do not fit in the registers together. Constants mark each side's code.
KEPT void spilling(volatile int *is_right, unsigned count) {
    SIX(READ, a) SIX(READ, b) SIX(READ, c)
    for (unsigned i = 0; i < count; i++) {
        if (*is_right) SIDE(222, a) else SIDE(111, b)
    }
    SIX(WRITE, c)
}

#define MIX(x, n) x = (x ^ x >> n) * 40503 + cells[n];
#define MIXER(name) unsigned name(unsigned x) { MIX(x, 1) MIX(x, 2) MIX(x, 3) MIX(x, 4) MIX(x, 5) MIX(x, 6) MIX(x, 7) MIX(x, 8) MIX(x, 9) return x; }
MIXER(mix_left)
MIXER(mix_right)

KEPT unsigned inlining(int is_right, unsigned x) {
    if (is_right) return mix_right(x) + 1;
    return mix_left(x) + 2;
}

KEPT unsigned unrolling(int is_right, unsigned mixed) {
    if (is_right) {
        for (int i = 0; i < 12; i++) { cells[i] = 222; MIX(mixed, 1) }
    } else {
        for (int i = 0; i < 12; i++) { cells[i] = 111; MIX(mixed, 2) }
    }
    return mixed;
}

int main(int count, char **arguments) {
    int is_right = count > 1;
    for (unsigned round = 0; round < 200; round++) {
        layout(is_right);
        motion(&is_right, 3, round, round + 1);
        spilling(&is_right, 3);
        seen += inlining(is_right, round);
        seen += unrolling(is_right, round);
    }
    printf("%u\n", seen);
    return 0;
}
