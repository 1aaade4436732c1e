/* Opus in Ogg (RFC 7845). */
#include <opus_multistream.h>

#include "dsp/bytes.h"
#include "src/formats/audio/ogg_codec.h"

enum { GRANULE_RATE = 48000, HEAD_SIZE = 19, MAPPING_AT = 21 };

typedef struct {
    OpusMSDecoder *decoder;
    int rate;
} Opus;

/* The lowest Opus decoding rate that is at least the file's original rate. */
static int decoding_rate(uint64_t original)
{
    static const int rates[] = {8000, 12000, 16000, 24000};
    for (size_t i = 0; original > 0 && i < sizeof rates / sizeof *rates; i++)
        if (original <= (uint64_t)rates[i])
            return rates[i];
    return GRANULE_RATE;
}

static bool read_header(void *state, int index, ogg_packet *packet, OggFormat *format)
{
    static const uint8_t plain_mapping[] = {0, 1};
    Opus *opus = state;
    const uint8_t *head = packet->packet;
    if (index > 0 || packet->bytes < HEAD_SIZE)
        return index > 0;
    const int channels = head[9];
    const bool mapped = head[18] != 0;
    if (mapped ? packet->bytes < MAPPING_AT + channels : channels > 2)
        return false;
    opus->rate = decoding_rate(get_le(head + 12, 4));
    const int step = GRANULE_RATE / opus->rate;
    *format = (OggFormat){opus->rate, channels, step, (int)get_le(head + 10, 2) / step};
    opus->decoder = opus_multistream_decoder_create(
        opus->rate, channels, mapped ? head[19] : 1, mapped ? head[20] : channels - 1,
        mapped ? head + MAPPING_AT : plain_mapping, NULL);
    return opus->decoder &&
           opus_multistream_decoder_ctl(opus->decoder,
                                        OPUS_SET_GAIN((int16_t)get_le(head + 16, 2))) == OPUS_OK;
}

static int measure(void *state, ogg_packet *packet)
{
    const int frames = opus_packet_get_nb_samples(packet->packet, (opus_int32)packet->bytes,
                                                  ((Opus *)state)->rate);
    return frames > 0 ? frames : 0;
}

static int decode(void *state, ogg_packet *packet, float *interleaved)
{
    if (packet->bytes == 0)
        return 0;
    return opus_multistream_decode_float(((Opus *)state)->decoder, packet->packet,
                                         (opus_int32)packet->bytes, interleaved,
                                         OGG_MAX_PACKET_FRAMES, 0);
}

static void restart(void *state)
{
    opus_multistream_decoder_ctl(((Opus *)state)->decoder, OPUS_RESET_STATE);
}

static void release(void *state)
{
    opus_multistream_decoder_destroy(((Opus *)state)->decoder);
}

const OggCodec ogg_opus = {"opus",      "OpusHead", "OpusTags", 2,       sizeof(Opus),
                           read_header, measure,    decode,     restart, release};
