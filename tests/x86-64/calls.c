#define OWN ours_
#define OTHER peer_
#include "calls.h"

void peer_call_all(void);

int main(void) {
    ours_call_all();
    peer_call_all();
}
