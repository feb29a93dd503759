/* Vectors and aggregates of vectors pass by value between Firth's code and gcc's, in both directions.
   Not for LLVM: without NEON, clang 19's own build passes them otherwise than gcc does. */
#include "vector-calls.h"

extern const struct cases peers_cases;
void call_from_peer(const struct cases *cases);

int main(void) {
    static const struct cases own = ALL_CASES;
    call_all(&peers_cases);
    call_from_peer(&own);
    return 0;
}
