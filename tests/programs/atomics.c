// Atomic updates at each width, with the signs and carries that narrow and wide values need.
#include <stdio.h>

#define ORDER __ATOMIC_SEQ_CST

signed char byte = -3;
unsigned char high = 200;
short half = -5;
long long wide = 1LL << 32;

int main(void) {
    printf("%d ", __atomic_fetch_sub(&byte, 126, ORDER));
    signed char expected = 0;
    printf("%d ", __atomic_compare_exchange_n(&byte, &expected, -1, 0, ORDER, ORDER));
    printf("%d ", __atomic_compare_exchange_n(&byte, &expected, -1, 0, ORDER, ORDER));
    printf("%d %d\n", expected, byte);

    printf("%d ", __atomic_max_fetch(&high, 100, ORDER));
    printf("%d ", __atomic_nand_fetch(&high, 15, ORDER));
    printf("%d ", __atomic_min_fetch(&half, -7, ORDER));
    __atomic_fetch_max(&half, 3, ORDER);
    printf("%d\n", __atomic_load_n(&half, __ATOMIC_ACQUIRE));

    __atomic_fetch_sub(&wide, 1, ORDER);
    __atomic_thread_fence(ORDER);
    printf("%llx ", __atomic_exchange_n(&wide, -2, ORDER));
    __atomic_store_n(&wide, __atomic_load_n(&wide, ORDER) * 2, __ATOMIC_RELEASE);
    printf("%lld\n", wide);
}
