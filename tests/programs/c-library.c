// The C library's corners, which the interpreter's own library has to get as glibc does.
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// These keep clang from working the calls out itself.
static const char *hide(const char *volatile text) { return text; }
static double blur(volatile double value) { return value; }

static void say(const char *format, ...) {
    va_list list;
    va_start(list, format);
    vfprintf(stdout, format, list);
    va_end(list);
}

static void formats(void) {
    static const double values[] = {0, -0.5, 2.5, 0.125, 999999.5, 1e-5, 1.96875, 1e22, 4.9e-324, -INFINITY, NAN};
    for (int i = 0; i < 11; i++) {
        double x = values[i];
        say("%.0f %.2f %+012.3e %#.0E %g %#.3g %.17G %a %.1A %.0a\n", x, x, x, x, x, x, x, x, x, x);
    }
    say("[%5d|%-5d|%05d|%+.3d|% d|%.0d|%#o|%#x|%#08X|%#.0o]\n", -4, 4, -4, 4, 4, 0, 8, 0, 255, 0);
    say("[%hhd|%hu|%lld|%llx|%zu|%*d|%.*s|%3c|%p|%%]\n", 200, -1, -1ll << 63, -1ll, sizeof(int), -3, 1, 2, "abc", 'x', NULL);
    char small[4];
    int length = snprintf(small, sizeof small, hide("%s%d"), "ab", 123);
    say("%d %s\n", length, small);
}

static void numbers(void) {
    static const char *const texts[] = {"", " -12x", "0x1F", "0x", "017", "4294967296", "-2147483649", "1e3e", "1e+",
                                        ".5", "-.", "0x1.8p1", "1e999", "-Infinity", "0.1"};
    for (int i = 0; i < 15; i++) {
        char *end, *float_end;
        errno = 0;
        long value = strtol(texts[i], &end, 0);
        double real = strtod(texts[i], &float_end);
        int error = errno;
        say("%ld %d %a %d %d %lu %a\n", value, end - texts[i], real, float_end - texts[i], error,
            strtoul(texts[i], 0, 16), strtof(texts[i], 0));
    }
    int first = rand(), exponent;
    srand(-7);
    double whole, part = modf(blur(-2.75), &whole), fraction = frexp(blur(48), &exponent);
    say("%d %d %g %g %g %d\n", first, rand(), part, whole, fraction, exponent);
    say("%a %ld %g %.6f %g\n", ldexp(blur(3), -1074), lround(blur(-2.5)), hypot(blur(3), 4), sin(blur(1)), fmod(blur(7), 4));
}

static void strings(void) {
    const char *text = hide("one, two,,three");
    char *copy = realloc(strdup(text), 40);
    for (char *word = strtok(strncat(copy, text, 2), ", "); word; word = strtok(0, ", ")) say("<%s>", word);
    say(" %s %s %s %s", strchr(text, 't'), strrchr(text, 't'), strstr(text, "o,"), strpbrk(text, "wh"));
    say(" %d %d %d %d", strspn(text, "eno"), strcspn(text, " "), !memchr(text, 'w', 6), strncmp(text, "onf", 3) < 0);
    say(" %d\n", memcmp(strncpy(copy, hide("ab"), 4), "ab\0", 4));
    free(copy);
    unsigned sum = 0;
    for (int c = EOF; c < 256; c++) {
        sum = sum * 31 + isalpha(c) + isspace(c) + ispunct(c) + isxdigit(c) + iscntrl(c) + isprint(c) + toupper(c);
    }
    say("%u\n", sum);
}

static jmp_buf escape;
static int ascending(const void *left, const void *right) { return *(const short *)left - *(const short *)right; }
static int give_up(const void *left, const void *right) { longjmp(escape, 0); }
static void farewell(void) { fputs("exit handler\n", stdout); }
__attribute__((constructor(200))) static void second(void) { puts("second"); }
__attribute__((constructor(101))) static void first(void) { puts("first"); }
__attribute__((destructor)) static void last(void) { puts("destructor"); }

int main(void) {
    static short items[] = {5, -1, 9, 3, 3, 0, 7};
    atexit(farewell);
    formats();
    numbers();
    strings();
    if (!setjmp(escape)) qsort(items, 7, sizeof *items, give_up);
    qsort(items, 7, sizeof *items, ascending);
    for (int i = 0; i < 7; i++) say("%d ", items[i]);
    say("%d\n", (short *)bsearch(&(short){7}, items, 7, sizeof *items, ascending) - items);
    exit(0);
}
