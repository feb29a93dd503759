// Small structs, closures and comparison functions through inlined calls, and copies of each size that has its own code.
extern "C" int printf(const char *, ...);

#define KEPT __attribute__((noinline))

template <int N> struct Words { int at[N]; };

template <int N> KEPT void copy(Words<N> *to, const Words<N> *from) { *to = *from; }
template <int N> KEPT void fill(Words<N> *to) { __builtin_memset(to, 0x5a, sizeof *to); }

// The words on either side must stay as they are.
template <int N> unsigned moved() {
    struct { int before; Words<N> words; int after; } to = {1, {}, 2}, from = {3, {}, 4};
    for (int i = 0; i < N; i++) from.words.at[i] = 7 * i + N;
    copy(&to.words, &from.words);
    copy(&to.words, &to.words);
    fill(&from.words);
    unsigned hash = to.before + 10 * to.after + 100 * from.before + 1000 * from.after;
    for (int i = 0; i < N; i++) hash = 31 * hash + to.words.at[i] + (from.words.at[i] >> i);
    return hash;
}

struct Vector { float x, y; };
inline Vector operator+(Vector a, Vector b) { return {a.x + b.x, a.y + b.y}; }
KEPT Vector sum(Vector a, Vector b, Vector c) { return a + b + c; }

template <class T> const T &least(const T &a, const T &b) { return b < a ? b : a; }
KEPT int clamped(int x, const int *limit) { return least(least(x, *limit), 9); }

struct Iterator {
    int *place;
    Iterator operator+(int steps) const { return {place + steps}; }
};

struct Order { bool (*before)(int, int); };

template <class Compare> void insert_last(Iterator first, Iterator last, Compare compare) {
    for (; last.place != first.place && compare.before(*last.place, last.place[-1]); last = last + -1) {
        const int lower = *last.place;
        *last.place = last.place[-1];
        last.place[-1] = lower;
    }
}

template <class Compare> void sort(Iterator first, int count, Compare compare) {
    if (count < 2) return;
    sort(first, count - 1, compare);
    insert_last(first, first + (count - 1), compare);
}

static bool rising(int a, int b) { return a < b; }
static bool falling(int a, int b) { return a > b; }

KEPT int prime(int index) {
    const int primes[] = {2, 3, 5, 7, 11, 13};
    return primes[index];
}

int main() {
    printf("%x %x %x %x %x\n", moved<3>(), moved<4>(), moved<5>(), moved<7>(), moved<8>());
    printf("%x %x %x %x\n", moved<9>(), moved<13>(), moved<16>(), moved<17>());
    const Vector total = sum({1, 2}, {3, 4}, {5, 6});
    const int limit = 12;
    printf("%g %g %d %d\n", total.x, total.y, clamped(4, &limit), clamped(40, &limit));
    int numbers[] = {prime(3), prime(0), prime(5), prime(1)};
    sort(Iterator{numbers}, 4, Order{rising});
    printf("%d %d %d %d\n", numbers[0], numbers[1], numbers[2], numbers[3]);
    sort(Iterator{numbers}, 4, Order{falling});
    printf("%d %d %d %d\n", numbers[0], numbers[1], numbers[2], numbers[3]);
}
