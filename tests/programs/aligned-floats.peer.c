#include <stdio.h>

struct lanes {
    _Alignas(16) float at[4];
};

void show(struct lanes a, struct lanes b, struct lanes c, struct lanes d, float gap, struct lanes last);

void relay(struct lanes a, struct lanes b, struct lanes c, struct lanes d, float gap, struct lanes last) {
    printf("%g %g %g\n", gap, last.at[0], last.at[3]);
    show(last, b, c, d, -gap, a);
}
