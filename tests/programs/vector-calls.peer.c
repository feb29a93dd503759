#include "vector-calls.h"

const struct cases peers_cases = ALL_CASES;

void call_from_peer(const struct cases *cases) { call_all(cases); }
