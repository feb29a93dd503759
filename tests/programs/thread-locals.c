// Finding a thread-local may take a call, which must not come between a comparison and its reader.
#include <stdint.h>
#include <stdio.h>

_Thread_local int first = 1, second = 2;
static _Thread_local long long wide = 1LL << 40;
_Alignas(64) _Thread_local char far[9000];

__attribute__((noinline)) int *pick(int a, int b) { return a < b ? &first : &second; }

__attribute__((noinline)) int name(int *address) { return address == &first ? 10 : 20; }

__attribute__((noinline)) long long shift(int amount) { return amount < second ? -1 : wide >> amount; }

__attribute__((noinline)) int misalignment(char *address) { return (uintptr_t)address % 64; }

int main(void) {
    far[8999] = 4;
    printf("%d %d %d %d\n", *pick(1, 2), *pick(2, 1), name(&first), name(&second));
    printf("%lld %lld %d %d\n", shift(1), shift(33), far[8999], misalignment(far));
}
