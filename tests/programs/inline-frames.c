/* Not for the interpreter: it compares addresses of frames.
   Always-inline functions that use the stack or ask about their frame. None has a definition to call. */
#include <stdio.h>
#include <string.h>

#define FORCED inline __attribute__((always_inline))
#define APART __attribute__((noinline))

APART void touch(char *bytes, int size) { memset(bytes, 1, size); }

/* Ten thousand of these would overflow the stack, unless each is given back. */
FORCED int scratch(int size) {
    char *bytes = __builtin_alloca(size);
    touch(bytes, size);
    return bytes[size - 1];
}

FORCED void *return_address(void) { return __builtin_return_address(0); }
FORCED void *frame_address(void) { return __builtin_frame_address(0); }
FORCED int first(int value, ...) { return value; }

APART int asks(void) {
    return (return_address() == __builtin_return_address(0)) + 2 * (frame_address() == __builtin_frame_address(0));
}

/* The cycle goes through a function that is not inlined, so it ends. */
APART int down(int n);
FORCED int step(int n) { return n ? 1 + down(n - 1) : 0; }
APART int down(int n) { return step(n); }

volatile int size = 4096;

int main(void) {
    int sum = 0;
    for (int i = 0; i < 10000; i++) sum += scratch(size);
    printf("%d %d %d %d\n", sum, asks(), first(7, 8, 9.0), down(5));
    return 0;
}
