/* Jump tables, sparse switches, computed goto, and a second return from setjmp. */
#include <setjmp.h>
#include <stdio.h>
#define KEEP __attribute__((noinline))

static jmp_buf escape;

KEEP int classify(int n) {
    switch (n) {
    case -2147483647 - 1: return 1;
    case 3: case 5: case 17: return 2;
    case 100: n *= 3; /* falls through */
    case 101: return n;
    case 102: return 7;
    case 104: return -n;
    case 105: return n >> 1;
    case 1000 ... 1010: return 9;
    case 2147483647: longjmp(escape, 4);
    default: return 0;
    }
}

KEEP unsigned interpret(const char *code) {
    static const void *const steps[] = {&&stop, &&twice, &&swap, &&add};
    unsigned a = 1, b = 10, old;
#define NEXT goto *steps[*code++ - '0']
    NEXT;
twice:
    a *= 2;
add:
    a += b;
    NEXT;
swap:
    old = a, a = b, b = old;
    NEXT;
stop:
    return a * 1000 + b;
}

int main(void) {
    unsigned sum = classify(-2147483647 - 1);
    for (int n = -5; n < 1100; n++) sum = sum * 3 + classify(n);
    const unsigned before = sum;
    if (setjmp(escape) == 0) classify(2147483647);
    printf("%u %u %u\n", before, interpret("0"), interpret("1232130"));
    return 0;
}
