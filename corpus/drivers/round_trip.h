// What the compressors' drivers share. It is put in front of each, which defines the four functions below.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INPUT_BYTES = 300000, ROOM = 2 * INPUT_BYTES, SETTINGS = 3, TOUR_BYTES = 80000 };

// These two return the number of bytes written, or 0 on failure.
static unsigned pack(int setting, char *to, char *from, unsigned length);
static unsigned unpack(char *to, char *from, unsigned length);
static unsigned long checksum(const char *bytes, unsigned length);
// Goes through the rest of the library's interface, with so many bytes of the input.
static void tour(unsigned size);

static char input[INPUT_BYTES + 64], packed[ROOM], unpacked[ROOM];

static uint32_t below(uint32_t bound) {
    static uint32_t state = 2463534242u;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state % bound;
}

// Words, records, runs and noise: something for each strategy of a compressor.
static void make_input(unsigned size) {
    static const char *const words[] = {"the ", "tide ", "turns ", "where ", "river ", "meets ", "sea, ", "and\n"};
    for (char *end = input; end < input + size;) {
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

static unsigned least(unsigned a, unsigned b) { return a < b ? a : b; }

// Reports a step of the tour, which must have unpacked so many bytes of the input from this offset on.
static void check(const char *step, int packed_length, int length, unsigned offset, unsigned expected) {
    if (length != (int)expected || memcmp(input + offset, unpacked, expected) != 0) {
        fprintf(stderr, "%s did not give the input back\n", step);
        exit(1);
    }
    printf("%s: %d bytes, checksum %08lx\n", step, packed_length, checksum(packed, packed_length));
    memset(unpacked, 0, expected);
}

// Unpacks a short stream again and again, each time with one of its bits flipped, for the decoder's checks.
static void unpack_damaged(unsigned length, unsigned rounds) {
    unsigned refused = 0;
    for (unsigned round = 0; round < rounds; round++) {
        unsigned position = below(round % 2 ? length : least(length, 48)), bit = 1u << below(8);
        packed[position] ^= bit;
        refused += unpack(unpacked, packed, length) == 0;
        packed[position] ^= bit;
    }
    printf("damaged: %u of %u refused\n", refused, rounds);
}

// An argument asks for a shorter input.
int main(int count, char **arguments) {
    unsigned size = count > 1 ? strtoul(arguments[1], NULL, 10) : INPUT_BYTES;
    if (size == 0 || size > INPUT_BYTES) size = INPUT_BYTES;
    make_input(size);
    for (int setting = 0; setting < SETTINGS; setting++) {
        unsigned length = pack(setting, packed, input, size);
        memset(unpacked, 0, ROOM);
        if (unpack(unpacked, packed, length) != size || memcmp(input, unpacked, size) != 0) {
            fprintf(stderr, "setting %d did not give the input back\n", setting);
            return 1;
        }
        printf("setting %d: %u bytes, checksum %08lx\n", setting, length, checksum(packed, length));
        printf("cut short: %u bytes\n", unpack(unpacked, packed, length / 2));
    }
    tour(least(size, TOUR_BYTES));
    return 0;
}
