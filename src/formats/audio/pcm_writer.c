/*
 * WAV and headerless samples. On a pipe the WAV sizes are 0xFFFFFFFF, which readers take as "to the
 * end". In a file they are filled in last, and a file past 4 GiB becomes RF64.
 */
#include <stdlib.h>
#include <string.h>

#include "dsp/bytes.h"
#include "src/formats/audio/writer.h"
#include "src/formats/tags/metadata.h"

enum { DS64_SIZE = 28 };

typedef struct {
    AudioWriter base;
    Output *output;
    PcmEncoding encoding;
    const Tags *tags;
    bool seekable, only_id3;
    uint64_t header_size, data_size;
    uint8_t header[];
} PcmWriter;

static uint8_t *put_chunk(uint8_t *at, const char *name, uint64_t size)
{
    return put_le(mempcpy(at, name, 4), size, 4);
}

static uint64_t frame_size(const PcmWriter *writer)
{
    return (uint64_t)pcm_size(writer->encoding) * writer->base.format.channels;
}

static uint8_t *put_format(uint8_t *at, const PcmWriter *writer)
{
    const bool real = writer->encoding == PCM_F32;
    at = put_chunk(at, "fmt ", real ? 18 : 16);
    at = put_le(at, real ? 3 : 1, 2);
    at = put_le(at, writer->base.format.channels, 2);
    at = put_le(at, writer->base.format.rate, 4);
    at = put_le(at, writer->base.format.rate * frame_size(writer), 4);
    at = put_le(at, frame_size(writer), 2);
    at = put_le(at, 8 * pcm_size(writer->encoding), 2);
    return put_le(at, 0, real ? 2 : 0);
}

static size_t build_header(uint8_t *header, const PcmWriter *writer, bool complete)
{
    const uint64_t data_size = writer->data_size,
                   riff_size = writer->header_size - 8 + data_size + data_size % 2;
    const bool large = complete && riff_size >= 0xFFFF0000, sized = complete && !large;
    uint8_t *at = mempcpy(
        put_chunk(header, large ? "RF64" : "RIFF", sized ? riff_size : UINT32_MAX), "WAVE", 4);
    if (writer->seekable) {
        at = memset(put_chunk(at, large ? "ds64" : "JUNK", DS64_SIZE), 0, DS64_SIZE);
        if (large)
            put_le(put_le(put_le(at, riff_size, 8), data_size, 8), data_size / frame_size(writer),
                   8);
        at += DS64_SIZE;
    }
    at = put_format(at, writer);
    if (writer->tags)
        at += (writer->only_id3 ? chunks_build_id3 : chunks_build)(
            at, writer->tags,
            (double)data_size / (double)frame_size(writer) / writer->base.format.rate);
    return put_chunk(at, "data", sized ? data_size : UINT32_MAX) - header;
}

size_t wav_stream_header(uint8_t *header, const AudioSpec *spec, AudioFormat format)
{
    const PcmWriter writer = {
        .base.format = format, .encoding = spec->encoding, .tags = spec->tags, .only_id3 = true};
    return build_header(header, &writer, false);
}

static int write_samples(AudioWriter *base, const float *interleaved, size_t frames)
{
    PcmWriter *writer = (PcmWriter *)base;
    uint8_t bytes[sizeof(float[AUDIO_PIECE * MAX_CHANNELS])];
    pcm_encode(bytes, interleaved, frames * base->format.channels, writer->encoding);
    writer->data_size += frames * frame_size(writer);
    return output_write(writer->output, bytes, frames * frame_size(writer));
}

static int finish(AudioWriter *base)
{
    PcmWriter *writer = (PcmWriter *)base;
    if (writer->header_size == 0 || !writer->output->seekable)
        return 0;
    uint8_t *header = writer->header;
    if (output_write(writer->output, "", writer->data_size % 2) < 0)
        return -1;
    return output_patch(writer->output, 0, header, build_header(header, writer, true));
}

static void destroy(AudioWriter *base)
{
    free(base);
}

static int start(AudioWriter *base, Output *output, const AudioSpec *spec)
{
    PcmWriter *writer = (PcmWriter *)base;
    writer->output = output;
    writer->encoding = spec->encoding;
    writer->tags = spec->tags;
    writer->seekable = output->seekable;
    if (spec->container == AUDIO_WAV)
        writer->header_size = build_header(writer->header, writer, false);
    return output_write(output, writer->header, writer->header_size);
}

const WriterType pcm_writer = {
    sizeof(PcmWriter) + MAX_WAV_HEADER, start, {.write = write_samples, finish, destroy}};
