#include "dsp/signal/stereo.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/kernels/wide_loops.h"
#include "dsp/signal/ring.h"

/* In power: 25 dB below the peak, which falls by 0.6 dB a second; and -80 dBFS. */
#define LOUD_SHARE 0.003f
#define PEAK_DECAY 0.989f
#define AUDIBLE 1e-8f

enum { SUMS = 8 };

struct StereoDelay {
    StereoHandler handler;
    int rate, ahead;
    Ring *held;
    int64_t taken, given;    /* samples of each channel */
    int64_t measured, begun; /* frames */
    /* A sample's place in the frame picks its sums, so they do not depend on the pieces' sizes. */
    double sums[SUMS], squares[SUMS];
    bool differed, sounded; /* in any frame so far */
    StereoWindow window;
};

StereoDelay *stereo_delay_create(int rate, int ahead, StereoHandler handler)
{
    const size_t capacity =
        ring_capacity_for(2 * ((size_t)rate * 2 * ahead / 25 + STEREO_PIECE + 1));
    StereoDelay *delay = malloc(sizeof *delay + ring_bytes(capacity));
    if (delay)
        *delay = (StereoDelay){.handler = handler,
                               .rate = rate,
                               .ahead = ahead,
                               .held = ring_init(delay + 1, capacity)};
    return delay;
}

float stereo_balance(StereoLevel level)
{
    const float left = sqrtf(level.left), right = sqrtf(level.right);
    return left + right > 0 ? (right - left) / (left + right) : 0;
}

static int64_t frame_start(const StereoDelay *delay, int64_t frame)
{
    return frame * delay->rate * 2 / 25;
}

static WIDE_LOOPS void add_up(StereoDelay *delay, const float *values, size_t first, size_t count)
{
    double sums[SUMS], squares[SUMS];
    for (size_t lane = 0; lane < SUMS; lane++) {
        sums[lane] = delay->sums[(first + lane) % SUMS];
        squares[lane] = delay->squares[(first + lane) % SUMS];
    }
    size_t i = 0;
    for (; i + SUMS <= count; i += SUMS)
        for (size_t lane = 0; lane < SUMS; lane++) {
            sums[lane] += values[i + lane];
            squares[lane] += (double)values[i + lane] * values[i + lane];
        }
    for (size_t lane = 0; lane < SUMS; lane++) {
        const double rest = i + lane < count ? values[i + lane] : 0;
        delay->sums[(first + lane) % SUMS] = sums[lane] + rest;
        delay->squares[(first + lane) % SUMS] = squares[lane] + rest * rest;
    }
}

static float variance(const StereoDelay *delay, int channel, double count)
{
    double sum = 0, squares = 0;
    for (int lane = channel; lane < SUMS; lane += 2) {
        sum += delay->sums[lane];
        squares += delay->squares[lane];
    }
    return (float)fmin(fmax(0, squares / count - sum * sum / (count * count)), 1e12);
}

static void end_measuring(StereoDelay *delay)
{
    StereoWindow *window = &delay->window;
    const double count = (double)(delay->taken - frame_start(delay, delay->measured++));
    const StereoLevel level = {variance(delay, 0, count), variance(delay, 1, count), false};
    memset(delay->sums, 0, sizeof delay->sums);
    memset(delay->squares, 0, sizeof delay->squares);
    if (window->count == STEREO_PAST + delay->ahead)
        memmove(window->levels, window->levels + 1, --window->count * sizeof level);
    window->levels[window->count++] = level;
    delay->differed |= level.left != level.right;
    delay->sounded |= level.left > AUDIBLE;
    window->peak = fmaxf(fmaxf(window->peak * PEAK_DECAY, AUDIBLE), level.left + level.right);
    for (StereoLevel *each = window->levels; each < window->levels + window->count; each++)
        each->loud = each->left + each->right > fmaxf(LOUD_SHARE * window->peak, AUDIBLE);
}

static int begin_frame(StereoDelay *delay)
{
    delay->window.now = delay->window.count - (int)(delay->measured - delay->begun);
    const int64_t end = frame_start(delay, ++delay->begun);
    return delay->handler.begin_frame(delay->handler.context, &delay->window, end - delay->given);
}

/* Passes on the samples before `until`. */
static int release(StereoDelay *delay, int64_t until)
{
    int result = 0;
    while (delay->given < until && result >= 0) {
        if (delay->given == frame_start(delay, delay->begun) && (result = begin_frame(delay)) < 0)
            break;
        const int64_t end = frame_start(delay, delay->begun),
                      left = (end < until ? end : until) - delay->given;
        const size_t count = left < STEREO_PIECE ? (size_t)left : STEREO_PIECE;
        float piece[2 * STEREO_PIECE];
        ring_read(delay->held, piece, 2 * count);
        delay->given += (int64_t)count;
        result = delay->handler.samples(delay->handler.context, piece, count);
    }
    return result;
}

int stereo_delay_push(StereoDelay *delay, const float *interleaved, size_t count)
{
    int result = 0;
    for (size_t size; count > 0 && result >= 0; interleaved += 2 * size, count -= size) {
        const size_t room = frame_start(delay, delay->measured + 1) - delay->taken;
        size = count < room ? count : room;
        size = size < STEREO_PIECE ? size : STEREO_PIECE;
        add_up(delay, interleaved, 2 * (size_t)(delay->taken % SUMS), 2 * size);
        ring_write(delay->held, interleaved, 2 * size);
        delay->taken += (int64_t)size;
        if (size < room)
            continue;
        end_measuring(delay);
        const int ahead = delay->sounded && !delay->differed ? 1 : delay->ahead;
        result = release(delay, frame_start(delay, delay->measured - ahead + 1));
    }
    return result;
}

int stereo_delay_finish(StereoDelay *delay)
{
    if (delay->taken > frame_start(delay, delay->measured))
        end_measuring(delay);
    return release(delay, delay->taken);
}
