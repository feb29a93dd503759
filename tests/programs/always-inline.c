/* C's `inline` leaves no copy to call, so these functions must be inlined at every level. */
#include <stdio.h>
#define ALWAYS inline __attribute__((always_inline))

ALWAYS int clamp(int x, int limit) {
    if (x > limit) return limit;
    return x < 0 ? 0 : x;
}

ALWAYS int sum_clamped(int count) {
    int cells[2] = {0, 0};
    for (int i = -1; i < count; i++) cells[i & 1] += clamp(i, 3);
    return cells[0] * 100 + cells[1];
}

int main(void) {
    printf("%d %d\n", sum_clamped(6), sum_clamped(2));
    return 0;
}
