/* Opus and Vorbis in Ogg. libsndfile would write only a few fixed tags, and takes no bit rate. */
#include <ogg/ogg.h>
#include <opus_multistream.h>
#include <sodium.h>
#include <stdlib.h>
#include <vorbis/vorbisenc.h>

#include "src/base/output.h"
#include "src/formats/audio/writer.h"
#include "src/formats/tags/cover.h"

/* Release with ogg_stream_clear(). */
typedef struct {
    Output *output;
    ogg_stream_state pages;
    int64_t page_granules, flushed;
} OggMuxer;

/* `rate` is that of the granule positions. */
static int ogg_muxer_init(OggMuxer *muxer, Output *output, int rate)
{
    *muxer = (OggMuxer){.output = output, .page_granules = rate / 2};
    /* The serial number is random, so that concatenated files form a valid chain. */
    return ogg_stream_init(&muxer->pages, (int)randombytes_uniform(INT32_MAX)) == 0
               ? 0
               : FAIL_NO_MEMORY(output->error);
}

/* Flushes a page after each header, and every half second of audio to keep latency low. */
static int ogg_muxer_add(OggMuxer *muxer, ogg_packet *packet, bool is_header)
{
    if (ogg_stream_packetin(&muxer->pages, packet) != 0)
        return FAIL_NO_MEMORY(muxer->output->error);
    if (!is_header && !packet->e_o_s && packet->granulepos < muxer->flushed + muxer->page_granules)
        return 0;
    muxer->flushed = packet->granulepos;
    for (ogg_page page; ogg_stream_flush(&muxer->pages, &page);)
        if (output_write(muxer->output, page.header, page.header_len) < 0 ||
            output_write(muxer->output, page.body, page.body_len) < 0)
            return -1;
    return 0;
}

/* Opus (RFC 7845). */

enum { OPUS_RATE = 48000, PACKETS_PER_SECOND = 50, MAX_PACKET = 1277 * MAX_CHANNELS };
/* Per Opus stream. A stereo pair needs no more, since decoded speech is mono. */
enum { SPEECH_BITRATE = 24000, MUSIC_BITRATE = 80000 };

typedef struct {
    AudioWriter base;
    AudioSpec spec;
    OggMuxer muxer;
    OpusMSEncoder *encoder;
    int streams, lookahead;
    int64_t taken, coded;
    size_t filled;
    float samples[OPUS_RATE / PACKETS_PER_SECOND * MAX_CHANNELS];
} OpusWriter;

static int choose_bitrate(const OpusWriter *writer)
{
    const AudioSpec *spec = &writer->spec;
    const bool music = spec->in_music && *spec->in_music;
    return spec->bitrate ? spec->bitrate
                         : writer->streams * (music ? MUSIC_BITRATE : SPEECH_BITRATE);
}

/* Returns 1 after the last packet, whose granule position cuts the padding. */
static int write_opus_packet(OpusWriter *writer, bool ending)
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
                         .granulepos = (last ? length : writer->coded) * OPUS_RATE / format.rate};
    return ogg_muxer_add(&writer->muxer, &packet, false) < 0 ? -1 : last;
}

static int write_opus(AudioWriter *base, const float *interleaved, size_t frames)
{
    OpusWriter *writer = (OpusWriter *)base;
    const size_t full = base->format.rate / PACKETS_PER_SECOND * base->format.channels;
    writer->taken += (int64_t)frames;
    for (size_t i = 0; i < frames * base->format.channels; i++) {
        writer->samples[writer->filled++] = interleaved[i];
        if (writer->filled == full && write_opus_packet(writer, false) < 0)
            return -1;
    }
    return 0;
}

static int finish_opus(AudioWriter *base)
{
    int result = 0;
    while (result == 0)
        result = write_opus_packet((OpusWriter *)base, true);
    return result < 0 ? -1 : 0;
}

static void destroy_opus(AudioWriter *base)
{
    OpusWriter *writer = (OpusWriter *)base;
    opus_multistream_encoder_destroy(writer->encoder);
    ogg_stream_clear(&writer->muxer.pages);
    free(writer);
}

static int write_opus_header(OpusWriter *writer, uint8_t *bytes, const uint8_t *end)
{
    return ogg_muxer_add(&writer->muxer, &(ogg_packet){.packet = bytes, .bytes = end - bytes},
                         true);
}

/* A picture is one comment more, after those that tags_pack() counts. */
static int write_opus_tags(OpusWriter *writer, const Tags *tags)
{
    char *picture = cover_of(tags) ? cover_make_comment(cover_of(tags)) : NULL;
    const size_t size = picture ? strlen(picture) : 0;
    uint8_t *bytes = picture || !cover_of(tags) ? malloc(8 + MAX_PACKED_TAGS + 4 + size) : NULL;
    int result = bytes ? 0 : FAIL_NO_MEMORY(writer->muxer.output->error);
    if (bytes) {
        uint8_t *comments = put_bytes(bytes, "OpusTags", 8),
                *end = comments + tags_pack(comments, tags);
        if (picture) {
            put_le(comments + 4, tags->count + 1, 4);
            end = put_bytes(put_le(end, size, 4), picture, size);
        }
        result = write_opus_header(writer, bytes, end);
    }
    free(picture);
    free(bytes);
    return result;
}

static int start_opus(AudioWriter *base, Output *output, const AudioSpec *spec)
{
    static const int rates[] = {8000, 12000, 16000, 24000, 48000, 0};
    OpusWriter *writer = (OpusWriter *)base;
    writer->spec = *spec;
    base->format.rate = nearest_rate(rates, base->format.rate);
    const AudioFormat format = base->format;
    const int family = format.channels > 2;
    uint8_t mapping[MAX_CHANNELS], bytes[21 + MAX_CHANNELS];
    int coupled;
    writer->encoder = opus_multistream_surround_encoder_create(format.rate, format.channels, family,
                                                               &writer->streams, &coupled, mapping,
                                                               OPUS_APPLICATION_AUDIO, NULL);
    if (!writer->encoder || ogg_muxer_init(&writer->muxer, output, OPUS_RATE) < 0)
        return FAIL_NO_MEMORY(output->error);
    opus_multistream_encoder_ctl(writer->encoder, OPUS_GET_LOOKAHEAD(&writer->lookahead));
    uint8_t *at = put_le(put_bytes(bytes, "OpusHead\1", 9), format.channels, 1);
    at = put_le(put_le(at, writer->lookahead * OPUS_RATE / format.rate, 2), format.rate, 4);
    at = put_le(put_le(at, 0, 2), family, 1);
    if (family)
        at =
            put_bytes(put_le(put_le(at, writer->streams, 1), coupled, 1), mapping, format.channels);
    return write_opus_header(writer, bytes, at) < 0 ? -1 : write_opus_tags(writer, spec->tags);
}

const WriterType opus_writer = {
    sizeof(OpusWriter), start_opus, {.write = write_opus, finish_opus, destroy_opus}};

/* Vorbis. */

#define SPEECH_QUALITY 0.1f

typedef struct {
    AudioWriter base;
    OggMuxer muxer;
    vorbis_info info;
    vorbis_dsp_state dsp;
    vorbis_block block;
} VorbisWriter;

/* A count of 0 frames ends the stream. */
static int encode_vorbis(VorbisWriter *writer, int frames)
{
    vorbis_analysis_wrote(&writer->dsp, frames);
    while (vorbis_analysis_blockout(&writer->dsp, &writer->block) == 1) {
        vorbis_analysis(&writer->block, NULL);
        vorbis_bitrate_addblock(&writer->block);
        for (ogg_packet packet; vorbis_bitrate_flushpacket(&writer->dsp, &packet) == 1;)
            if (ogg_muxer_add(&writer->muxer, &packet, false) < 0)
                return -1;
    }
    return 0;
}

static int write_vorbis(AudioWriter *base, const float *interleaved, size_t frames)
{
    VorbisWriter *writer = (VorbisWriter *)base;
    float **planes = vorbis_analysis_buffer(&writer->dsp, (int)frames);
    for (size_t i = 0; i < frames; i++)
        for (int channel = 0; channel < base->format.channels; channel++)
            planes[channel][i] = *interleaved++;
    return frames > 0 ? encode_vorbis(writer, (int)frames) : 0;
}

static int finish_vorbis(AudioWriter *base)
{
    return encode_vorbis((VorbisWriter *)base, 0);
}

static void destroy_vorbis(AudioWriter *base)
{
    VorbisWriter *writer = (VorbisWriter *)base;
    vorbis_block_clear(&writer->block);
    vorbis_dsp_clear(&writer->dsp);
    vorbis_info_clear(&writer->info);
    ogg_stream_clear(&writer->muxer.pages);
    free(writer);
}

static int write_vorbis_headers(VorbisWriter *writer, const Tags *tags)
{
    vorbis_comment comment;
    ogg_packet headers[3];
    vorbis_comment_init(&comment);
    for (const char *tag = NULL; (tag = tags_next(tags, tag));)
        vorbis_comment_add(&comment, tag);
    char *picture = cover_of(tags) ? cover_make_comment(cover_of(tags)) : NULL;
    if (picture)
        vorbis_comment_add(&comment, picture);
    int result =
        cover_of(tags) && !picture
            ? -1
            : vorbis_analysis_headerout(&writer->dsp, &comment, headers, headers + 1, headers + 2);
    free(picture);
    vorbis_comment_clear(&comment);
    for (int i = 0; i < 3 && result == 0; i++)
        result = ogg_muxer_add(&writer->muxer, &headers[i], true);
    return result == 0 ? 0 : FAIL_NO_MEMORY(writer->muxer.output->error);
}

static int start_vorbis(AudioWriter *base, Output *output, const AudioSpec *spec)
{
    enum { HIGHEST_RATE = 192000 };
    VorbisWriter *writer = (VorbisWriter *)base;
    base->format.rate = base->format.rate < HIGHEST_RATE ? base->format.rate : HIGHEST_RATE;
    const AudioFormat format = base->format;
    vorbis_info *info = &writer->info;
    vorbis_info_init(info);
    if (spec->bitrate
            ? vorbis_encode_init(info, format.channels, format.rate, -1, spec->bitrate, -1)
            : vorbis_encode_init_vbr(info, format.channels, format.rate, SPEECH_QUALITY))
        return FAIL_FOR(FAULT_INPUT, output->error,
                        "%s: Vorbis has no mode for that bit rate at %d Hz with %d channels; "
                        "change --output-bitrate or --output-rate",
                        output->name, format.rate, format.channels);
    if (vorbis_analysis_init(&writer->dsp, info) != 0 ||
        vorbis_block_init(&writer->dsp, &writer->block) != 0 ||
        ogg_muxer_init(&writer->muxer, output, format.rate) < 0)
        return FAIL_NO_MEMORY(output->error);
    return write_vorbis_headers(writer, spec->tags);
}

const WriterType vorbis_writer = {
    sizeof(VorbisWriter), start_vorbis, {.write = write_vorbis, finish_vorbis, destroy_vorbis}};
