/* What the readers share. */
#include "src/formats/audio/reader.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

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
    gap_budget_note_format(&reader->gaps, (int)rate, (int)channels);
    return reader->sink.begin(reader->sink.context, reader->format);
}

/* With no early exit, this loop vectorises. */
static bool all_in_range(const float *samples, size_t count)
{
    int outside = 0;
    for (size_t i = 0; i < count; i++)
        outside |= !(fabsf(samples[i]) <= FAR_PAST_FULL_SCALE);
    return !outside;
}

static int check_samples(AudioReader *reader, const float *interleaved, size_t frames)
{
    const size_t channels = reader->format.channels;
    if (all_in_range(interleaved, frames * channels))
        return 0;
    for (size_t i = 0; i < frames * channels; i++) {
        if (fabsf(interleaved[i]) <= FAR_PAST_FULL_SCALE)
            continue;
        const size_t frame = i / channels;
        const double seconds = reader->seconds + (double)frame / reader->format.rate;
        if (!isfinite(interleaved[i]))
            return INPUT_FAIL(reader->input, "the sample at %.3f s is %s", seconds,
                              isnan(interleaved[i]) ? "NaN (not a number)" : "infinite");
        if (!reader->too_loud)
            input_warn(reader->input,
                       "the sample at %.3f s is %g, far beyond the full scale of 1; "
                       "such audio comes out distorted",
                       seconds, interleaved[i]);
        reader->too_loud = true;
    }
    return 0;
}

/* How many of the next `most` frames come before a time. */
static size_t frames_before(const AudioReader *reader, double seconds, size_t most)
{
    return (size_t)fmax(
        0, fmin(round((seconds - reader->seconds) * reader->format.rate), (double)most));
}

static int pass_on(AudioReader *reader, const float *interleaved, size_t frames)
{
    for (size_t piece; (piece = MIN(frames, AUDIO_PIECE)) > 0; frames -= piece) {
        const size_t first = frames_before(reader, reader->span.start, piece),
                     end = frames_before(reader, span_end(reader->span), piece);
        const float *kept = interleaved + first * reader->format.channels;
        if (end > first && (check_samples(reader, kept, end - first) < 0 ||
                            reader->sink.samples(reader->sink.context, kept, end - first) < 0))
            return -1;
        reader->seconds += (double)piece / reader->format.rate;
        reader->reached_end = frames_before(reader, span_end(reader->span), 1) == 0;
        if (reader->reached_end)
            return -1;
        interleaved += piece * reader->format.channels;
    }
    return 0;
}

int reader_deliver(AudioReader *reader, const float *interleaved, size_t frames)
{
    reader->kept_any |= frames > 0;
    return pass_on(reader, interleaved, frames);
}

int reader_deliver_pcm(AudioReader *reader, const uint8_t *bytes, size_t frames,
                       PcmEncoding encoding)
{
    for (size_t piece; (piece = MIN(frames, AUDIO_PIECE)) > 0; frames -= piece) {
        float samples[AUDIO_PIECE * MAX_CHANNELS];
        const size_t count = piece * reader->format.channels;
        pcm_decode(samples, bytes, count, encoding);
        if (reader_deliver(reader, samples, piece) < 0)
            return -1;
        bytes += count * pcm_size(encoding);
    }
    return 0;
}

static int pass_silence(AudioReader *reader, int64_t frames)
{
    static const float silence[AUDIO_PIECE * MAX_CHANNELS];
    for (size_t piece; (piece = MIN(frames, AUDIO_PIECE)) > 0; frames -= (int64_t)piece)
        if (pass_on(reader, silence, piece) < 0)
            return -1;
    return 0;
}

int reader_fill_pause(AudioReader *reader, double seconds)
{
    if (gap_budget_spend(&reader->gaps, input_lookahead(reader->input), seconds))
        return pass_silence(reader, llround(seconds * reader->format.rate));
    input_warn(reader->input,
               "a gap of %.2f s at %.2f s is left out, being too long for the file's size", seconds,
               reader->seconds);
    return 0;
}

int reader_fill_gap(AudioReader *reader, int64_t frames)
{
    const double seconds = (double)frames / reader->format.rate;
    reader->lost_any = true;
    if (frames <= 0) {
        input_warn(reader->input, "damaged at %.2f s", reader->seconds);
        return 0;
    }
    if (!gap_budget_spend(&reader->gaps, input_lookahead(reader->input), seconds)) {
        input_warn(reader->input,
                   "damaged at %.2f s; the %.2f s that are missing are left out, "
                   "being too long for the file's size",
                   reader->seconds, seconds);
        return 0;
    }
    input_warn(reader->input, "damaged at %.2f s; silence stands in for %.2f s", reader->seconds,
               seconds);
    return pass_silence(reader, frames);
}

void reader_warn_cut(AudioReader *reader)
{
    reader->lost_any = true;
    input_warn(reader->input, "truncated; kept the first %.2f s", reader->seconds);
}

void reader_warn_ignored(AudioReader *reader, int64_t bytes)
{
    enum { LARGEST_STRAY_TAG = 512 };
    if (bytes <= LARGEST_STRAY_TAG)
        return;
    reader->lost_any = true;
    input_warn(reader->input, "ignored %" PRId64 " bytes of no known format after %.2f s", bytes,
               reader->seconds);
}

int audio_sink_write(const AudioSink *sink, const float *interleaved, int frames, int channels)
{
    for (int start = 0; start < frames; start += AUDIO_PIECE)
        if (sink->samples(sink->context, interleaved + start * channels,
                          MIN(frames - start, AUDIO_PIECE)) < 0)
            return -1;
    return 0;
}
