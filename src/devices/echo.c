#include "src/devices/echo.h"

#include <speex/speex_echo.h>
#include <speex/speex_preprocess.h>
#include <stdlib.h>

#include "dsp/ring.h"
#include "src/audio/pcm.h"

enum {
    MAX_BLOCK = 480,
    TAIL_BLOCKS = 25, /* of 10 ms: the devices' round trip and the room's echo */
    WINDOW_BLOCKS = 100,
    REFERENCE_CAPACITY = 1 << 15,
};

struct EchoCanceller {
    SpeexEchoState *filter;
    SpeexPreprocessState *suppressor;
    SampleHandler cleaned;
    void *context;
    Ring *reference;
    size_t block, held;
    size_t blocks, least_spare; /* of the reference, over the current window */
    float heard[MAX_BLOCK];
};

EchoCanceller *echo_create(int rate, SampleHandler cleaned, void *context)
{
    EchoCanceller *echo = malloc(sizeof *echo + ring_bytes(REFERENCE_CAPACITY));
    if (!echo)
        return NULL;
    const int block = rate / 100 < MAX_BLOCK ? rate / 100 : MAX_BLOCK;
    *echo = (EchoCanceller){.cleaned = cleaned,
                            .context = context,
                            .reference = ring_init(echo + 1, REFERENCE_CAPACITY),
                            .block = block};
    echo->filter = speex_echo_state_init(block, TAIL_BLOCKS * block);
    echo->suppressor = speex_preprocess_state_init(block, rate);
    speex_echo_ctl(echo->filter, SPEEX_ECHO_SET_SAMPLING_RATE, &rate);
    /* It is there for what echo the filter leaves. Noise is the codec's to keep. */
    speex_preprocess_ctl(echo->suppressor, SPEEX_PREPROCESS_SET_NOISE_SUPPRESS, &(int){0});
    speex_preprocess_ctl(echo->suppressor, SPEEX_PREPROCESS_SET_ECHO_STATE, echo->filter);
    return echo;
}

void echo_destroy(EchoCanceller *echo)
{
    if (!echo)
        return;
    speex_preprocess_state_destroy(echo->suppressor);
    speex_echo_state_destroy(echo->filter);
    free(echo);
}

int echo_played(void *canceller, const float *samples, size_t count)
{
    ring_write(((EchoCanceller *)canceller)->reference, samples, count);
    return 0;
}

/*
 * The filter needs the reference to come before its echo, by a steady time. Running dry delays the
 * reference until it no longer does; a backlog that is never used is thrown away.
 */
static void take_reference(EchoCanceller *echo, float *block)
{
    ring_read(echo->reference, block, echo->block);
    const size_t spare = ring_count(echo->reference);
    echo->least_spare = echo->blocks == 0 || spare < echo->least_spare ? spare : echo->least_spare;
    echo->blocks = (echo->blocks + 1) % WINDOW_BLOCKS;
    if (echo->blocks == 0 && echo->least_spare > 2 * echo->block)
        ring_read(echo->reference, NULL, echo->least_spare);
}

static int clean_block(EchoCanceller *echo)
{
    float samples[MAX_BLOCK] = {0};
    spx_int16_t heard[MAX_BLOCK], played[MAX_BLOCK], cleaned[MAX_BLOCK];
    take_reference(echo, samples);
    for (size_t i = 0; i < echo->block; i++) {
        played[i] = (spx_int16_t)pcm_integer(samples[i], 0x1p15f);
        heard[i] = (spx_int16_t)pcm_integer(echo->heard[i], 0x1p15f);
    }
    speex_echo_cancellation(echo->filter, heard, played, cleaned);
    speex_preprocess_run(echo->suppressor, cleaned);
    for (size_t i = 0; i < echo->block; i++)
        samples[i] = (float)cleaned[i] * 0x1p-15f;
    echo->held = 0;
    return echo->cleaned(echo->context, samples, echo->block);
}

int echo_heard(void *canceller, const float *samples, size_t count)
{
    EchoCanceller *echo = canceller;
    for (size_t i = 0; i < count; i++) {
        echo->heard[echo->held++] = samples[i];
        if (echo->held == echo->block && clean_block(echo) < 0)
            return -1;
    }
    return 0;
}
