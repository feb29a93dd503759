// Packs and unpacks a file at each setting. The corpus's driver comes before this, with its `main` renamed.

#undef main

int main(int count, char **arguments) {
    FILE *file = count > 1 ? fopen(arguments[1], "rb") : NULL;
    if (!file) return 1;
    unsigned size = fread(input, 1, INPUT_BYTES, file);
    for (int setting = 0; setting < SETTINGS; setting++) {
        if (unpack(unpacked, packed, pack(setting, packed, input, size)) != size) return 1;
    }
    return 0;
}
