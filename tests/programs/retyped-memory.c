/* Allocated memory takes the type of its last store, so stores of different types keep their order, and none passes
   an earlier load. */
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

APART void short_last(long *wide, short *narrow, int n) {
    for (int i = 1; i <= n; i++) {
        *wide = -1;
        *narrow = (short)i;
    }
}

APART float read_then_retype(float *real, int *whole) {
    float old = *real;
    *whole = 7;
    return old;
}

int main(void) {
    void *volatile cell = malloc(16);
    volatile int four = 4;
    short_last(cell, cell, four);
    printf("%d\n", *(short *)cell);
    *(float *)cell = 1.5f;
    float old = read_then_retype(cell, cell);
    printf("%g %d\n", old, *(int *)cell);
    return 0;
}
