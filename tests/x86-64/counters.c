// Counters that are widened, and ones that must not be, since they wrap.
#include <limits.h>
#include <stdio.h>

#define APART __attribute__((noinline))
#define LOOP(name, type, condition, step) \
    APART long name(type from, type to) { \
        long sum = 0; \
        type i; \
        for (i = from; condition; i += step) sum = (sum ^ sum >> 7) + (long)i + 3 * (long)(type)(i + 2u); \
        return sum + i; \
    }

LOOP(up, int, i < to, 1)
LOOP(down, int, i > to, -1)
LOOP(up_unsigned, unsigned, i < to, 1)
LOOP(down_unsigned, unsigned, i > to, -1)
LOOP(round_unsigned, unsigned, i != to, 1)
LOOP(round_short, short, i != to, 1)
LOOP(odd_bytes, unsigned char, i > to, 3)

APART int columns(int (*rows)[5], int height, int width) {
    int sum = 0;
    for (int x = 0; x < width; x++)
        for (int y = x + 1; y < height; y++) sum = 3 * sum + rows[y][x] - rows[y - 1][x] + y;
    return sum;
}

int main(void) {
    volatile int top = INT_MAX - 3, bottom = INT_MIN + 3, five = 5;
    printf("%ld %ld %ld\n", up(-five, five), up(five, -five), up(top, top + 3));
    printf("%ld %ld\n", down(five, -five), down(bottom, bottom - 3));
    printf("%ld %ld\n", up_unsigned(top, bottom), up_unsigned(-five, -1));
    printf("%ld %ld\n", down_unsigned(bottom, top), down_unsigned(five, 0));
    printf("%ld %ld %ld\n", round_unsigned(-five, five), round_short(32760 + five, -32760), odd_bytes(240, five));
    int rows[6][5];
    for (int i = 0; i < 30; i++) rows[i / five][i % five] = i * i;
    printf("%d\n", columns(rows, 6, five));
}
