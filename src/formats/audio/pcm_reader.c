/* Uncompressed samples, bare or inside a WAV file. */
#include <math.h>

#include "dsp/bytes.h"
#include "src/formats/audio/reader.h"
#include "src/formats/joins.h"

/* Look-ahead in bytes. The short window is enough for normal audio, so pipes have low latency. */
enum { SHORT_WINDOW = 4096, LONG_WINDOW = 1 << 16 };

/* Peeks at up to `size` bytes of audio from `first`, the first sample that is not zero. */
static Bytes peek_window(Input *input, size_t first, size_t size, int64_t left)
{
    const size_t end = (int64_t)(first + size) < left ? first + size : (size_t)left;
    const size_t found = bytes_before_mark(input, MARK_FILE | MARK_INFO_LIST, -1, end, end);
    return (Bytes){input_peek(input, 0).bytes + first, found > first ? found - first : 0};
}

typedef struct {
    size_t nonzero, large, whole;
    float peak;
} FloatCounts;

static FloatCounts count_floats(Bytes window, PcmEncoding encoding)
{
    FloatCounts counts = {0};
    for (size_t i = 0, size = pcm_size(encoding); i + size <= window.size; i += size) {
        float sample;
        pcm_decode(&sample, window.bytes + i, 1, encoding);
        counts.nonzero += sample != 0;
        counts.large += fabsf(sample) >= 1;
        counts.whole += sample != 0 && sample == truncf(sample);
        counts.peak = fmaxf(counts.peak, fabsf(sample));
    }
    return counts;
}

/* Loud audio or one spike must not be mistaken for integers, or scaling would silence the rest. */
static void detect_float_scale(SampleScale *scale, Input *input, size_t first, int64_t left)
{
    enum { FEWEST = 100 };
    if (count_floats(peek_window(input, first, SHORT_WINDOW, left), scale->encoding).large == 0)
        return;
    const FloatCounts counts =
        count_floats(peek_window(input, first, LONG_WINDOW, left), scale->encoding);
    if (counts.nonzero < FEWEST ||
        (counts.whole == counts.nonzero
             ? counts.peak < 2
             : counts.peak < FAR_PAST_FULL_SCALE || 2 * counts.large < counts.nonzero))
        return;
    scale->full_scale = 0x1p15f;
    input_warn(input,
               "its floats go far beyond full scale; reading them as the values of integers");
}

/* Whether the top byte is zero, or the sign extension of the low 24 bits. */
static bool fits_low_end(const uint8_t *sample)
{
    return sample[3] == 0 || (sample[3] == 0xFF && sample[2] >= 0x80);
}

typedef struct {
    size_t samples, too_wide, low_bytes, bare_negatives, signed_negatives;
} IntegerCounts;

static IntegerCounts count_integers(Bytes window)
{
    IntegerCounts counts = {.samples = window.size / 4};
    for (const uint8_t *sample = window.bytes; sample < window.bytes + 4 * counts.samples;
         sample += 4) {
        counts.too_wide += !fits_low_end(sample);
        counts.low_bytes += sample[0] != 0;
        counts.bare_negatives += sample[3] == 0 && sample[2] >= 0xF0;
        counts.signed_negatives += sample[3] != 0;
    }
    return counts;
}

static bool is_low_end(IntegerCounts counts, ScaleClaim claim)
{
    const bool unextended =
        counts.signed_negatives == 0 && 8 * counts.bare_negatives > counts.samples;
    return counts.too_wide == 0 && (claim == CLAIM_24_BITS || unextended ||
                                    (claim == CLAIM_HIGH_24_BITS && counts.low_bytes > 0));
}

static void detect_integer_scale(SampleScale *scale, Input *input, size_t first, int64_t left)
{
    scale->low_end =
        is_low_end(count_integers(peek_window(input, first, SHORT_WINDOW, left)), scale->claim) &&
        is_low_end(count_integers(peek_window(input, first, LONG_WINDOW, left)), scale->claim);
    if (scale->low_end && scale->claim != CLAIM_24_BITS)
        input_warn(input, "its samples are 24 bits in the low end of 32; reading them so");
}

static void detect_scale(SampleScale *scale, Input *input, size_t size, int64_t left)
{
    const uint8_t *bytes = input_peek(input, 0).bytes;
    size_t first = 0;
    while (first < size && bytes[first] == 0)
        first++;
    if (first == size)
        return;
    scale->scale_known = true;
    (scale->encoding == PCM_S32 ? detect_integer_scale : detect_float_scale)(
        scale, input, first - first % pcm_size(scale->encoding), left);
}

static void correct(SampleScale *scale, AudioReader *reader, float *sample, const uint8_t *bytes)
{
    if (scale->low_end && !fits_low_end(bytes)) {
        scale->low_end = false;
        input_warn(reader->input, "took its faint start for 24 bits in the low end of 32, so that "
                                  "is 48 dB too loud");
    }
    if (scale->low_end)
        *sample = (float)(int32_t)(get_le(bytes, 3) << 8) * 0x1p-31f;
    /* A sample that exceeds the assumed scale shows that the integers have 24 or 32 bits. */
    while (scale->full_scale > 0 && scale->full_scale < 0x1p31f &&
           fabsf(*sample) > 4 * scale->full_scale)
        scale->full_scale *= 0x1p8f;
    if (scale->full_scale > 0)
        *sample /= scale->full_scale;
    if (fabsf(*sample) > scale->peak)
        scale->peak = fabsf(*sample);
}

int scale_deliver(SampleScale *scale, AudioReader *reader, size_t frames, int64_t left)
{
    const size_t size = pcm_size(scale->encoding), channels = reader->format.channels;
    if (size < 4)
        return reader_deliver_pcm(reader, input_peek(reader->input, 0).bytes, frames,
                                  scale->encoding);
    if (!scale->scale_known)
        detect_scale(scale, reader->input, frames * channels * size, left);
    for (size_t done = 0, piece; done < frames; done += piece) {
        piece = frames - done < AUDIO_PIECE ? frames - done : AUDIO_PIECE;
        const uint8_t *bytes = input_peek(reader->input, 0).bytes + done * channels * size;
        float samples[AUDIO_PIECE * MAX_CHANNELS];
        pcm_decode(samples, bytes, piece * channels, scale->encoding);
        for (size_t i = 0; i < piece * channels; i++)
            correct(scale, reader, &samples[i], bytes + i * size);
        if (reader_deliver(reader, samples, piece) < 0)
            return -1;
    }
    return 0;
}

void scale_finish(const SampleScale *scale, AudioReader *reader)
{
    if (scale->encoding == PCM_S32 && !scale->low_end && scale->peak > 0x1p-16f &&
        scale->peak <= 0x1p-8f)
        input_warn(reader->input, "never uses its top 8 bits; if it is 24 bits in the low end of "
                                  "32, it was read 48 dB too faint");
}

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
