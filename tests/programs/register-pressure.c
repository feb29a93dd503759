/* More live values than registers: rotated round a loop, kept across calls, and merged at joins. */
#include <stdio.h>

#define EACH(X) X(0, 1) X(1, 2) X(2, 3) X(3, 4) X(4, 5) X(5, 6) X(6, 7) X(7, 8) X(8, 9) X(9, 10) X(10, 11) \
    X(11, 12) X(12, 13) X(13, 14) X(14, 15) X(15, 16) X(16, 17) X(17, 18) X(18, 19) X(19, 20)
#define DECLARE(i, j) unsigned w##i = draw(); double d##i = draw() % 64;
#define ROTATE(i, j) w##i = w##j; d##i = d##j;
#define MIX(i, j) w##i += w##j >> 3; d##i += d##j / 4;
#define SUM(i, j) total = total * 33 + w##i + (unsigned)(long long)d##i;

static unsigned state = 9;
__attribute__((noinline)) unsigned draw(void) { return state = state * 69069 + 1; }

__attribute__((noinline)) unsigned churn(int rounds, unsigned calls) {
    EACH(DECLARE)
    unsigned total = 0;
    while (rounds--) {
        unsigned w20 = w0;
        double d20 = d0;
        EACH(ROTATE)
        if (rounds % 3 == 0) {
            EACH(MIX)
        } else if (calls >> rounds & 1) {
            w7 ^= draw();
        }
    }
    EACH(SUM)
    return total;
}

int main(void) {
    for (int rounds = 0; rounds < 24; rounds += 5) printf("%08x\n", churn(rounds, 0x5a5a5a));
    return 0;
}
