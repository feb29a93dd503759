// Variadic arguments of every class, in registers and on the stack, taken by clang's own code and by the library.
#include <stdarg.h>
#include <stdio.h>

struct ints { long first, second; };
struct floats { float x, y, z; };
struct mixed { double weight; int count; };
struct large { long words[5]; };
struct aligned { _Alignas(16) long word; };
typedef int vector __attribute__((vector_size(16)));

static void take(const char *kinds, va_list *list) {
    for (; *kinds; kinds++) {
        switch (*kinds) {
        case 'i': printf("%d ", va_arg(*list, int)); break;
        case 'q': printf("%lld ", va_arg(*list, long long)); break;
        case 'd': printf("%g ", va_arg(*list, double)); break;
        case 'L': printf("%Lg ", va_arg(*list, long double)); break;
        case 'I': { struct ints it = va_arg(*list, struct ints); printf("%ld,%ld ", it.first, it.second); break; }
        case 'F': { struct floats it = va_arg(*list, struct floats); printf("%g,%g,%g ", it.x, it.y, it.z); break; }
        case 'M': { struct mixed it = va_arg(*list, struct mixed); printf("%g,%d ", it.weight, it.count); break; }
        case 'B': printf("%ld ", va_arg(*list, struct large).words[4]); break;
        case 'A': printf("%ld ", va_arg(*list, struct aligned).word); break;
        case 'V': printf("%d ", va_arg(*list, vector)[3]); break;
#ifdef __SIZEOF_INT128__
        case 'W': printf("%d ", (int)(va_arg(*list, __int128) >> 100)); break;
#endif
        }
    }
    puts("");
}

static void show(const char *kinds, ...) {
    va_list list, copy;
    va_start(list, kinds);
    va_copy(copy, list);
    take(kinds, &list);
    take(kinds, &copy);
    va_end(copy);
    va_end(list);
}

// Its result's address and its named arguments use up registers of both kinds.
static struct large after_named(double a, struct floats b, long c, struct ints d, long double e, const char *kinds, ...) {
    va_list list;
    va_start(list, kinds);
    take(kinds, &list);
    va_end(list);
    return (struct large){{0}};
}

// The library goes on from where the program has got to.
static void skip_two(const char *format, ...) {
    va_list list;
    va_start(list, format);
    take("id", &list);
    vprintf(format, list);
    va_end(list);
}

int main(void) {
    struct ints ints = {1, -2};
    struct floats floats = {1.5f, 2.5f, 3.5f};
    struct mixed mixed = {0.25, 7};
    struct large large = {{1, 2, 3, 4, 5}};
    struct aligned aligned = {16};
    show("iqiqiqiqiq", 1, 2ll << 40, 3, 4ll, 5, 6ll, 7, 8ll, 9, -10ll);
    show("ddddddddddid", 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11, 12.);
    show("iLdLiL", 1, 2.5L, 3., 4.5L, 5, 6.5L);
    show("IIIIiIi", ints, ints, ints, ints, 1, ints, 2);
    show("FFFFFdMdM", floats, floats, floats, floats, floats, 1., mixed, 2., mixed);
    show("BiAiAMViVAA", large, 1, aligned, 2, aligned, mixed, (vector){1, 2, 3, 4}, 3, (vector){5, 6, 7, 8}, aligned, aligned);
#ifdef __SIZEOF_INT128__
    __int128 wide = (__int128)9 << 100;
    show("WiWWiWi", wide, 1, wide, wide, 2, wide, 3);
#endif
    after_named(1, floats, 2, ints, 3, "IdFiiFdi", ints, 1., floats, 2, 3, floats, 4., 5);
    skip_two("%d %Lg %s %g %zu %ld %lld %d %d %g\n", 1, 2., 3, 4.5L, "five", 6., sizeof(long), -8l, 9ll, 10, 11, 12.);
    return 0;
}
