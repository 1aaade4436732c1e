#include "src/codec/splitter.h"

#include <math.h>

#include "src/codec/speechcodec.h"

/* Swings of the balance. Two talkers 7 dB to either side have the first. The gap is hysteresis. */
#define SPLIT_ABOVE 0.75f
#define JOIN_BELOW 0.5f
/* A frame 18 dB below the peak is a pause, in which a change is not heard. */
#define PAUSE_SHARE 0.016f
/* The balance moves only for a change of about 1 dB, since each move costs two bytes. */
#define LEAST_MOVE 0.06f

/* A split waits for a pause until the second talker is this many frames away. */
enum { URGENT_FRAMES = 6 };

void splitter_init(Splitter *splitter, int rate)
{
    *splitter = (Splitter){0};
    mixer_init(&splitter->mixer, rate, 2);
}

/* The range of the balance over the first loud frames, without the extreme at either end. */
static float swing(const StereoWindow *window, int frames)
{
    float low[2] = {1, 1}, high[2] = {-1, -1};
    for (int i = 0; i < frames && i < window->count; i++) {
        if (!window->levels[i].loud)
            continue;
        const float balance = stereo_balance(window->levels[i]);
        low[1] = fminf(low[1], fmaxf(low[0], balance));
        low[0] = fminf(low[0], balance);
        high[1] = fmaxf(high[1], fminf(high[0], balance));
        high[0] = fmaxf(high[0], balance);
    }
    return high[1] - low[1];
}

static bool is_pause(const StereoWindow *window)
{
    const StereoLevel now = window->levels[window->now];
    return now.left + now.right < PAUSE_SHARE * window->peak;
}

static int follow_balance(int old, const StereoWindow *window)
{
    StereoLevel total = {0};
    for (const StereoLevel *each = window->levels; each < window->levels + window->count; each++)
        if (each->loud)
            total = (StereoLevel){total.left + each->left, total.right + each->right, true};
    const float balance = stereo_balance(total), steps = balance * SPEECHCODEC_FULL_BALANCE;
    const float least =
        fmaxf(0.75f, LEAST_MOVE * SPEECHCODEC_FULL_BALANCE * (1 - balance * balance));
    if (!total.loud || fabsf(steps - (float)old) < least)
        return old;
    return fabsf(balance) < LEAST_MOVE ? 0 : (int)lrintf(steps);
}

void splitter_begin_frame(Splitter *splitter, const StereoWindow *window, size_t length)
{
    const float whole = swing(window, window->count);
    const bool was_split = splitter->split, pause = is_pause(window) || !splitter->begun;
    if (was_split)
        splitter->split = whole >= JOIN_BELOW || !pause;
    else if (whole > SPLIT_ABOVE)
        splitter->split = pause || swing(window, window->now + URGENT_FRAMES) > SPLIT_ABOVE;
    if (splitter->split)
        splitter->balance = -SPEECHCODEC_FULL_BALANCE;
    else if (whole <= SPLIT_ABOVE)
        splitter->balance = follow_balance(splitter->balance, window);
    /* The right channel moves over during a run's first frame, as the decoder's balance does. */
    const bool fades = splitter->split && !was_split && splitter->begun;
    splitter->share = fades ? 0 : 1;
    splitter->step = fades ? 1 / (float)length : 0;
    splitter->begun = true;
}

void splitter_route(Splitter *splitter, float *first, float *right, const float *interleaved,
                    size_t count)
{
    mixer_mix(&splitter->mixer, first, interleaved, count);
    for (size_t i = 0; splitter->split && i < count; i++) {
        const float share = splitter->share += splitter->step;
        first[i] = (1 - share) * first[i] + share * interleaved[2 * i] / 2;
        right[i] = share * interleaved[2 * i + 1] / 2;
    }
}
