#include <stdio.h>

struct mixed { _Bool flag; signed char byte; short half; long long wide; float single; double real; char last; };
struct __attribute__((packed)) packed { char byte; int word; short half; double real; long long wide; float single; };
struct bytes { char text[7]; };

struct mixed pass_mixed(int last);
struct packed pass_packed(int step);
// It returns a struct bytes. The hidden parameter is spelled out here, to choose what follows the buffer.
void pass_bytes(char *result);

struct mixed make_mixed(void) { return (struct mixed){1, -2, -3, -40000000000, 5.5f, 6.25, 7}; }
struct packed make_packed(void) { return (struct packed){1, -200000000, -3, 4.1, -50000000000, 6.1f}; }
struct bytes make_bytes(void) { return (struct bytes){{'a', 'b', 'c', 'd', 'e', 'f', 'g'}}; }

void show(void) {
    struct mixed m = pass_mixed(9);
    printf("%d %d %d %lld %g %g %d\n", m.flag, m.byte, m.half, m.wide, m.single, m.real, m.last);
    struct packed p = pass_packed(1);
    printf("%d %d %d %g %lld %g\n", p.byte, p.word, p.half, p.real, p.wide, p.single);
    char buffer[] = "................................";
    pass_bytes(buffer + 1);
    puts(buffer);
}
