// An aggregate of floats keeps its members' alignment, up to 8 bytes, when it overflows to the stack.
// Not for LLVM: clang 19's own build puts it elsewhere than gcc does.
#include <stdio.h>

struct lanes {
    _Alignas(16) float at[4];
};

void relay(struct lanes a, struct lanes b, struct lanes c, struct lanes d, float gap, struct lanes last);

void show(struct lanes a, struct lanes b, struct lanes c, struct lanes d, float gap, struct lanes last) {
    printf("%g %g %g %g\n", a.at[0] + b.at[1] + c.at[2] + d.at[3], gap, last.at[0], last.at[3]);
}

int main(void) {
    struct lanes low = {{1, 2, 3, 4}}, high = {{5, 6, 7, 8}};
    relay(low, low, low, low, 0.5f, high);
}
