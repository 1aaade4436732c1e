/*
 * FLAC, Vorbis, Opus and MP3, by libsndfile. It goes back to complete some headers. On a pipe those
 * late bytes would land at the end and spoil the stream, so they are dropped.
 */
#include <sndfile.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/formats/audio/writer.h"

typedef struct {
    AudioWriter base;
    Output *output;
    SNDFILE *sound;
    sf_count_t position;
    bool in_ogg;
} SndfileWriter;

static const struct {
    int format, max_channels;
    int rates[10]; /* supported rates, rising; empty if any rate works */
} containers[] = {
    [AUDIO_FLAC] = {SF_FORMAT_FLAC, MAX_CHANNELS, {0}},
    [AUDIO_VORBIS] = {SF_FORMAT_OGG | SF_FORMAT_VORBIS, MAX_CHANNELS, {0}},
    [AUDIO_OPUS] = {SF_FORMAT_OGG | SF_FORMAT_OPUS,
                    MAX_CHANNELS,
                    {8000, 12000, 16000, 24000, 48000}},
    [AUDIO_MP3] = {SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III,
                   2,
                   {8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000}},
};

static AudioFormat nearest_format(AudioContainer container, AudioFormat wanted)
{
    enum { VORBIS_MAX_RATE = 192000, FLAC_ANY_RATE = 65535 };
    AudioFormat format = wanted;
    if (containers[container].rates[0])
        format.rate = nearest_rate(containers[container].rates, wanted.rate);
    if (container == AUDIO_VORBIS && format.rate > VORBIS_MAX_RATE)
        format.rate = VORBIS_MAX_RATE;
    if (container == AUDIO_FLAC && format.rate > FLAC_ANY_RATE)
        format.rate = (format.rate + 9) / 10 * 10;
    if (format.channels > containers[container].max_channels)
        format.channels = containers[container].max_channels;
    return format;
}

static sf_count_t output_size(void *context)
{
    return ((SndfileWriter *)context)->output->written;
}

static sf_count_t output_tell(void *context)
{
    return ((SndfileWriter *)context)->position;
}

static sf_count_t output_seek(sf_count_t offset, int whence, void *context)
{
    SndfileWriter *writer = context;
    writer->position = offset + (whence == SEEK_CUR   ? writer->position
                                 : whence == SEEK_END ? writer->output->written
                                                      : 0);
    return writer->position;
}

static sf_count_t output_put(const void *bytes, sf_count_t count, void *context)
{
    SndfileWriter *writer = context;
    Output *output = writer->output;
    const sf_count_t behind = output->written - writer->position,
                     old = behind < count ? behind : count;
    /*
     * A write error is kept in the output's error. If libsndfile saw it, it would leak its encoder.
     */
    if (!error_is_set(output->error) && old > 0 && output->seekable)
        output_patch(output, writer->position, bytes, old);
    if (!error_is_set(output->error) && old >= 0)
        output_write(output, (const char *)bytes + old, count - old);
    writer->position += count;
    return count;
}

static int write_samples(AudioWriter *base, const float *interleaved, size_t frames)
{
    SndfileWriter *writer = (SndfileWriter *)base;
    if (sf_writef_float(writer->sound, interleaved, (sf_count_t)frames) != (sf_count_t)frames ||
        error_is_set(writer->output->error))
        return FAIL(writer->output->error, "%s: cannot encode: %s", writer->output->name,
                    sf_strerror(writer->sound));
    return 0;
}

static int finish(AudioWriter *base)
{
    SndfileWriter *writer = (SndfileWriter *)base;
    /* Without samples, these would get no header. Ogg's is written on closing. */
    if (writer->output->written == 0 && !writer->in_ogg)
        sf_command(writer->sound, SFC_UPDATE_HEADER_NOW, NULL, 0);
    const int status = sf_close(writer->sound);
    writer->sound = NULL;
    if (status != 0 || error_is_set(writer->output->error))
        return FAIL(writer->output->error, "%s: cannot encode: %s", writer->output->name,
                    sf_error_number(status));
    return 0;
}

static void destroy(AudioWriter *base)
{
    SndfileWriter *writer = (SndfileWriter *)base;
    if (writer->sound)
        sf_close(writer->sound);
    free(writer);
}

/* Uses CBR, so that an MP3 whose header cannot be rewritten still shows its length by its size. */
static void fix_bitrate(SNDFILE *sound)
{
    double level = 0.6; /* 64 kbit/s from 16 to 24 kHz */
    sf_command(sound, SFC_SET_COMPRESSION_LEVEL, &level, sizeof level);
    sf_command(sound, SFC_SET_BITRATE_MODE, &(int){SF_BITRATE_MODE_CONSTANT}, sizeof(int));
}

AudioWriter *sndfile_writer_create(Output *output, AudioContainer container, PcmEncoding encoding,
                                   AudioFormat format)
{
    SndfileWriter *writer = malloc(sizeof *writer);
    if (!writer) {
        error_describe(output->error, "out of memory");
        return NULL;
    }
    format = nearest_format(container, format);
    *writer = (SndfileWriter){{format, write_samples, finish, destroy},
                              output,
                              NULL,
                              0,
                              container == AUDIO_VORBIS || container == AUDIO_OPUS};
    SF_INFO info = {.samplerate = format.rate,
                    .channels = format.channels,
                    .format = containers[container].format};
    if (container == AUDIO_FLAC)
        info.format |= encoding == PCM_S16 ? SF_FORMAT_PCM_16 : SF_FORMAT_PCM_24;
    SF_VIRTUAL_IO io = {output_size, output_seek, NULL, output_put, output_tell};
    writer->sound = sf_open_virtual(&io, SFM_WRITE, &info, writer);
    if (!writer->sound) {
        error_describe(output->error, "%s: cannot encode: %s", output->name, sf_strerror(NULL));
        free(writer);
        return NULL;
    }
    if (container == AUDIO_MP3 && (!output->seekable || output->follower.grown))
        fix_bitrate(writer->sound);
    sf_command(writer->sound, SFC_SET_CLIPPING, NULL, SF_TRUE);
    return &writer->base;
}
