// What optimised code should look like. After `has:` come texts that the next function's assembly holds, after
// `lacks:` those that it does not, and after `first:` the start of its first instruction.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define KEPT __attribute__((noinline))

struct point { int x, y, z, w; };
struct fields { unsigned low : 3, middle : 7; int high : 9; };
struct large { char padding[6000]; short a, b; int c; };
struct block { int words[16]; };
struct node { struct node *next; int value; };

KEPT int twice(int x) { return 2 * x; }
KEPT int total(const char *bytes, int count) { return count ? bytes[0] + bytes[count - 1] : 0; }

// has: ldm
KEPT int load_pair(const struct point *p) { return p->x ^ p->y ^ p->z ^ p->w; }
// has: ldm; stm
// lacks: memcpy
KEPT void copy_block(struct block *to, const struct block *from) { *to = *from; }
// has: strd
KEPT void store_pair(int64_t *p, int64_t value) { p[3] = value; }
// lacks: ldm; ldrd
KEPT int unaligned_pair(const char *p) { int v[2]; memcpy(v, p, sizeof v); return v[0] - v[1]; }
// lacks: ldm; ldrd
KEPT int volatile_pair(const volatile int *p) { return p[0] - p[1]; }
// has: ], #1
KEPT void copy_string(char *to, const char *from) { while ((*to++ = *from++)) {} }
// has: ]!
KEPT int *push_down(int *top, int value) { *--top = value; return top; }
// has: bfi
KEPT void set_middle(struct fields *f, unsigned value) { f->middle = value; }
// has: sbfx
KEPT int get_high(const struct fields *f) { return f->high; }
// has: uxtab; ror #8
KEPT unsigned add_byte(unsigned sum, unsigned word) { return sum + (word >> 8 & 255); }
// has: sxtah
KEPT int add_half(int sum, int word) { return sum + (short)word; }
// has: rev
KEPT unsigned swap(unsigned x) { return __builtin_bswap32(x); }
// has: rev16
KEPT unsigned swap_halves(unsigned x) { return __builtin_rotateright32(__builtin_bswap32(x), 16); }
// has: clz
KEPT int is_zero(int x) { return x == 0; }
// has: smultt
KEPT int top_product(int a, int b) { return (a >> 16) * (b >> 16); }
// has: mla
KEPT int multiply_add(int a, int b, int c) { return a * b + c; }
// has: smull
// lacks: smmul
KEPT int64_t wide_product(int a, int b) { return (int64_t)a * b; }
// has: umlal
KEPT uint64_t wide_sum(uint64_t sum, unsigned a, unsigned b) { return sum + (uint64_t)a * b; }
// has: vmls
KEPT double take_product(double sum, double a, double b) { double product = a * b; return sum - product; }
// has: __aeabi_idivmod
// lacks: __aeabi_idiv\n
KEPT int digits(int a, int b) { return a / b ^ a % b; }
// lacks: smmul; __aeabi
KEPT int distance(const int (*from)[3], const int (*to)[3]) { return to - from; }
// has: subs
// lacks: cmp
KEPT void count_down(volatile int *port, int n) { do *port = n; while (--n); }
// lacks: push; bl
KEPT int pass_on(int x) { return twice(x + 1); }
// has: r11, lr}; bx ip
KEPT int pass_through(int (*then)(int), volatile int *p) {
    int a = *p, b = *p, c = *p, d = *p, e = *p, f = *p, g = *p;
    return then((((((twice(1) ^ a) * b ^ c) * d ^ e) * f ^ g) & 255));
}
// has: memset
KEPT void clear(int *p, int n) { for (int i = 0; i < n; i++) p[i] = 0; }
// first: cmp
// has: push
KEPT int early_exit(struct node *n) { return n ? twice(n->value) * n->value : -1; }
// has: cmpne
KEPT int either(int a, int b, volatile int *port) { if (a == 3 || b == 5) return twice(*port) + *port; return 0; }
// lacks: #4096
KEPT int far_fields(const struct large *p) { return p->a * p->b + p->c; }
// lacks: sp, #80
KEPT int two_scopes(int n) {
    int sum = 0;
    { char first[400]; memset(first, 1, 400); sum += total(first, n); }
    { char second[400]; memset(second, 2, 400); sum += total(second, n); }
    return sum;
}
// has: sp, #800
KEPT int one_scope(int n) {
    char first[400], second[400];
    memset(first, 1, 400);
    memset(second, 2, 400);
    return total(first, n) + total(second, n);
}
// first: ssat r0, #16, r0, asr #3
KEPT int clamp_signed(int x) { x >>= 3; return x > 32767 ? 32767 : x < -32768 ? -32768 : x; }
// first: usat r0, #8, r0
KEPT int clamp_byte(int x) { return !(x & ~255) ? x : x < 0 ? 0 : 255; }
// has: usat
KEPT void store_clamped(uint8_t *p, int x) { if (x < 0) x = 0; if (x > 255) x = 255; *p = x; }
// lacks: sat
KEPT int clamp_odd(int x) { return x < 0 ? 0 : x > 254 ? 254 : x; }
// has: addlt
KEPT int count_if_less(int total, int a, int b) { return total + (a < b); }
// has: vldmia; vstmia
KEPT void scale(int n, double *to, const double *from) { for (int i = 0; i < n; i++) to[i] = 3 * from[i]; }
// has: smlal
KEPT int64_t dot(int n, const int16_t *a) { int64_t sum = 0; for (int i = 0; i < n; i++) sum += a[i] * a[i + 1]; return sum; }
// lacks: add r
KEPT void swap_bytes(int n, char *p) { for (; n; n--, p += 2) { char first = p[0]; p[0] = p[1]; p[1] = first; } }
// lacks: __aeabi
KEPT int64_t days_and_seconds(int64_t time) { return time / 86400 + time % 3600 + (uint64_t)time / 7; }
// lacks: sp, #
KEPT int trace_of_square(const int a[3][3]) {
    int square[3][3];
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) {
            square[i][j] = 0;
            for (int k = 0; k < 3; k++) square[i][j] += a[i][k] * a[k][j];
        }
    return square[0][0] + square[1][1] + square[2][2];
}
// has: subs
KEPT int last_set(int n, const short *a) { int i; for (i = n - 1; i >= 0; i--) if (a[i]) break; return i; }
// has: vmls
// lacks: vneg
KEPT float negated_product(float x, float y, float z) { float product = -y * z; return x + product; }
// has: vnmul
KEPT float negated_factor(float x, float y) { return -x * y; }
// lacks: vsub
KEPT int exceeds(float x, float y) { return x - y > 0; }
// has: vsqrt
// lacks: sqrtf
KEPT float length(float x, float y) { return sqrtf(x * x + y * y); }
// has: vsqrt; sqrt\n
KEPT double root(double x) { return sqrt(x); }
// lacks: vstr
KEPT void make_unit(float *vector) { vector[0] = 1, vector[1] = 0; }
int level = 3;
// lacks: add
KEPT int get_level(void) { return level; }
// has: ldrb
// lacks: and
KEPT unsigned low_byte(const unsigned *word) { return *word & 255; }
// lacks: orr
KEPT uint64_t shift_word_down(uint32_t x, int n) { return (uint64_t)x >> n; }
KEPT uint64_t shift_word_up(uint32_t x, int n) { return (uint64_t)x << n; }
// lacks: asr
KEPT int has_several(const int *first, const int *end) { return end - first > 2; }
// has: ror
KEPT int spaced_cases(int key) {
    switch (key) {
    case -0x30000: return twice(1);
    case -0x10000: return twice(2) + 1;
    case 0: return twice(3) + 2;
    case 0x10000: return twice(4) + 3;
    case 0x40000: return twice(5) + 4;
    }
    return -1;
}
struct polygon { int count, kind; struct { float x, y; } corners[4]; };
// has: , #8]
KEPT float corner_area(const struct polygon *p, int i) { return p->corners[i].x * p->corners[i].y; }

int main(void) {
    static struct large large = {.a = 3, .b = -4, .c = 100};
    struct point point = {1, 2, 4, 8};
    struct fields fields = {5, 0, -200};
    struct node node = {0, 7};
    int64_t wide[4] = {0};
    int words[4][3] = {{9, 4, 1}};
    char text[12];
    volatile int port = 0;
    store_pair(wide, -5000000000);
    copy_string(text, "0123456789");
    set_middle(&fields, 0x1c3);
    count_down(&port, 3);
    printf("%d %lld %d %d %s\n", load_pair(&point), wide[3], unaligned_pair(text + 1), volatile_pair(words[0]), text);
    printf("%d %d %d %d\n", *push_down(words[2], 6), fields.low, fields.middle, get_high(&fields));
    printf("%u %d %x %x\n", add_byte(1, 0x12345678), add_half(1, 0x1fffe), swap(0x11223344), swap_halves(0x11223344));
    printf("%d %d %d %d\n", is_zero(0), is_zero(-1), top_product(-0x30001, 0x5ffff), multiply_add(3, -4, 5));
    printf("%lld %llu\n", wide_product(-2000000000, 7), wide_sum(-1ull >> 1, 4000000000u, 9));
    printf("%g %d %d %d\n", take_product(1, 2.5, 3), digits(-47, 5), distance(words + 3, words), pass_on(port));
    printf("%d %d %d\n", early_exit(0), early_exit(&node), far_fields(&large));
    printf("%d %d %d\n", either(3, 0, &port), either(0, 5, &port), either(5, 3, &port));
    printf("%d %d\n", two_scopes(400), one_scope(400));
    printf("%d\n", pass_through(twice, &port));
    for (int x = -300000; x < 400000; x = x < -9 ? x / 9 : x < 9 ? x + 5 : x * 9) {
        store_clamped((uint8_t *)text, x);
        printf("%d %d %d %d %d, ", clamp_signed(x), clamp_byte(x), text[0] & 255, clamp_odd(x), count_if_less(5, x, 3));
    }
    double doubles[3] = {1, 2, 3};
    const int16_t halves[5] = {-32768, -32768, -32768, 32767, 0};
    scale(2 + port * 0, doubles, doubles + 1);
    swap_bytes(3 + port * 0, text + 1);
    printf("\n%g %g %lld %s\n", doubles[0], doubles[1], dot(4 + port * 0, halves), text + 1);
    printf("%lld %d %d\n", days_and_seconds(-98765432109876 + port), trace_of_square(words), last_set(5 + port * 0, halves));
    int zero = port * 0;
    float three = 3 + zero, unit[2];
    make_unit(unit);
    printf("%g %g %g %g ", negated_product(1, three, 4), negated_factor(three, 2), length(three, 4), root(three * 12));
    printf("%d %d %d %g %g\n", exceeds(three, 2), exceeds(three, 3), exceeds(INFINITY, INFINITY), unit[0], unit[1]);
    printf("%d %u %d\n", get_level(), low_byte(&(unsigned){0x1234 + zero}), has_several(words[0], words[1] + zero));
    for (int n = 0; n < 64; n += 21) printf("%llx %llx, ", shift_word_down(~zero, n), shift_word_up(~zero, n));
    for (int key = -0x40000; key <= 0x50000; key += 0x8000) printf("%d ", spaced_cases(key));
    printf("%g\n", corner_area(&(struct polygon){2, 0, {{1, 2}, {3, 4}}}, 1 + zero));
}
