/* Fuzzes the readers of what ffmpeg writes: its samples, its messages and its list of tags. */
#include <stdlib.h>
#include <string.h>

#include "src/formats/audio/ffmpeg.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int begin(void *context, AudioFormat format)
{
    (void)context;
    if (format.rate < MIN_RATE || format.channels < 1 || format.channels > MAX_CHANNELS)
        abort();
    return 0;
}

static int take_samples(void *context, const float *interleaved, size_t frames)
{
    (void)interleaved;
    *(size_t *)context += frames;
    return 0;
}

/* Returns the number of frames, or SIZE_MAX after a failure. */
static size_t decode(Bytes bytes, size_t piece, FfmpegReport *report)
{
    static Input input = {.name = "ffmpeg", .quiet = true};
    static Error error;
    error = (Error){0};
    input.error = &error;
    size_t frames = 0;
    AudioReader reader = {.input = &input, .sink = {begin, take_samples, &frames}};
    FfmpegDecoder decoder = {.reader = &reader, .kind = "other"};
    for (size_t at = 0; at < bytes.size; at += piece) {
        const Bytes part = {bytes.bytes + at, bytes.size - at < piece ? bytes.size - at : piece};
        ffmpeg_report_add(report, part);
        if (!error_is_set(&error))
            ffmpeg_decoder_take(&decoder, part);
    }
    return error_is_set(&error) ? SIZE_MAX : frames;
}

/* Neither result may depend on how the bytes arrive. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FfmpegReport whole = {0}, cut = {0};
    const Bytes bytes = {data, size};
    static Tags tags;
    tags_clear(&tags);
    ffmetadata_take(&(Ffmetadata){.tags = &tags}, bytes);
    if (decode(bytes, size, &whole) != decode(bytes, 1 + size % 61, &cut) ||
        whole.audio_tracks != cut.audio_tracks || strcmp(whole.problem, cut.problem) != 0)
        abort();
    return 0;
}
