/* Headerless samples. */
#include "src/formats/audio/sample_scale.h"

enum { BATCH = 8192 };

int read_raw(AudioReader *reader, PcmEncoding encoding, AudioFormat format)
{
    if (reader_begin(reader, "raw", format.rate, format.channels) < 0)
        return -1;
    SampleScale scale = {.encoding = encoding};
    const size_t frame_size = (size_t)pcm_size(encoding) * format.channels;
    Bytes held;
    while ((held = input_peek(reader->input, frame_size)).size >= frame_size) {
        const size_t frames = (held.size < BATCH ? held.size : BATCH) / frame_size;
        if (scale_deliver(&scale, reader, frames, INT64_MAX) < 0)
            return -1;
        input_skip(reader->input, (int64_t)(frames * frame_size));
    }
    if (held.size > 0)
        reader_warn_cut(reader);
    scale_finish(&scale, reader);
    return 0;
}
