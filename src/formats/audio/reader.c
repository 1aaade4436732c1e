/* What the readers share, and the reader of headerless samples. */
#include "src/formats/audio/reader.h"

#include <inttypes.h>
#include <math.h>

int reader_begin(AudioReader *reader, const char *kind, int64_t rate, int64_t channels)
{
    if (rate < MIN_RATE || rate > MAX_RATE)
        return INPUT_FAIL(reader->input, "a sample rate of %" PRId64 " Hz is outside %d to %d",
                          rate, MIN_RATE, MAX_RATE);
    if (channels < 1 || channels > MAX_CHANNELS)
        return INPUT_FAIL(reader->input, "%" PRId64 " channels are outside 1 to %d", channels,
                          MAX_CHANNELS);
    reader->kind = kind;
    if (rate == reader->format.rate && channels == reader->format.channels)
        return 0;
    reader->format = (AudioFormat){(int)rate, (int)channels};
    return reader->sink.begin(reader->sink.context, reader->format);
}

static int check_finite(AudioReader *reader, const float *interleaved, size_t frames)
{
    const size_t channels = reader->format.channels;
    for (size_t i = 0; i < frames * channels; i++) {
        if (!isfinite(interleaved[i])) {
            const size_t frame = i / channels;
            return INPUT_FAIL(reader->input, "the sample at %.3f s is %s",
                              reader->seconds + (double)frame / reader->format.rate,
                              isnan(interleaved[i]) ? "NaN (not a number)" : "infinite");
        }
    }
    return 0;
}

static size_t next_piece(size_t frames)
{
    return frames < AUDIO_PIECE ? frames : AUDIO_PIECE;
}

int reader_deliver(AudioReader *reader, const float *interleaved, size_t frames)
{
    for (size_t piece; (piece = next_piece(frames)) > 0; frames -= piece) {
        if (check_finite(reader, interleaved, piece) < 0 ||
            reader->sink.samples(reader->sink.context, interleaved, piece) < 0)
            return -1;
        reader->seconds += (double)piece / reader->format.rate;
        interleaved += piece * reader->format.channels;
    }
    return 0;
}

int reader_deliver_pcm(AudioReader *reader, const uint8_t *bytes, size_t frames,
                       PcmEncoding encoding)
{
    for (size_t piece; (piece = next_piece(frames)) > 0; frames -= piece) {
        float samples[AUDIO_PIECE * MAX_CHANNELS];
        const size_t count = piece * reader->format.channels;
        pcm_decode(samples, bytes, count, encoding);
        if (reader_deliver(reader, samples, piece) < 0)
            return -1;
        bytes += count * pcm_size(encoding);
    }
    return 0;
}

int reader_fill_gap(AudioReader *reader, int64_t frames)
{
    static const float silence[AUDIO_PIECE * MAX_CHANNELS];
    if (frames <= 0 || frames > (int64_t)MAX_GAP_SECONDS * reader->format.rate) {
        input_warn(reader->input, "damaged at %.2f s", reader->seconds);
        return 0;
    }
    input_warn(reader->input, "damaged at %.2f s; silence stands in for %.2f s", reader->seconds,
               (double)frames / reader->format.rate);
    for (size_t piece; (piece = next_piece(frames)) > 0; frames -= (int64_t)piece)
        if (reader_deliver(reader, silence, piece) < 0)
            return -1;
    return 0;
}

void reader_warn_cut(AudioReader *reader)
{
    input_warn(reader->input, "truncated; kept the first %.2f s", reader->seconds);
}

int read_raw(AudioReader *reader, PcmEncoding encoding, AudioFormat format)
{
    if (reader_begin(reader, "raw", format.rate, format.channels) < 0)
        return -1;
    const size_t frame_size = (size_t)pcm_size(encoding) * format.channels;
    Bytes held;
    while ((held = input_peek(reader->input, frame_size)).size >= frame_size) {
        const size_t frames = next_piece(held.size / frame_size);
        if (reader_deliver_pcm(reader, held.bytes, frames, encoding) < 0)
            return -1;
        input_skip(reader->input, (int64_t)(frames * frame_size));
    }
    if (held.size > 0)
        reader_warn_cut(reader);
    return 0;
}
