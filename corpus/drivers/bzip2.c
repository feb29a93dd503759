// bzip2 with three block sizes, and with both of its sorting algorithms. The tour has small buffers, and the
// decoder that saves memory. See round_trip.h.

#include "bzlib.h"

static unsigned pack(int setting, char *to, char *from, unsigned length) {
    static const int block_sizes[SETTINGS] = {1, 2, 9}, work_factors[SETTINGS] = {1, 30, 100};
    unsigned written = ROOM;
    int status = BZ2_bzBuffToBuffCompress(to, &written, from, length, block_sizes[setting], 0, work_factors[setting]);
    return status == BZ_OK ? written : 0;
}

static unsigned unpack(char *to, char *from, unsigned length) {
    unsigned written = ROOM;
    return BZ2_bzBuffToBuffDecompress(to, &written, from, length, 0, 0) == BZ_OK ? written : 0;
}

static unsigned long checksum(const char *bytes, unsigned length) {
    uint32_t sum = 0;
    while (length--) sum = 31 * sum + (unsigned char)*bytes++;
    return sum;
}

static unsigned pack_in_pieces(unsigned size, unsigned piece) {
    bz_stream stream = {.next_in = input, .next_out = packed};
    BZ2_bzCompressInit(&stream, 1, 0, 0);
    const unsigned ends[] = {size / 2, size};
    for (int half = 0; half < 2; half++) {
        while (stream.total_in_lo32 < ends[half]) {
            stream.avail_in = least(piece, ends[half] - stream.total_in_lo32);
            stream.avail_out = piece;
            BZ2_bzCompress(&stream, BZ_RUN);
        }
        int status;
        do {
            stream.avail_out = piece;
            status = BZ2_bzCompress(&stream, half == 0 ? BZ_FLUSH : BZ_FINISH);
        } while (status == BZ_FLUSH_OK || status == BZ_FINISH_OK);
    }
    BZ2_bzCompressEnd(&stream);
    return stream.next_out - packed;
}

static int unpack_in_pieces(unsigned length, unsigned piece, int saves_memory) {
    bz_stream stream = {.next_in = packed, .next_out = unpacked};
    int status = BZ2_bzDecompressInit(&stream, 0, saves_memory);
    while (status == BZ_OK) {
        stream.avail_in = least(piece, packed + length - stream.next_in);
        stream.avail_out = piece;
        status = BZ2_bzDecompress(&stream);
    }
    BZ2_bzDecompressEnd(&stream);
    return status == BZ_STREAM_END ? stream.next_out - unpacked : -1;
}

static void tour(unsigned size) {
    unsigned part = size / 4, length = pack_in_pieces(part, 97);
    check("by the byte", length, unpack_in_pieces(length, 1, 0), 0, part);
    check("in little memory", length, unpack_in_pieces(length, 500, 1), 0, part);
    unpack_damaged(pack(0, packed, input, least(size, 300)), least(size / 100, 100));
}
