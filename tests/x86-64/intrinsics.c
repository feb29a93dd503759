// What portable libraries use of the processor: `cpuid`, the clock, and SSE. None of it needs an assembler.
#include <cpuid.h>
#include <immintrin.h>
#include <stdio.h>
#include <string.h>

static void show(__m128i vector) {
    unsigned long long halves[2];
    memcpy(halves, &vector, sizeof halves);
    printf("%016llx %016llx\n", halves[0], halves[1]);
}

__attribute__((target("sse4.1"), noinline)) static double rounded_up(double x) {
    return _mm_cvtsd_f64(_mm_round_sd(_mm_setzero_pd(), _mm_set_sd(x), _MM_FROUND_CEIL));
}

__attribute__((noinline)) static int signs(__m128i vector) { return _mm_movemask_epi8(vector); }

int main(void) {
    unsigned a, b, c, d, low, high;
    __cpuid(1, a, b, c, d);
    __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
    _mm_pause();
    printf("SSE2 %d, clock %d\n", (d & bit_SSE2) != 0, (low | high) != 0);

    volatile int seed = 0x7f80c3d1, amount = 3;
    __m128i x = _mm_set_epi32(seed, ~seed, seed >> 3, -7), y = _mm_set_epi32(9, seed, -seed, seed >> 9);
    show(_mm_madd_epi16(x, y));
    show(_mm_packus_epi16(x, y));
    show(_mm_sad_epu8(x, _mm_avg_epu8(x, y)));
    show(_mm_srai_epi16(_mm_slli_epi32(x, amount), 2));
    __m128 floats = _mm_cvtepi32_ps(y);
    show(_mm_cvtps_epi32(_mm_min_ps(floats, _mm_set1_ps(100.5f))));
    show(_mm_castps_si128(_mm_cmplt_ss(floats, _mm_set1_ps(1e9f))));
    printf("%x %lld\n", signs(x), (long long)_mm_cvtsd_si64(_mm_set_sd(seed * 1000.5)));
    printf("%g\n", c & bit_SSE4_1 ? rounded_up(amount + 0.25) : 4);
}
