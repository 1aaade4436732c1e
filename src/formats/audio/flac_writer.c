/* FLAC. libsndfile would write only a few fixed tags. */
#include <FLAC/metadata.h>
#include <FLAC/stream_encoder.h>
#include <stdlib.h>

#include "src/formats/audio/writer.h"
#include "src/formats/tags/cover.h"

typedef struct {
    AudioWriter base;
    Output *output;
    PcmEncoding encoding;
    FLAC__StreamEncoder *encoder;
    FLAC__StreamMetadata *blocks[2]; /* the comments, and any picture */
    int64_t position;
} FlacWriter;

static FLAC__StreamEncoderWriteStatus put(const FLAC__StreamEncoder *encoder,
                                          const FLAC__byte bytes[], size_t size, uint32_t samples,
                                          uint32_t frame, void *context)
{
    (void)encoder;
    (void)samples;
    (void)frame;
    FlacWriter *writer = context;
    Output *output = writer->output;
    const int result = writer->position < output->written
                           ? output_patch(output, writer->position, bytes, size)
                           : output_write(output, bytes, size);
    writer->position += (int64_t)size;
    return result < 0 ? FLAC__STREAM_ENCODER_WRITE_STATUS_FATAL_ERROR
                      : FLAC__STREAM_ENCODER_WRITE_STATUS_OK;
}

static FLAC__StreamEncoderSeekStatus seek(const FLAC__StreamEncoder *encoder, FLAC__uint64 position,
                                          void *context)
{
    (void)encoder;
    ((FlacWriter *)context)->position = (int64_t)position;
    return FLAC__STREAM_ENCODER_SEEK_STATUS_OK;
}

static FLAC__StreamEncoderTellStatus tell(const FLAC__StreamEncoder *encoder,
                                          FLAC__uint64 *position, void *context)
{
    (void)encoder;
    *position = ((FlacWriter *)context)->position;
    return FLAC__STREAM_ENCODER_TELL_STATUS_OK;
}

static int check(const FlacWriter *writer, bool succeeded)
{
    return succeeded ? 0
                     : FAIL(writer->output->error, "%s: cannot encode: %s", writer->output->name,
                            FLAC__stream_encoder_get_resolved_state_string(writer->encoder));
}

static int write_samples(AudioWriter *base, const float *interleaved, size_t frames)
{
    const FlacWriter *writer = (FlacWriter *)base;
    const size_t count = frames * base->format.channels;
    const int size = pcm_size(writer->encoding);
    const int32_t sign = 1 << (8 * size - 1);
    uint8_t bytes[sizeof(float[AUDIO_PIECE * MAX_CHANNELS])];
    FLAC__int32 samples[AUDIO_PIECE * MAX_CHANNELS];
    pcm_encode(bytes, interleaved, count, writer->encoding);
    for (size_t i = 0; i < count; i++)
        samples[i] = ((int32_t)get_le(bytes + i * size, size) ^ sign) - sign;
    return check(writer, frames == 0 || FLAC__stream_encoder_process_interleaved(writer->encoder,
                                                                                 samples, frames));
}

static int finish(AudioWriter *base)
{
    const FlacWriter *writer = (FlacWriter *)base;
    return check(writer, FLAC__stream_encoder_finish(writer->encoder));
}

static void destroy(AudioWriter *base)
{
    FlacWriter *writer = (FlacWriter *)base;
    FLAC__stream_encoder_delete(writer->encoder);
    for (int i = 0; i < 2 && writer->blocks[i]; i++)
        FLAC__metadata_object_delete(writer->blocks[i]);
    free(writer);
}

static bool add_picture(FlacWriter *writer, const Cover *cover)
{
    FLAC__StreamMetadata *block = writer->blocks[1] =
        FLAC__metadata_object_new(FLAC__METADATA_TYPE_PICTURE);
    if (!block)
        return false;
    /* libFLAC refuses an icon unless it is given the image's size. */
    block->data.picture.type = cover->type < FRONT_COVER ? 0 : cover->type;
    return FLAC__metadata_object_picture_set_mime_type(block, (char *)cover->media_type, true) &&
           FLAC__metadata_object_picture_set_description(block, (FLAC__byte *)cover->description,
                                                         true) &&
           FLAC__metadata_object_picture_set_data(block, cover->data, cover->size, true);
}

static int start(AudioWriter *base, Output *output, const AudioSpec *spec)
{
    enum { ANY_RATE = 65535 }; /* above this, a frame header holds the rate in tens of Hz */
    FlacWriter *writer = (FlacWriter *)base;
    if (base->format.rate > ANY_RATE)
        base->format.rate = (base->format.rate + 9) / 10 * 10;
    writer->output = output;
    writer->encoding = spec->encoding == PCM_S16 ? PCM_S16 : PCM_S24;
    writer->blocks[0] = FLAC__metadata_object_new(FLAC__METADATA_TYPE_VORBIS_COMMENT);
    FLAC__StreamEncoder *encoder = writer->encoder = FLAC__stream_encoder_new();
    bool ready = encoder && writer->blocks[0];
    for (const char *tag = NULL; ready && (tag = tags_next(spec->tags, tag));)
        ready = FLAC__metadata_object_vorbiscomment_append_comment(
            writer->blocks[0],
            (FLAC__StreamMetadata_VorbisComment_Entry){strlen(tag), (FLAC__byte *)tag}, true);
    const Cover *cover = cover_of(spec->tags);
    if (!ready || (cover && !add_picture(writer, cover)) ||
        !FLAC__stream_encoder_set_metadata(encoder, writer->blocks, cover ? 2 : 1))
        return FAIL_NO_MEMORY(output->error);
    FLAC__stream_encoder_set_sample_rate(encoder, base->format.rate);
    FLAC__stream_encoder_set_channels(encoder, base->format.channels);
    FLAC__stream_encoder_set_bits_per_sample(encoder, 8 * pcm_size(writer->encoding));
    return check(writer, FLAC__stream_encoder_init_stream(
                             encoder, put, output->seekable ? seek : NULL, tell, NULL, writer) ==
                             FLAC__STREAM_ENCODER_INIT_STATUS_OK);
}

const WriterType flac_writer = {
    sizeof(FlacWriter), start, {.write = write_samples, finish, destroy}};
