#include "src/live/barge_in.h"

#include <math.h>
#include <string.h>

#define LEAST_SPEECH_POWER 1e-5f /* 50 dB below full scale */
#define ABOVE_ECHO 4.0f

enum {
    ONSET = 20,       /* newest blocks, left out of the echo level: they may hold the user */
    LEAST_KNOWN = 30, /* blocks of echo to measure before barge-in is allowed */
    LOUD_RUN = 3,
    CONFIRM_BLOCKS = 40, /* blocks that a paused voice waits for speech before it resumes */
    DETECTOR_LAG = 15,
};

static void remember(Barge *barge, float power)
{
    memmove(barge->history, barge->history + 1, sizeof barge->history - sizeof power);
    barge->history[BARGE_HISTORY - 1] = power;
    barge->known += barge->known < BARGE_HISTORY;
}

static float threshold_of(const Barge *barge)
{
    float most = 0;
    for (int i = 0; i < BARGE_HISTORY - ONSET; i++)
        most = barge->history[i] > most ? barge->history[i] : most;
    return fmaxf(ABOVE_ECHO * most, LEAST_SPEECH_POWER);
}

static BargeVerdict step_paused(Barge *barge, BargeBlock block)
{
    if (++barge->paused_for <= block.echo_blocks) {
        barge->peak = fmaxf(barge->peak, block.power);
    } else if (block.speech && block.power > barge->threshold) {
        memset(barge->history + BARGE_HISTORY - ONSET, 0, ONSET * sizeof *barge->history);
        barge->paused_for = barge->echo_left = 0;
        return BARGE_INTERRUPT;
    } else if (barge->paused_for > block.echo_blocks + CONFIRM_BLOCKS) {
        barge->history[BARGE_HISTORY - ONSET - 1] = barge->peak;
        barge->paused_for = 0;
        return BARGE_IGNORE;
    }
    return BARGE_PAUSE;
}

BargeVerdict barge_step(Barge *barge, BargeBlock block)
{
    if (barge->paused_for > 0)
        return step_paused(barge, block);
    barge->echo_left = block.playing ? block.echo_blocks + DETECTOR_LAG
                                     : barge->echo_left - (barge->echo_left > 0);
    if (!block.playing) {
        barge->loud_run = 0;
        return barge->echo_left > 0 ? BARGE_IGNORE : BARGE_LISTEN;
    }
    remember(barge, block.power);
    barge->threshold = threshold_of(barge);
    barge->loud_run = block.power > barge->threshold ? barge->loud_run + 1 : 0;
    if (barge->loud_run < LOUD_RUN || barge->known < block.echo_blocks + LEAST_KNOWN)
        return BARGE_IGNORE;
    barge->loud_run = 0;
    barge->paused_for = 1;
    barge->peak = block.power;
    return BARGE_PAUSE;
}
