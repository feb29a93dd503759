/* Finds the number below 10,000 that takes the most Collatz steps to reach 1. */

int printf(const char *format, ...);

static int is_odd(unsigned n) {
    return (n & 1) == 1;
}

unsigned steps(unsigned start) {
    unsigned count = 0;
    for (unsigned n = start; n != 1; count++) {
        if (is_odd(n))
            n = 3 * n + 1;
        else
            n = n / 2;
    }
    return count;
}

int main(void) {
    unsigned best = 1, most = 0;
    for (unsigned start = 1; start < 10000; start++) {
        unsigned taken = steps(start);
        if (taken > most) {
            best = start;
            most = taken;
        }
    }
    printf("%u takes %u steps\n", best, most);
    return 0;
}
