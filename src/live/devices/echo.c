#include "src/live/devices/echo.h"

#include <speex/speex_echo.h>
#include <speex/speex_preprocess.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/signal/ring.h"
#include "src/formats/audio/pcm.h"
#include "src/live/devices/echo_path.h"

enum {
    MAX_BLOCK = 480,
    TAIL_BLOCKS = 25, /* of 10 ms: the devices' round trip and the room's echo */
    WINDOW_BLOCKS = 100,
    HARMLESS_WAIT_BLOCKS = 2,
    MAX_WAIT_BLOCKS = 15,
    REFERENCE_CAPACITY = 1 << 15,
};

struct EchoCanceller {
    SpeexEchoState *filter;
    SpeexPreprocessState *suppressor;
    EchoPath *path;
    SampleHandler cleaned;
    void *context;
    Ring *reference;
    size_t block, held;
    size_t blocks, least_spare, late_blocks; /* the reference's timing, over the current window */
    bool aligned;
    float heard[(MAX_WAIT_BLOCKS + 1) * MAX_BLOCK];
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
    echo->path = echo_path_create(rate);
    if (!echo->filter || !echo->suppressor || !echo->path) {
        echo_destroy(echo);
        return NULL;
    }
    speex_echo_ctl(echo->filter, SPEEX_ECHO_SET_SAMPLING_RATE, &rate);
    /* The preprocessor only suppresses residual echo. Noise is left for the codec. */
    speex_preprocess_ctl(echo->suppressor, SPEEX_PREPROCESS_SET_NOISE_SUPPRESS, &(int){0});
    speex_preprocess_ctl(echo->suppressor, SPEEX_PREPROCESS_SET_ECHO_STATE, echo->filter);
    return echo;
}

void echo_destroy(EchoCanceller *echo)
{
    if (!echo)
        return;
    if (echo->suppressor)
        speex_preprocess_state_destroy(echo->suppressor);
    if (echo->filter)
        speex_echo_state_destroy(echo->filter);
    echo_path_destroy(echo->path);
    free(echo);
}

static int queue_reference(void *ring, const float *samples, size_t count)
{
    ring_write(ring, samples, count);
    return 0;
}

int echo_played(void *canceller, const float *samples, size_t count)
{
    EchoCanceller *echo = canceller;
    return echo_path_resample(echo->path, samples, count, queue_reference, echo->reference);
}

/*
 * The adaptive filter needs the reference to lead its echo by a constant delay: each shift costs
 * seconds of convergence. So if the reference is occasionally late, the microphone's block waits
 * for it. If it is often late, we stop waiting for one window, which shifts the reference for good.
 * Reference samples that stay unused for a whole window are dropped.
 */
static bool is_block_due(const EchoCanceller *echo)
{
    const bool patient = echo->aligned && ring_count(echo->reference) < echo->block;
    return echo->held >= (patient ? MAX_WAIT_BLOCKS + 1 : 1) * echo->block;
}

static void take_reference(EchoCanceller *echo, float *block)
{
    ring_read(echo->reference, block, echo->block);
    const size_t spare = ring_count(echo->reference);
    echo->least_spare = echo->blocks == 0 || spare < echo->least_spare ? spare : echo->least_spare;
    echo->late_blocks += echo->held > (HARMLESS_WAIT_BLOCKS + 1) * echo->block;
    echo->blocks = (echo->blocks + 1) % WINDOW_BLOCKS;
    if (echo->blocks > 0)
        return;
    if (echo->least_spare > 2 * echo->block)
        ring_read(echo->reference, NULL, echo->least_spare);
    echo->aligned = echo->late_blocks < WINDOW_BLOCKS / 4;
    echo->late_blocks = 0;
}

static int clean_block(EchoCanceller *echo)
{
    float samples[MAX_BLOCK] = {0};
    spx_int16_t heard[MAX_BLOCK], played[MAX_BLOCK], cleaned[MAX_BLOCK];
    take_reference(echo, samples);
    if (echo_path_align(echo->path, echo->heard, samples, echo->block))
        speex_echo_state_reset(echo->filter);
    for (size_t i = 0; i < echo->block; i++) {
        played[i] = (spx_int16_t)pcm_integer(samples[i], 0x1p15f);
        heard[i] = (spx_int16_t)pcm_integer(echo->heard[i], 0x1p15f);
    }
    speex_echo_cancellation(echo->filter, heard, played, cleaned);
    speex_preprocess_run(echo->suppressor, cleaned);
    for (size_t i = 0; i < echo->block; i++)
        samples[i] = (float)cleaned[i] * 0x1p-15f;
    echo->held -= echo->block;
    memmove(echo->heard, echo->heard + echo->block, echo->held * sizeof *echo->heard);
    return echo->cleaned(echo->context, samples, echo->block);
}

int echo_heard(void *canceller, const float *samples, size_t count)
{
    EchoCanceller *echo = canceller;
    for (size_t i = 0; i < count; i++) {
        echo->heard[echo->held++] = samples[i];
        while (is_block_due(echo))
            if (clean_block(echo) < 0)
                return -1;
    }
    return 0;
}
