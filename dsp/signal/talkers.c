#include "dsp/signal/talkers.h"

#include <math.h>
#include <stdlib.h>

/* Balances: a frame 11 dB louder on one side is that side's, and one 3 dB fainter may be bleed. */
#define ONE_SIDED 0.56f
#define BLEED 0.17f

/* A side is heard this many frames around any of its own, so that no word is chopped. */
enum { REACH = TALKERS_AHEAD - 1, LEAST_FRAMES = 3 };

void talkers_init(Talkers *talkers, int rate, bool forced)
{
    *talkers = (Talkers){.forced = forced};
    mixer_init(&talkers->mixer, rate, SIDES);
}

/* Most loud frames are one-sided even where two talkers overlap. In a room's stereo, few are. */
static bool are_apart(const Talkers *talkers, const StereoWindow *window)
{
    int loud = 0, one_sided = 0;
    bool differ = false;
    for (const StereoLevel *each = window->levels; each < window->levels + window->count; each++) {
        loud += each->loud;
        one_sided += each->loud && fabsf(stereo_balance(*each)) > ONE_SIDED;
        differ |= each->left != each->right;
    }
    if (talkers->forced)
        return talkers->apart || differ;
    return talkers->apart ? one_sided > 0 || loud < STEREO_PAST
                          : one_sided >= LEAST_FRAMES && 3 * one_sided >= loud;
}

void talkers_begin_frame(Talkers *talkers, const StereoWindow *window)
{
    talkers->were_apart |= talkers->apart = are_apart(talkers, window);
    bool own[SIDES] = {false};
    for (int i = 0; i < window->count; i++) {
        const float balance = stereo_balance(window->levels[i]);
        const bool counts = window->levels[i].loud && abs(i - window->now) <= REACH;
        own[0] |= counts && balance < BLEED;
        own[1] |= counts && balance > -BLEED;
    }
    if (talkers->apart && own[0] != own[1])
        talkers->main_side = own[1];
    /* Faint sound, such as the end of a word, goes to whoever spoke last. */
    for (int side = 0; side < SIDES; side++)
        talkers->heard[side] = side == talkers->main_side || (talkers->apart && own[side]);
}

void talkers_route(Talkers *talkers, float parted[SIDES][STEREO_PIECE], const float *interleaved,
                   size_t count)
{
    for (int side = 0; side < SIDES; side++)
        for (size_t i = 0; i < count; i++)
            parted[side][i] = talkers->heard[side] ? interleaved[SIDES * i + side] : 0;
    if (!talkers->apart)
        mixer_mix(&talkers->mixer, parted[talkers->main_side], interleaved, count);
}
