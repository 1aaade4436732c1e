/* A frame's codes as bare bits. */
#include "src/codec/internal.h"

int speechcodec_pack(uint8_t *packet, const uint16_t *codes, int codebooks)
{
    if (!packet || !codes || codebooks < 1 || codebooks > CODEBOOKS ||
        !valid_codes(codes, codebooks))
        return SPEECHCODEC_BAD_ARGUMENT;
    uint32_t pending = 0;
    int bits = 0, size = 0;
    for (int i = 0; i < codebooks; i++) {
        pending = pending << SPEECHCODEC_CODE_BITS | codes[i];
        for (bits += SPEECHCODEC_CODE_BITS; bits >= 8; bits -= 8)
            packet[size++] = (uint8_t)(pending >> (bits - 8));
    }
    if (bits > 0)
        packet[size++] = (uint8_t)(pending << (8 - bits));
    return size;
}

int speechcodec_unpack(uint16_t *codes, const uint8_t *packet, int codebooks)
{
    if (!packet || !codes || codebooks < 1 || codebooks > CODEBOOKS)
        return SPEECHCODEC_BAD_ARGUMENT;
    uint32_t pending = 0;
    int bits = 0, size = 0;
    for (int i = 0; i < codebooks; i++) {
        for (; bits < SPEECHCODEC_CODE_BITS; bits += 8)
            pending = pending << 8 | packet[size++];
        bits -= SPEECHCODEC_CODE_BITS;
        codes[i] = (pending >> bits) % CODEBOOK_SIZE;
    }
    return size;
}
