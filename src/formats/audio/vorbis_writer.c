/* Vorbis in Ogg. libsndfile would write only a few fixed tags, and takes no bit rate. */
#include <stdlib.h>
#include <vorbis/vorbisenc.h>

#include "src/formats/audio/ogg_muxer.h"
#include "src/formats/audio/writer.h"

#define SPEECH_QUALITY 0.1f

typedef struct {
    AudioWriter base;
    OggMuxer muxer;
    vorbis_info info;
    vorbis_dsp_state dsp;
    vorbis_block block;
} VorbisWriter;

/* No frames end the stream. */
static int encode(VorbisWriter *writer, int frames)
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

static int write_samples(AudioWriter *base, const float *interleaved, size_t frames)
{
    VorbisWriter *writer = (VorbisWriter *)base;
    float **planes = vorbis_analysis_buffer(&writer->dsp, (int)frames);
    for (size_t i = 0; i < frames; i++)
        for (int channel = 0; channel < base->format.channels; channel++)
            planes[channel][i] = *interleaved++;
    return frames > 0 ? encode(writer, (int)frames) : 0;
}

static int finish(AudioWriter *base)
{
    return encode((VorbisWriter *)base, 0);
}

static void destroy(AudioWriter *base)
{
    VorbisWriter *writer = (VorbisWriter *)base;
    vorbis_block_clear(&writer->block);
    vorbis_dsp_clear(&writer->dsp);
    vorbis_info_clear(&writer->info);
    ogg_stream_clear(&writer->muxer.pages);
    free(writer);
}

static int write_headers(VorbisWriter *writer, const Tags *tags)
{
    vorbis_comment comment;
    ogg_packet headers[3];
    vorbis_comment_init(&comment);
    for (const char *tag = NULL; (tag = tags_next(tags, tag));)
        vorbis_comment_add(&comment, tag);
    int result =
        vorbis_analysis_headerout(&writer->dsp, &comment, headers, headers + 1, headers + 2);
    vorbis_comment_clear(&comment);
    for (int i = 0; i < 3 && result == 0; i++)
        result = ogg_muxer_add(&writer->muxer, &headers[i], true);
    return result == 0 ? 0 : FAIL_NO_MEMORY(writer->muxer.output->error);
}

static int start(VorbisWriter *writer, Output *output, const AudioSpec *spec)
{
    const AudioFormat format = writer->base.format;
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
    return write_headers(writer, spec->tags);
}

AudioWriter *vorbis_writer_create(Output *output, const AudioSpec *spec, AudioFormat format)
{
    enum { HIGHEST_RATE = 192000 };
    VorbisWriter *writer = calloc(1, sizeof *writer);
    if (!writer) {
        error_describe(output->error, "out of memory");
        return NULL;
    }
    format.rate = format.rate < HIGHEST_RATE ? format.rate : HIGHEST_RATE;
    writer->base = (AudioWriter){format, write_samples, finish, destroy};
    if (start(writer, output, spec) == 0)
        return &writer->base;
    destroy(&writer->base);
    return NULL;
}
