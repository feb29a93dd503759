// Exceptions through Firth's frames and the C++ library's: types, clean-ups, rethrowing, and values that live
// across the edge in core and VFP registers.
#include <cstdio>
#include <stdexcept>
#include <vector>
#define KEEP __attribute__((noinline))

struct Noisy {
    int id;
    ~Noisy() { std::printf("~%d ", id); }
};
struct Base { int code; };
struct Derived : Base {};

KEEP double risky(int kind) {
    Noisy guard{kind};
    if (kind == 1) throw 7;
    if (kind == 2) throw Derived{{20}};
    if (kind == 3) return std::vector<int>(2).at(5);
    if (kind == 4) throw "text";
    return 0.5;
}

KEEP double relay(int kind, double scale) {
    Noisy outer{100 + kind};
    try {
        return risky(kind) * scale;
    } catch (const Base &base) {
        std::printf("base %d ", base.code);
        throw;
    }
}

int main() {
    double real = 1.25;
    long long wide = 1ll << 40;
    for (int kind = 0; kind < 5; kind++, real *= 2, wide += 3) {
        try {
            std::printf("got %.2f ", relay(kind, real));
        } catch (int number) {
            std::printf("int %d ", number);
        } catch (Derived derived) {
            std::printf("derived %d ", derived.code);
        } catch (const std::out_of_range &) {
            std::printf("range ");
        } catch (...) {
            std::printf("other ");
        }
        std::printf("%.2f %lld\n", real, wide);
    }
}
