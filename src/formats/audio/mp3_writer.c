/*
 * MP3, by libsndfile. On closing, it seeks back to rewrite the first frame. On a pipe that write
 * would corrupt the end of the stream, so it is dropped.
 */
#include <stdlib.h>

#include "src/formats/audio/sndfile_io.h"
#include "src/formats/audio/writer.h"
#include "src/formats/tags/metadata.h"

/* LAME's -V 7, a variable bit rate that rises for music. */
#define SPEECH_LEVEL 0.7

typedef struct {
    AudioWriter base;
    Output *output;
    SNDFILE *sound;
    FilePart part;
    sf_count_t frames;
    const Tags *tags;
    sf_count_t tag_size; /* libsndfile's part of the output starts after the tag */
    uint8_t *tag;
} Mp3Writer;

static sf_count_t output_put(const void *bytes, sf_count_t count, void *context)
{
    FilePart *part = context;
    Mp3Writer *writer = (Mp3Writer *)((char *)part - offsetof(Mp3Writer, part));
    Output *output = writer->output;
    const sf_count_t behind = part->size - part->position, old = behind < count ? behind : count;
    /* Write errors are hidden from libsndfile, which would leak its encoder after one. */
    if (!error_is_set(output->error) && old > 0 && output->seekable)
        output_patch(output, writer->tag_size + part->position, bytes, old);
    if (!error_is_set(output->error) && old >= 0)
        output_write(output, (const char *)bytes + old, count - old);
    part->position += count;
    part->size = output->written - writer->tag_size;
    return count;
}

static int write_samples(AudioWriter *base, const float *interleaved, size_t frames)
{
    Mp3Writer *writer = (Mp3Writer *)base;
    writer->frames += (sf_count_t)frames;
    if (sf_writef_float(writer->sound, interleaved, (sf_count_t)frames) != (sf_count_t)frames ||
        error_is_set(writer->output->error))
        return FAIL(writer->output->error, "%s: cannot encode: %s", writer->output->name,
                    sf_strerror(writer->sound));
    return 0;
}

static int finish(AudioWriter *base)
{
    Mp3Writer *writer = (Mp3Writer *)base;
    /* libsndfile writes no header for an empty file unless it is told to. */
    if (writer->part.size == 0)
        sf_command(writer->sound, SFC_UPDATE_HEADER_NOW, NULL, 0);
    const int status = sf_close(writer->sound);
    writer->sound = NULL;
    if (status != 0 || error_is_set(writer->output->error))
        return FAIL(writer->output->error, "%s: cannot encode: %s", writer->output->name,
                    sf_error_number(status));
    if (writer->tag_size == 0 || !writer->output->seekable)
        return 0;
    /* Only the last chapter's end changes. The header, which counts any picture, stays. */
    const size_t size =
        id3_build(writer->tag, writer->tags, (double)writer->frames / base->format.rate);
    return output_patch(writer->output, ID3_HEADER, writer->tag + ID3_HEADER, size - ID3_HEADER);
}

static void destroy(AudioWriter *base)
{
    Mp3Writer *writer = (Mp3Writer *)base;
    if (writer->sound)
        sf_close(writer->sound);
    free(writer->tag);
    free(writer);
}

/* Uses CBR where the first frame cannot be rewritten, so that the size still shows the length. */
static void set_bitrate(const Mp3Writer *writer, int bitrate)
{
    const Output *output = writer->output;
    const int rate = writer->base.format.rate;
    const double least = rate >= 32000 ? 32 : 8, most = rate >= 32000   ? 320
                                                        : rate >= 16000 ? 160
                                                                        : 64;
    if (bitrate && (bitrate < 1000 * least || bitrate > 1000 * most))
        log_warning("%s: MP3 at %d Hz has %.0f to %.0f kbit/s, so it gets the nearest",
                    output->name, rate, least, most);
    if (!bitrate && (!output->seekable || output->observer.grown))
        bitrate = rate >= 16000 ? 64000 : 32000;
    /* libsndfile rounds down, and refuses a level of 1. */
    double level = bitrate ? fmin(0.999, fmax(0, (most - 0.1 - bitrate / 1000.0) / (most - least)))
                           : SPEECH_LEVEL;
    int mode = bitrate ? SF_BITRATE_MODE_CONSTANT : SF_BITRATE_MODE_VARIABLE;
    sf_command(writer->sound, SFC_SET_COMPRESSION_LEVEL, &level, sizeof level);
    sf_command(writer->sound, SFC_SET_BITRATE_MODE, &mode, sizeof mode);
}

static int write_tag(Mp3Writer *writer, const Tags *tags)
{
    const Cover *cover = cover_of(tags);
    if (!tags_next(tags, NULL) && !cover)
        return 0;
    writer->tags = tags;
    if (!(writer->tag = malloc(ID3_MAX_BUILT + id3_picture_room(cover))))
        return FAIL_NO_MEMORY(writer->output->error);
    writer->tag_size =
        (sf_count_t)id3_add_picture(writer->tag, id3_build(writer->tag, tags, 0), cover);
    return output_write(writer->output, writer->tag, writer->tag_size);
}

static int start(AudioWriter *base, Output *output, const AudioSpec *spec)
{
    static const int rates[] = {8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000, 0};
    Mp3Writer *writer = (Mp3Writer *)base;
    base->format =
        (AudioFormat){nearest_rate(rates, base->format.rate), base->format.channels > 1 ? 2 : 1};
    writer->output = output;
    if (write_tag(writer, spec->tags) < 0)
        return -1;
    SF_INFO info = {.samplerate = base->format.rate,
                    .channels = base->format.channels,
                    .format = SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III};
    writer->sound = part_open(&writer->part, &info, output_put);
    if (!writer->sound)
        return FAIL(output->error, "%s: cannot encode: %s", output->name, sf_strerror(NULL));
    set_bitrate(writer, spec->bitrate);
    sf_command(writer->sound, SFC_SET_CLIPPING, NULL, SF_TRUE);
    return 0;
}

const WriterType mp3_writer = {sizeof(Mp3Writer), start, {.write = write_samples, finish, destroy}};
