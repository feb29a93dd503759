#define OWN peer_
#define OTHER ours_
#include "calls.h"
