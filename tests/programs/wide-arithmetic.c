/* Every 64-bit operation that takes more than one instruction, on values that carry between the words. */
#include <stdio.h>

static volatile long long samples[] = {0, 1, -1, 31, 32, 33, 63, 0x7fffffff, 0x80000000, 0xffffffff, -0x100000000,
                                       0x7fffffffffffffff, -0x123456789abcdef};
static unsigned long long digests[12];
static void note(int kind, unsigned long long value) { digests[kind] = (digests[kind] ^ value) * 0x100000001b3 + 1; }

int main(void) {
    enum { COUNT = sizeof samples / sizeof *samples };
    for (int i = 0; i < COUNT * COUNT; i++) {
        long long a = samples[i / COUNT], b = samples[i % COUNT];
        unsigned long long x = a, y = b;
        note(0, x + y), note(0, x - y), note(0, -x), note(0, x - 5);
        note(1, x * y), note(1, (long long)(int)a * (int)b), note(1, x * (unsigned)y);
        note(2, x << (y & 63)), note(3, x >> (y & 63)), note(4, a >> (y & 63));
        note(5, (a < b) | (a <= b) << 1 | (x > y) << 2 | (x >= y) << 3 | (a == b) << 4 | (a > 31) << 5);
        if (b) note(6, a / b), note(6, a % b), note(7, x / y), note(7, x % y);
        note(8, (long long)((double)a / 4)), note(8, (unsigned long long)((float)x / 4));
        if (x) note(9, __builtin_clzll(x) * 64 + __builtin_ctzll(x));
        note(10, __builtin_popcountll(x)), note(10, __builtin_bswap64(x));
        note(11, a < b ? x ^ y : x & ~y);
    }
    for (int kind = 0; kind < 12; kind++) printf("%d %016llx\n", kind, digests[kind]);
    return 0;
}
