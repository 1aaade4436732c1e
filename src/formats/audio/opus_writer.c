/* Opus in Ogg (RFC 7845). libsndfile would write only a few fixed tags, at one bit rate. */
#include <opus_multistream.h>
#include <stdlib.h>

#include "src/formats/audio/ogg_muxer.h"
#include "src/formats/audio/writer.h"

enum { GRANULE_RATE = 48000, PACKETS_PER_SECOND = 50, MAX_PACKET = 1277 * MAX_CHANNELS };
/* For each stream. Decoded speech is the same in both channels of a pair. */
enum { SPEECH_BITRATE = 24000, MUSIC_BITRATE = 80000 };

typedef struct {
    AudioWriter base;
    AudioSpec spec;
    OggMuxer muxer;
    OpusMSEncoder *encoder;
    int streams, lookahead;
    int64_t taken, coded;
    size_t filled;
    float samples[GRANULE_RATE / PACKETS_PER_SECOND * MAX_CHANNELS];
} OpusWriter;

static int choose_bitrate(const OpusWriter *writer)
{
    const AudioSpec *spec = &writer->spec;
    const bool music = spec->in_music && *spec->in_music;
    return spec->bitrate ? spec->bitrate
                         : writer->streams * (music ? MUSIC_BITRATE : SPEECH_BITRATE);
}

/* Returns 1 after the last packet, whose granule position cuts the padding. */
static int write_packet(OpusWriter *writer, bool ending)
{
    const AudioFormat format = writer->base.format;
    const int frames = format.rate / PACKETS_PER_SECOND;
    uint8_t bytes[MAX_PACKET];
    memset(writer->samples + writer->filled, 0,
           (frames * format.channels - writer->filled) * sizeof(float));
    writer->filled = 0;
    opus_multistream_encoder_ctl(writer->encoder, OPUS_SET_BITRATE(choose_bitrate(writer)));
    const int size = opus_multistream_encode_float(writer->encoder, writer->samples, frames, bytes,
                                                   sizeof bytes);
    const Output *output = writer->muxer.output;
    if (size < 0)
        return FAIL(output->error, "%s: cannot encode: %s", output->name, opus_strerror(size));
    writer->coded += frames;
    const int64_t length = writer->taken + writer->lookahead;
    const bool last = ending && writer->coded >= length;
    ogg_packet packet = {.packet = bytes,
                         .bytes = size,
                         .e_o_s = last,
                         .granulepos =
                             (last ? length : writer->coded) * GRANULE_RATE / format.rate};
    return ogg_muxer_add(&writer->muxer, &packet, false) < 0 ? -1 : last;
}

static int write_samples(AudioWriter *base, const float *interleaved, size_t frames)
{
    OpusWriter *writer = (OpusWriter *)base;
    const size_t full = base->format.rate / PACKETS_PER_SECOND * base->format.channels;
    writer->taken += (int64_t)frames;
    for (size_t i = 0; i < frames * base->format.channels; i++) {
        writer->samples[writer->filled++] = interleaved[i];
        if (writer->filled == full && write_packet(writer, false) < 0)
            return -1;
    }
    return 0;
}

static int finish(AudioWriter *base)
{
    int result = 0;
    while (result == 0)
        result = write_packet((OpusWriter *)base, true);
    return result < 0 ? -1 : 0;
}

static void destroy(AudioWriter *base)
{
    OpusWriter *writer = (OpusWriter *)base;
    opus_multistream_encoder_destroy(writer->encoder);
    ogg_stream_clear(&writer->muxer.pages);
    free(writer);
}

static int write_header(OpusWriter *writer, uint8_t *bytes, const uint8_t *end)
{
    return ogg_muxer_add(&writer->muxer, &(ogg_packet){.packet = bytes, .bytes = end - bytes},
                         true);
}

static int start(OpusWriter *writer, Output *output)
{
    const AudioFormat format = writer->base.format;
    const int family = format.channels > 2;
    uint8_t mapping[MAX_CHANNELS], bytes[8 + MAX_PACKED_TAGS];
    int coupled;
    writer->encoder = opus_multistream_surround_encoder_create(format.rate, format.channels, family,
                                                               &writer->streams, &coupled, mapping,
                                                               OPUS_APPLICATION_AUDIO, NULL);
    if (!writer->encoder || ogg_muxer_init(&writer->muxer, output, GRANULE_RATE) < 0)
        return FAIL_NO_MEMORY(output->error);
    opus_multistream_encoder_ctl(writer->encoder, OPUS_GET_LOOKAHEAD(&writer->lookahead));
    uint8_t *at = put_le(put_bytes(bytes, "OpusHead\1", 9), format.channels, 1);
    at = put_le(put_le(at, writer->lookahead * GRANULE_RATE / format.rate, 2), format.rate, 4);
    at = put_le(put_le(at, 0, 2), family, 1);
    if (family)
        at =
            put_bytes(put_le(put_le(at, writer->streams, 1), coupled, 1), mapping, format.channels);
    if (write_header(writer, bytes, at) < 0)
        return -1;
    at = put_bytes(bytes, "OpusTags", 8);
    return write_header(writer, bytes, at + tags_pack(at, writer->spec.tags));
}

AudioWriter *opus_writer_create(Output *output, const AudioSpec *spec, AudioFormat format)
{
    static const int rates[] = {8000, 12000, 16000, 24000, 48000, 0};
    OpusWriter *writer = calloc(1, sizeof *writer);
    if (!writer) {
        error_describe(output->error, "out of memory");
        return NULL;
    }
    format.rate = nearest_rate(rates, format.rate);
    writer->base = (AudioWriter){format, write_samples, finish, destroy};
    writer->spec = *spec;
    if (start(writer, output) == 0)
        return &writer->base;
    destroy(&writer->base);
    return NULL;
}
