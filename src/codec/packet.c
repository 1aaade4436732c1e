/* Codes as bits: one frame bare, or several after a byte that counts frames and codebooks. */
#include <string.h>

#include "src/codec/internal.h"
#include "src/container/spch.h"

int speechcodec_pack(uint8_t *packet, const uint16_t *codes, int codebooks)
{
    if (!packet || !codes || codebooks < 1 || codebooks > CODEBOOKS ||
        !valid_codes(codes, codebooks))
        return SPEECHCODEC_BAD_ARGUMENT;
    return pack_codes(packet, codes, codebooks);
}

int speechcodec_unpack(uint16_t *codes, const uint8_t *packet, int codebooks)
{
    if (!packet || !codes || codebooks < 1 || codebooks > CODEBOOKS)
        return SPEECHCODEC_BAD_ARGUMENT;
    return unpack_codes(codes, packet, codebooks);
}

static int frames_in(uint8_t first_byte)
{
    return first_byte / CODEBOOKS + 1;
}

static int codebooks_in(uint8_t first_byte)
{
    return first_byte % CODEBOOKS + 1;
}

int speechcodec_packet_size(uint8_t first_byte)
{
    return 1 + SPEECHCODEC_PACKET_SIZE(frames_in(first_byte) * codebooks_in(first_byte));
}

int speechcodec_packet_write(uint8_t *packet, size_t capacity, const SpeechcodecFrame *frames,
                             size_t count)
{
    if (!packet || count < 1 || count > SPEECHCODEC_MAX_PACKET_FRAMES ||
        !valid_frames(frames, count, 1))
        return SPEECHCODEC_BAD_ARGUMENT;
    const int codebooks = frames[0].codebooks;
    uint16_t codes[SPEECHCODEC_MAX_PACKET_FRAMES * CODEBOOKS];
    for (size_t i = 0; i < count; i++) {
        if (codebooks == 0 || frames[i].codebooks != codebooks)
            return SPEECHCODEC_BAD_ARGUMENT;
        memcpy(codes + i * codebooks, frames[i].codes, codebooks * sizeof *codes);
    }
    const uint8_t first_byte = (uint8_t)((count - 1) * CODEBOOKS + codebooks - 1);
    if (capacity < (size_t)speechcodec_packet_size(first_byte))
        return SPEECHCODEC_BUFFER_TOO_SMALL;
    packet[0] = first_byte;
    return 1 + pack_codes(packet + 1, codes, (int)count * codebooks);
}

int speechcodec_packet_read(SpeechcodecFrame *frames, size_t capacity, const uint8_t *packet,
                            size_t size)
{
    if (!frames)
        return SPEECHCODEC_BAD_ARGUMENT;
    if (!packet && capacity == 0)
        return SPEECHCODEC_BUFFER_TOO_SMALL;
    if (!packet) {
        frames[0] = (SpeechcodecFrame){.activity = -1};
        return 1;
    }
    if (size == 0 || size != (size_t)speechcodec_packet_size(packet[0]))
        return SPEECHCODEC_BAD_STREAM;
    const int count = frames_in(packet[0]), codebooks = codebooks_in(packet[0]);
    if (capacity < (size_t)count)
        return SPEECHCODEC_BUFFER_TOO_SMALL;
    uint16_t codes[SPEECHCODEC_MAX_PACKET_FRAMES * CODEBOOKS];
    unpack_codes(codes, packet + 1, count * codebooks);
    for (int i = 0; i < count; i++) {
        frames[i] = (SpeechcodecFrame){.codebooks = codebooks, .activity = -1};
        memcpy(frames[i].codes, codes + i * codebooks, codebooks * sizeof *codes);
    }
    return count;
}

int speechcodec_frame_level(const SpeechcodecModel *model, const SpeechcodecFrame *frame)
{
    return !model || !frame         ? SPEECHCODEC_BAD_ARGUMENT
           : !model->family->scheme ? SPEECHCODEC_NOT_IN_MODEL
                                    : frame->codes[model->family->level_code] % LEVELS;
}
