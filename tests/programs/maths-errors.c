// The maths library reports errors in errno, and leaves it alone otherwise.
#include <errno.h>
#include <math.h>
#include <stdio.h>

volatile double zero = 0, one = 1, large = 1e4, result;

#define SHOW(call) (errno = 0, result = call, printf("%s: %s\n", #call, errno == EDOM ? "EDOM" : errno ? "ERANGE" : "none"))

int main(void) {
    SHOW(sqrt(one));
    SHOW(sqrt(-one));
    SHOW(sqrt(zero / zero));
    SHOW(log(one));
    SHOW(log(zero));
    SHOW(acos(large));
    SHOW(fmod(one, zero));
    SHOW(exp(large));
    SHOW(expf(-large));
    SHOW(exp(-one / zero));
    SHOW(pow(zero, one));
    SHOW(pow(large, -large));
    SHOW(ldexp(one, 5000));
}
