// What the compressors' drivers share. It is put in front of each, which defines the three functions below.

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { INPUT_BYTES = 300000, ROOM = 2 * INPUT_BYTES, SETTINGS = 3 };

// These two return the number of bytes written, or 0 on failure.
static unsigned pack(int setting, char *to, char *from, unsigned length);
static unsigned unpack(char *to, char *from, unsigned length);
static unsigned long checksum(const char *bytes, unsigned length);

static char input[INPUT_BYTES + 64], packed[ROOM], unpacked[ROOM];

static uint32_t below(uint32_t bound) {
    static uint32_t state = 2463534242u;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state % bound;
}

// Words, records, runs and noise: something for each strategy of a compressor.
static void make_input(void) {
    static const char *const words[] = {"the ", "tide ", "turns ", "where ", "river ", "meets ", "sea, ", "and\n"};
    for (char *end = input; end < input + INPUT_BYTES;) {
        uint32_t kind = below(100), length = below(40);
        if (kind < 85) {
            end += strlen(strcpy(end, words[below(1 + length % 8)]));
        } else if (kind < 95) {
            end += sprintf(end, "id=%05u;", (unsigned)below(3000));
        } else {
            while (length--) *end++ = kind < 98 ? '-' : (char)below(256);
        }
    }
}

int main(void) {
    make_input();
    for (int setting = 0; setting < SETTINGS; setting++) {
        unsigned length = pack(setting, packed, input, INPUT_BYTES);
        memset(unpacked, 0, ROOM);
        if (unpack(unpacked, packed, length) != INPUT_BYTES || memcmp(input, unpacked, INPUT_BYTES) != 0) {
            fprintf(stderr, "setting %d did not give the input back\n", setting);
            return 1;
        }
        printf("setting %d: %u bytes, checksum %08lx\n", setting, length, checksum(packed, length));
        printf("cut short: %u bytes\n", unpack(unpacked, packed, length / 2));
    }
    return 0;
}
