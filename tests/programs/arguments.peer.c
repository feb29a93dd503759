int show(int a, long long b, float c, double d, signed char e, float f);

double weigh(int a, long long b, float c, double d, signed char e, float f) {
    show(-a, -b, -c, -d, -e, -f);
    return a + (double)b + c + d + e + f;
}
