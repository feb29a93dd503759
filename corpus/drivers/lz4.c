// LZ4's fast compressor, and its thorough one at two levels. The tour has streams, dictionaries and limits on the
// output, each of which LZ4 compiles to code of its own. See round_trip.h.

#define LZ4_STATIC_LINKING_ONLY
#define LZ4_HC_STATIC_LINKING_ONLY
#include "lz4.h"
#include "lz4hc.h"
#include "xxhash.h"

static unsigned pack(int setting, char *to, char *from, unsigned length) {
    return setting == 0 ? LZ4_compress_default(from, to, length, ROOM)
                        : LZ4_compress_HC(from, to, length, ROOM, 5 * setting);
}

static unsigned unpack(char *to, char *from, unsigned length) {
    int written = LZ4_decompress_safe(from, to, length, ROOM);
    return written < 0 ? 0 : written;
}

static unsigned long checksum(const char *bytes, unsigned length) {
    return XXH32(bytes, length, 0) ^ (uint32_t)(XXH64(bytes, length, 0) >> 32);
}

// The level that stands for the fast compressor.
enum { FAST = 0, BLOCKS = 4 };

// How a block finds the bytes before it.
enum history { ADJACENT, SAVED, LOADED, ATTACHED, HISTORIES };

static LZ4_stream_t fast, fast_dictionary;
static LZ4_streamHC_t thorough, thorough_dictionary;
static char window[TOUR_BYTES], saved[65536];

static void check_block(const char *step, int length, unsigned size) {
    check(step, length, LZ4_decompress_safe(packed, unpacked, length, size), 0, size);
}

// An output that is certain to fit takes another path than one that may not.
static void fast_blocks(int size, int room) {
    check_block("accelerated", LZ4_compress_fast(input, packed, size, room, 3), size);
    LZ4_initStream(&fast, sizeof fast);
    for (int round = 0; round < 2; round++) {
        check_block("reused", LZ4_compress_fast_extState_fastReset(&fast, input, packed, size, room, 1), size);
    }
}

static void single_block(int size) {
    fast_blocks(size, ROOM);
    fast_blocks(size, size + size / 255 + 15);
    printf("no room: %d\n", LZ4_compress_default(input, packed, size, size / 8));
    int taken = size, length = LZ4_compress_destSize(input, packed, &taken, size / 4 + 20);
    check_block("filled", length, taken);
    check("trusted", length, LZ4_decompress_fast(packed, unpacked, taken) == length ? taken : -1, 0, taken);
    check("in part", length, LZ4_decompress_safe_partial(packed, unpacked, length, taken / 2, ROOM), 0, taken / 2);
}

static void thorough_block(int size, int level) {
    check_block("thorough", LZ4_compress_HC(input, packed, size, size + size / 255 + 15, level), size);
    printf("no room: %d\n", LZ4_compress_HC(input, packed, size, size / 8, level));
    int taken = size, length = LZ4_compress_HC_destSize(&thorough, input, packed, &taken, size / 4 + 20, level);
    check_block("filled thoroughly", length, taken);
}

static void recall_fast(enum history history, int offset) {
    if (history == SAVED) LZ4_saveDict(&fast, saved, sizeof saved);
    if (history == LOADED) LZ4_loadDictSlow(&fast, input, offset);
    if (history == ATTACHED) {
        LZ4_loadDict(&fast_dictionary, input, offset);
        LZ4_resetStream_fast(&fast);
        LZ4_attach_dictionary(&fast, &fast_dictionary);
    }
}

static void recall_thorough(enum history history, int offset, int level) {
    if (history == SAVED) LZ4_saveDictHC(&thorough, saved, sizeof saved);
    if (history == LOADED) LZ4_loadDictHC(&thorough, input, offset);
    if (history == ATTACHED) {
        LZ4_initStreamHC(&thorough_dictionary, sizeof thorough_dictionary);
        LZ4_setCompressionLevel(&thorough_dictionary, level);
        LZ4_loadDictHC(&thorough_dictionary, input, offset);
        LZ4_resetStreamHC_fast(&thorough, level);
        LZ4_attach_HC_dictionary(&thorough, &thorough_dictionary);
    }
}

// Unpacks a block with its history elsewhere, and then with that just before it.
static void check_with_history(int length, int offset, int size) {
    int part = size / 2;
    LZ4_streamDecode_t decoder;
    LZ4_setStreamDecode(&decoder, input, offset);
    check("continued", length, LZ4_decompress_safe_continue(&decoder, packed, unpacked, length, size), offset, size);
    memcpy(window, input, offset);
    char *const places[] = {unpacked, window + offset};
    for (int i = 0; i < 2; i++) {
        int whole = LZ4_decompress_safe_usingDict(packed, places[i], length, size, window, offset);
        int read = LZ4_decompress_fast_usingDict(packed, places[i], size, window, offset);
        int partly = LZ4_decompress_safe_partial_usingDict(packed, places[i], length, part, size, window, offset);
        memmove(unpacked, places[i], size);
        check("with history", length, read == length && partly == part ? whole : -1, offset, size);
    }
}

// Each block is half of what is left, so that both large and small ones have a history.
static void stream(int total, int level, enum history history) {
    LZ4_initStream(&fast, sizeof fast);
    LZ4_initStreamHC(&thorough, sizeof thorough);
    LZ4_resetStreamHC_fast(&thorough, level);
    LZ4_favorDecompressionSpeed(&thorough, history == LOADED);
    int offset = 0;
    for (int block = 0; block < BLOCKS; block++) {
        int size = block == 0 && history == ADJACENT ? total - total / 8 : (total - offset) / 2;
        if (offset > 0 && level == FAST) recall_fast(history, offset);
        if (offset > 0 && level != FAST) recall_thorough(history, offset, level);
        int length = level == FAST ? LZ4_compress_fast_continue(&fast, input + offset, packed, size, ROOM, 1)
                                   : LZ4_compress_HC_continue(&thorough, input + offset, packed, size, ROOM);
        check_with_history(length, offset, size);
        offset += size;
    }
}

static void hash_in_pieces(unsigned size) {
    XXH32_state_t *narrow = XXH32_createState();
    XXH64_state_t *wide = XXH64_createState();
    XXH32_reset(narrow, 7);
    XXH64_reset(wide, 7);
    unsigned long sum = 0;
    for (unsigned offset = 0, piece = 0; offset + piece <= least(size, 3000); offset += piece++) {
        XXH32_update(narrow, input + offset, piece);
        XXH64_update(wide, input + offset, piece);
        sum ^= XXH32_digest(narrow) ^ (uint32_t)XXH64_digest(wide) ^ checksum(input + offset, piece);
    }
    printf("hashed in pieces: %08lx\n", sum);
    XXH32_freeState(narrow);
    XXH64_freeState(wide);
}

static void tour(unsigned size) {
    static const int levels[] = {2, 4, 9, 12};
    single_block(size);
    single_block(size / 16 + 1);
    for (enum history history = ADJACENT; history < HISTORIES; history++) stream(size, FAST, history);
    for (int i = 0; i < 4; i++) {
        thorough_block(size / 16 + 1, levels[i]);
        for (enum history history = ADJACENT; history < HISTORIES; history++) stream(size / 8, levels[i], history);
    }
    hash_in_pieces(size);
    unpack_damaged(pack(0, packed, input, least(size, 600)), 100);
}
