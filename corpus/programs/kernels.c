// Loop kernels from numerics, images, signals and text. Each prints a checksum. An argument asks for fewer rounds.
//
// All sums and products of floats are exact, so a compiler that fuses them prints the same.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 40, SIDE = 48, WIDTH = 96, HEIGHT = 64, SAMPLES = 2048, TAPS = 16, TEXT = 160, ROWS = 400, PER_ROW = 9 };

static uint32_t state = 1;

static uint32_t below(uint32_t bound) {
    state = state * 1664525 + 1013904223;
    return (state >> 8) % bound;
}

static uint32_t fold(uint32_t sum, uint32_t value) { return (sum << 5 | sum >> 27) ^ value; }

// The product runs down a column in its innermost loop, so it gains from interchange.
static uint32_t matrix_product(int n) {
    static double a[SIDE][SIDE], b[SIDE][SIDE], c[SIDE][SIDE];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) a[i][j] = below(32) / 4.0, b[j][i] = below(16) / 2.0, c[i][j] = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
    uint32_t sum = 0;
    for (int i = 0; i < n; i++) sum = fold(sum, (uint32_t)(8 * c[i][n - 1 - i]));
    return sum;
}

// A triangular nest, in which each row needs all the rows before it.
static uint32_t forward_substitution(int n) {
    static float lower[SIDE][SIDE], x[SIDE];
    uint32_t sum = 0;
    for (int i = 0; i < n; i++) {
        float right = below(9);
        for (int j = 0; j < i; j++) {
            lower[i][j] = (int)below(5) - 2;
            right += lower[i][j] * (j % 7);
        }
        for (int j = 0; j < i; j++) right -= lower[i][j] * x[j];
        x[i] = (int)right % 7;
        sum = fold(sum, (int)right);
    }
    return sum;
}

// A stencil in place, whose dependences have the distances (1, 0) and (0, 1).
static uint32_t relax(int n) {
    static int32_t heat[SIDE][SIDE];
    for (int i = 0; i < n; i++) heat[0][i] = below(1 << 16), heat[i][0] = below(1 << 12);
    for (int step = 0; step < 4; step++)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                heat[i][j] = (heat[i - 1][j] + heat[i + 1][j] + heat[i][j - 1] + heat[i][j + 1]) / 4;
    return fold(heat[n / 2][n / 2], heat[2][n - 2]);
}

static void sharpen(uint8_t *to, const uint8_t *from, int width, int height) {
    static const int8_t weights[3][3] = {{0, -1, 0}, {-1, 6, -1}, {0, -1, 0}};
    for (int y = 1; y < height - 1; y++) {
        for (int x = 1; x < width - 1; x++) {
            int value = 0;
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++) value += weights[dy + 1][dx + 1] * from[(y + dy) * width + x + dx];
            value /= 2;
            to[y * width + x] = value < 0 ? 0 : value > 255 ? 255 : value;
        }
    }
}

// A convolution with saturation, a histogram, a running sum and a table look-up.
static uint32_t equalise(int n) {
    static uint8_t picture[HEIGHT * WIDTH], sharp[HEIGHT * WIDTH];
    uint32_t counts[256] = {0}, sum = 0;
    int pixels = HEIGHT * 2 * n;
    for (int i = 0; i < pixels; i++) picture[i] = i % 200 + below(40);
    sharpen(sharp, picture, 2 * n, HEIGHT);
    for (int i = 0; i < pixels; i++) counts[sharp[i]]++;
    for (int level = 1; level < 256; level++) counts[level] += counts[level - 1];
    for (int i = 0; i < pixels; i++) sum += counts[sharp[i]] * 255 / pixels;
    return sum;
}

// A filter with a wide sum, and then three loops over one range that could be fused.
static uint32_t filter(int n) {
    static int16_t signal[SAMPLES], taps[TAPS];
    static int32_t smooth[SAMPLES], slope[SAMPLES], energy[SAMPLES];
    int length = SAMPLES - TAPS - n;
    for (int i = 0; i < SAMPLES; i++) signal[i] = (int)below(60000) - 30000;
    for (int k = 0; k < TAPS; k++) taps[k] = (k + 1) * (TAPS - k) * 40;
    for (int i = 0; i < length; i++) {
        int64_t total = 0;
        for (int k = 0; k < TAPS; k++) total += signal[i + k] * taps[k];
        smooth[i] = total / 32768;
    }
    for (int i = 1; i < length; i++) slope[i] = (smooth[i] - smooth[i - 1]) / 4;
    for (int i = 1; i < length; i++) energy[i] = slope[i] * slope[i];
    int32_t peak = 0;
    for (int i = 1; i < length; i++)
        if (energy[i] > peak) peak = energy[i];
    return peak;
}

// The bounds and the addresses of the inner loop come from memory.
static uint32_t sparse_product(int n) {
    static int starts[ROWS + 1], columns[ROWS * PER_ROW];
    static uint32_t values[ROWS * PER_ROW], x[ROWS], y[ROWS];
    for (int row = 0; row < ROWS; row++) {
        x[row] = below(n);
        starts[row + 1] = starts[row] + below(PER_ROW + 1);
        for (int at = starts[row]; at < starts[row + 1]; at++) columns[at] = below(ROWS), values[at] = below(100);
    }
    for (int step = 0; step < 6; step++) {
        for (int row = 0; row < ROWS; row++) {
            y[row] = 0;
            for (int at = starts[row]; at < starts[row + 1]; at++) y[row] += values[at] * x[columns[at]];
        }
        for (int row = 0; row < ROWS; row++) x[row] = y[row];
    }
    return fold(x[0], x[ROWS / 2] + x[ROWS - 1]);
}

// Dynamic programming on one row, with a value carried from the iteration before.
static uint32_t edit_distance(int n) {
    char first[TEXT], second[TEXT];
    int row[TEXT + 1], length = 3 * n;
    for (int i = 0; i < length; i++) first[i] = "ACGT"[below(4)], second[i] = "ACGT"[below(4)];
    for (int j = 0; j <= length; j++) row[j] = j;
    for (int i = 0; i < length; i++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= length; j++) {
            int best = diagonal + (first[i] != second[j - 1]);
            if (row[j] + 1 < best) best = row[j] + 1;
            if (row[j - 1] + 1 < best) best = row[j - 1] + 1;
            diagonal = row[j];
            row[j] = best;
        }
    }
    return row[length];
}

// The strides double from one stage to the next, and the loops leave early in the search.
static uint32_t butterflies(int n) {
    static int32_t wave[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) wave[i] = below(n);
    for (int half = 1; half < SAMPLES; half *= 2) {
        for (int start = 0; start < SAMPLES; start += 2 * half) {
            for (int i = start; i < start + half; i++) {
                int32_t even = wave[i], odd = wave[i + half];
                wave[i] = even + odd;
                wave[i + half] = even - odd;
            }
        }
    }
    uint32_t sum = 0;
    for (int bound = 100; bound < 2000; bound += 100) {
        int i = 1;
        while (i < SAMPLES && abs(wave[i]) < bound) i++;
        sum = fold(sum, i);
    }
    return sum;
}

static const struct {
    const char *name;
    uint32_t (*run)(int size);
} kernels[] = {
    {"matrix product", matrix_product}, {"forward substitution", forward_substitution},
    {"relaxation", relax},              {"equalisation", equalise},
    {"filter", filter},                 {"sparse product", sparse_product},
    {"edit distance", edit_distance},   {"butterflies", butterflies},
};

int main(int count, char **arguments) {
    int rounds = count > 1 ? atoi(arguments[1]) : ROUNDS;
    if (rounds < 1 || rounds > ROUNDS) rounds = ROUNDS;
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++) {
        uint32_t sum = 0;
        for (int round = 0; round < rounds; round++) sum = fold(sum, kernels[i].run(SIDE - round % 5));
        printf("%s: %08x\n", kernels[i].name, (unsigned)sum);
    }
    return 0;
}
