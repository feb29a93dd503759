// These always-inline members have no definition anywhere, so each call must be inlined, whatever catches around it.
#include <cstdio>

#define FORCED [[gnu::always_inline]] static

struct Guard {
    const char *name;
    ~Guard() { printf("~%s ", name); }
};

[[gnu::noinline]] int fail(int how) {
    if (how == 1) throw 10;
    if (how == 2) throw 2.5;
    if (how == 3) throw 'c';
    return how;
}

// Its destructor catches an exception of its own while another is on its way out.
struct Noisy {
    [[gnu::always_inline]] ~Noisy() {
        try { fail(3); } catch (char) { printf("noise "); }
    }
};

struct Record { int fields[24]; };

template <class T> struct Forced {
    FORCED T plain(T how) { return fail(how) + 1; }
    FORCED T guarded(T how) { Guard guard{"inner"}; return fail(how) + fail(0); }
    FORCED T catching(T how) {
        try { return fail(how); } catch (double) { return -2; }
    }
    FORCED T noisy(T how) { Noisy noisy; return fail(how); }
    FORCED T nested(T how) {
        Guard guard{"middle"};
        try { return guarded(how); } catch (char) { return -3; }
    }
    FORCED T rethrowing(T how) {
        try { return fail(how); } catch (...) { printf("again "); throw; }
    }
    FORCED T harmless(T how) { return 3 * how; }
    FORCED T spoiling(Record record, T how) {
        record.fields[23] += 100;
        return fail(how) + record.fields[23];
    }
};
extern template struct Forced<int>;

#define TRY(name, call)                                                                          \
    [[gnu::noinline]] int name##_caught(int how) {                                               \
        try { return call; } catch (int thrown) { return -thrown; }                              \
    }                                                                                            \
    [[gnu::noinline]] int name##_cleaned(int how) {                                              \
        Guard guard{"outer"};                                                                    \
        return call;                                                                             \
    }

Record record;
TRY(plain, Forced<int>::plain(how))
TRY(guarded, Forced<int>::guarded(how))
TRY(catching, Forced<int>::catching(how))
TRY(noisy, Forced<int>::noisy(how))
TRY(nested, Forced<int>::nested(how))
TRY(rethrowing, Forced<int>::rethrowing(how))
TRY(harmless, Forced<int>::harmless(how))
TRY(spoiling, Forced<int>::spoiling(record, how))

// It has no personality routine until it gets the callee's.
[[gnu::noinline]] int bare(int how) { return Forced<int>::catching(how); }

void show(const char *name, int (*function)(int)) {
    printf("%s: ", name);
    for (int how = 0; how < 4; how++) {
        try { printf("%d; ", function(how)); } catch (int) { printf("int; "); } catch (...) { printf("other; "); }
    }
    puts("");
}

#define SHOW(name) show(#name " caught", name##_caught), show(#name " cleaned", name##_cleaned)

int main() {
    SHOW(plain), SHOW(guarded), SHOW(catching), SHOW(noisy);
    SHOW(nested), SHOW(rethrowing), SHOW(harmless), SHOW(spoiling);
    show("bare", bare);
    printf("%d\n", record.fields[23]);
}
