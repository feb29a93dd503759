// The place for a call's arguments moves down with each dynamic allocation.
#include <stdio.h>

struct table {
    int cells[40];
};

__attribute__((noinline)) int total(struct table table) {
    int sum = 0;
    for (int i = 0; i < 40; i++) sum += table.cells[i];
    return sum;
}

__attribute__((noinline)) int repeat(struct table *table, int count) {
    int sum = 0;
    for (int i = 0; i < count; i++) {
        volatile char *scratch = __builtin_alloca(count * 100);
        scratch[0] = 1;
        table->cells[30] = i * 7;
        sum += total(*table);
        sum += scratch[0];
    }
    return sum;
}

int main(void) {
    struct table table;
    for (int i = 0; i < 40; i++) table.cells[i] = i;
    printf("%d\n", repeat(&table, 5));
}
