/* A filter that runs down each column of a picture, which is the slow way through memory. */
#include <stdio.h>

enum { SIDE = 1024, ROUNDS = 20 };
static unsigned picture[SIDE][SIDE];

static void smooth(unsigned light) {
    for (int x = 0; x < SIDE; x++)
        for (int y = 1; y < SIDE; y++)
            picture[y][x] = (3 * picture[y][x] + picture[y - 1][x]) / 4 + (light ^ x);
}

int main(void) {
    unsigned checksum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        smooth(round);
        for (int y = 0; y < SIDE; y++) checksum = 31 * checksum + picture[y][(y + round) % SIDE];
    }
    printf("%08x\n", checksum);
}
