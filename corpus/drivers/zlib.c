// zlib at a fast, the usual and the best level. The tour has every strategy and wrapper, small buffers,
// dictionaries, and the decoder with callbacks. See round_trip.h.

#include "zlib.h"

static unsigned pack(int setting, char *to, char *from, unsigned length) {
    static const int levels[SETTINGS] = {1, 6, 9};
    uLongf written = ROOM;
    return compress2((Bytef *)to, &written, (Bytef *)from, length, levels[setting]) == Z_OK ? written : 0;
}

static unsigned unpack(char *to, char *from, unsigned length) {
    uLongf written = ROOM;
    return uncompress((Bytef *)to, &written, (Bytef *)from, length) == Z_OK ? written : 0;
}

static unsigned long checksum(const char *bytes, unsigned length) {
    return crc32(0, (const Bytef *)bytes, length);
}

// The window bits that ask for each wrapper.
enum { RAW = -15, ZLIB = 15, SMALL_WINDOW = 9, GZIP = 31 };

struct way {
    const char *name;
    int level, window_bits, strategy, flush;
    // How many bytes each call gets, and may give.
    unsigned piece;
};

static const struct way ways[] = {
    {"stored", 0, ZLIB, Z_DEFAULT_STRATEGY, Z_NO_FLUSH, TOUR_BYTES},
    {"stored in pieces", 0, SMALL_WINDOW, Z_DEFAULT_STRATEGY, Z_NO_FLUSH, 301},
    {"runs", 6, RAW, Z_RLE, Z_PARTIAL_FLUSH, 5000},
    {"codes alone", 6, ZLIB, Z_HUFFMAN_ONLY, Z_SYNC_FLUSH, 7000},
    {"fixed codes", 2, RAW, Z_FIXED, Z_BLOCK, 3000},
    {"filtered", 5, SMALL_WINDOW, Z_FILTERED, Z_FULL_FLUSH, 900},
    {"gzip by the byte", 4, GZIP, Z_DEFAULT_STRATEGY, Z_NO_FLUSH, 1},
    {"gzip", 7, GZIP, Z_DEFAULT_STRATEGY, Z_NO_FLUSH, 20000},
};

static const Bytef dictionary[] = "id=0 where the river meets the sea, and the tide turns ";

static unsigned deflate_in_pieces(const struct way *way, unsigned size) {
    static gz_header header = {.text = 1, .time = 86400, .os = 3, .extra = (Bytef *)"xy", .extra_len = 2,
                               .name = (Bytef *)"tide.txt", .comment = (Bytef *)"made up", .hcrc = 1};
    z_stream z = {.next_in = (Bytef *)input, .next_out = (Bytef *)packed};
    deflateInit2(&z, way->level, Z_DEFLATED, way->window_bits, way->piece < 1000 ? 1 : 8, way->strategy);
    if (way->window_bits == GZIP) deflateSetHeader(&z, &header);
    if (way->window_bits == ZLIB) deflateSetDictionary(&z, dictionary, sizeof dictionary);
    printf("at most %lu bytes\n", deflateBound(&z, size));
    int status = Z_OK;
    while (status == Z_OK || status == Z_BUF_ERROR) {
        unsigned left = input + size - (char *)z.next_in;
        z.avail_in = least(way->piece, left);
        z.avail_out = way->piece;
        status = deflate(&z, z.avail_in == left ? Z_FINISH : way->flush);
    }
    deflateEnd(&z);
    return (char *)z.next_out - packed;
}

static int inflate_in_pieces(const struct way *way, unsigned length) {
    Bytef extra[4], name[16], comment[4];
    gz_header header = {.extra = extra, .extra_max = 4, .name = name, .name_max = 16, .comment = comment, .comm_max = 4};
    z_stream z = {.next_in = (Bytef *)packed, .next_out = (Bytef *)unpacked};
    inflateInit2(&z, way->window_bits);
    inflateGetHeader(&z, &header);
    int status = Z_OK;
    while (status == Z_OK) {
        z.avail_in = least(way->piece, packed + length - (char *)z.next_in);
        z.avail_out = way->piece;
        status = inflate(&z, way->flush == Z_BLOCK ? Z_BLOCK : Z_NO_FLUSH);
        if (status == Z_NEED_DICT) status = inflateSetDictionary(&z, dictionary, sizeof dictionary);
    }
    inflateEnd(&z);
    return status == Z_STREAM_END ? (int)z.total_out : -1;
}

struct cursor {
    unsigned read, length, written;
};

static unsigned pull(void *context, unsigned char **bytes) {
    struct cursor *cursor = context;
    unsigned count = least(1 + below(200), cursor->length - cursor->read);
    *bytes = (unsigned char *)packed + cursor->read;
    cursor->read += count;
    return count;
}

static int push(void *context, unsigned char *bytes, unsigned count) {
    struct cursor *cursor = context;
    if (count > ROOM - cursor->written) return 1;
    memcpy(unpacked + cursor->written, bytes, count);
    cursor->written += count;
    return 0;
}

static int inflate_by_callbacks(unsigned length) {
    static unsigned char window[1 << 15];
    struct cursor cursor = {.length = length};
    z_stream z = {0};
    inflateBackInit(&z, 15, window);
    int status = inflateBack(&z, pull, &cursor, push, &cursor);
    inflateBackEnd(&z);
    return status == Z_STREAM_END ? (int)cursor.written : -1;
}

// Changes the level twice on the way, and has a copy of the stream finish.
static unsigned deflate_with_changes(unsigned size) {
    z_stream z = {.next_in = (Bytef *)input, .next_out = (Bytef *)packed, .avail_out = ROOM}, copy;
    deflateInit2(&z, 0, Z_DEFLATED, RAW, 8, Z_DEFAULT_STRATEGY);
    for (int level = 3; level <= 8; level += 5) {
        z.avail_in = size / 3;
        deflate(&z, Z_FULL_FLUSH);
        deflateParams(&z, level, Z_DEFAULT_STRATEGY);
    }
    deflateTune(&z, 4, 8, 32, 16);
    deflateCopy(&copy, &z);
    deflateEnd(&z);
    copy.avail_in = size - copy.total_in;
    deflate(&copy, Z_FINISH);
    deflateEnd(&copy);
    return copy.total_out;
}

// Starts in the middle of a stream, at the next point where it was flushed.
static void resume(unsigned length) {
    z_stream z = {.next_in = (Bytef *)packed + 5, .avail_in = length - 5, .next_out = (Bytef *)unpacked}, copy;
    inflateInit2(&z, RAW);
    int found = inflateSync(&z);
    z.avail_out = 50;
    inflate(&z, Z_NO_FLUSH);
    inflateCopy(&copy, &z);
    inflateEnd(&z);
    copy.avail_out = ROOM - 50;
    int status = inflate(&copy, Z_FINISH);
    printf("resumed: %d, %d, %lu bytes\n", found, status, copy.total_out);
    inflateEnd(&copy);
}

static void tour(unsigned size) {
    for (const struct way *way = ways; way < ways + sizeof ways / sizeof *ways; way++) {
        unsigned part = way->piece == 1 ? size / 16 : size, length = deflate_in_pieces(way, part);
        check(way->name, length, inflate_in_pieces(way, length), 0, part);
        if (way->window_bits == RAW) check("by callbacks", length, inflate_by_callbacks(length), 0, part);
    }
    unsigned length = deflate_with_changes(size), half = size / 2, rest = size - half;
    check("changed on the way", length, inflate_by_callbacks(length), 0, size);
    resume(length);
    const Bytef *bytes = (const Bytef *)input;
    printf("combined: %08lx %08lx\n", crc32_combine(crc32(0, bytes, half), crc32(0, bytes + half, rest), rest),
           adler32_combine(adler32(1, bytes, half), adler32(1, bytes + half, rest), rest));
    unpack_damaged(pack(1, packed, input, least(size, 600)), least(size / 100, 300));
}
