// What a handler receives when it catches a base or a pointer, and when the thrown object is destroyed.
#include <cstdio>

struct Root { int root = 1; virtual ~Root() { std::printf("~ "); } };
struct Left : virtual Root { int left = 2; };
struct Right : virtual Root { int right = 3; };
struct Hidden { int hidden = 4; };
struct Both : Left, Right, private Hidden {};

template <class Wanted, class Thrower, class Reader> void attempt(Thrower thrower, Reader reader) {
    try {
        try {
            thrower();
        } catch (Wanted caught) {
            std::printf("%d ", reader(caught));
            throw;
        }
    } catch (...) {
        std::printf("outer ");
    }
    std::printf("\n");
}

int main() {
    static Both both;
    auto object = [] { throw Both(); };
    auto pointer = [] { throw &both; };
    attempt<Right &>(object, [](Right &caught) { return caught.right; });
    attempt<Root &>(object, [](Root &caught) { return dynamic_cast<Right &>(caught).right + caught.root; });
    attempt<Hidden &>(object, [](Hidden &caught) { return caught.hidden; });
    attempt<const Right *>(pointer, [](const Right *caught) { return caught->right; });
    attempt<void *>(pointer, [](void *caught) { return caught == &both; });
    attempt<const char *>([] { throw "A"; }, [](const char *caught) { return *caught; });
    attempt<long>([] { throw 5; }, [](long) { return 0; });
}
