int six(void) { return 6; }

long long six_and_seven(void) { return 7LL << 32 | 6; }

int echo(int word) { return word; }
