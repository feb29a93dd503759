// A little work for many passes: switches, tails, loops, copies, and calls of several sizes.

#include <stdio.h>
#include <string.h>

struct parcel { int weights[12]; short tag; };

static int total;

static void note(int value) { total = (total * 3 + value) % 10007; }

static int price(int kind) {
    switch (kind) {
    case 1: return 12;
    case 2: return 7;
    case 4: return 31;
    case 5: return 2;
    default: return 0;
    }
}

static void dispatch(int kind) {
    switch (kind) {
    case 2: note(1);
    case 3: note(kind); break;
    case 4: note(-4); break;
    case 5: note(9); note(2); break;
    case 40: case 42: case 47: case 51: case 55: note(11); break;
    case 1000: case 1001: note(13); break;
    }
}

static int clamp(int value) {
    int code = value < 0 ? -1 : value;
    note(code);
    if (value == 3 || value == 9 || value == 14 || value == 20) note(5);
    return code == -1 ? 0 : code;
}

static int mix(int *cells, int count, int scale, int flag) {
    int sum = 0;
    for (int i = 0; i < count; i++) {
        cells[i] += scale * count + i;
        if (flag) sum += cells[i + 1]; else sum ^= (signed char)cells[i];
    }
    return sum;
}

static unsigned divisor(unsigned a, unsigned b) { return b ? divisor(b, a % b) : a; }

int main(int count, char **arguments) {
    struct parcel first = {{0}, 3}, second;
    for (int i = 0; i < 12; i++) first.weights[i] = price(i) + clamp(i - count - 2);
    second = first;
    for (int kind = 0; kind < 57; kind++) dispatch(kind);
    dispatch(1000 + count);
    for (int round = 0; round < 3; round++) note(mix(second.weights, 8 + count + round, count + 4, round & 1));
    printf("%d %d %u %d\n", total, second.weights[5], divisor(84, 35 * count), (int)strlen(arguments[0]));
    return 0;
}
