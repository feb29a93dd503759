// The C++ runtime's functions whose names or layouts depend on the width of `size_t`.
#include <cstdint>
#include <cstdio>
#include <new>

struct alignas(64) Line { char bytes[64]; };
struct Root { virtual ~Root() {} int root = 1; };
struct Left : virtual Root { int left = 2; };
struct Right : virtual Root { int right = 3; };
struct Both : Left, Right { int both = 4; };

static int counted() {
    static int calls = std::puts("initialised") * 0;
    return ++calls;
}

int main() {
    Line *volatile lines = new Line[3];
    int *volatile number = new (std::nothrow) int(5);
    std::printf("%d %d\n", reinterpret_cast<std::uintptr_t>(lines) % 64 == 0, *number);
    delete[] lines;
    delete number;

    Root *volatile root = new Both;
    std::printf("%d %d\n", dynamic_cast<Right *>(root)->right, dynamic_cast<Both *>(root)->both);
    try {
        throw dynamic_cast<Both *>(root);
    } catch (Right *right) {
        std::printf("%d %d\n", right->right, right->root);
    }
    delete root;
    try {
        throw Both();
    } catch (Root &caught) {
        std::printf("%d\n", caught.root);
    }
    try {
        volatile std::size_t huge = SIZE_MAX - 4096;
        void *volatile never = ::operator new(huge);
    } catch (std::bad_alloc &) {
        std::puts("no room");
    }
    counted();
    std::printf("%d\n", counted());
}
