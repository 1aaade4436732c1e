#include "src/speech/tts/moss_guard.h"

#include <math.h>

#include "models/moss/tts.h"

/* Silence is 30 dB below the loudest frame, but within these limits, since a voice may be quiet. */
#define SILENT_SHARE 1e-3
#define ALWAYS_SILENT 1e-6
#define NEVER_SILENT 1e-5

enum { KEPT_SILENCE = 6, STALLED_SILENCE = 60, SPARE_FRAMES = 25, MOST_FRAMES_PER_TOKEN = 7 };

bool guard_allows_stop(const Guard *guard)
{
    return guard->frames >= guard->tokens;
}

bool guard_keeps(Guard *guard, const float *samples, size_t count)
{
    double energy = 0;
    for (size_t i = 0; i < count; i++)
        energy += samples[i] * samples[i];
    const double power = energy / (double)count;
    guard->loudest = fmax(guard->loudest, power);
    const bool silent =
        power < fmax(ALWAYS_SILENT, fmin(NEVER_SILENT, SILENT_SHARE * guard->loudest));
    guard->frames++;
    guard->voiced += !silent;
    guard->silent_run = silent ? guard->silent_run + 1 : 0;
    return guard->silent_run <= KEPT_SILENCE;
}

static bool has_run_on(const Guard *guard)
{
    return guard->voiced >= SPARE_FRAMES + MOST_FRAMES_PER_TOKEN * guard->tokens ||
           guard->frames >= MAX_SPOKEN_FRAMES;
}

bool guard_demands_stop(const Guard *guard)
{
    return has_run_on(guard) || guard->silent_run >= STALLED_SILENCE;
}

Verdict guard_verdict(const Guard *guard)
{
    if (has_run_on(guard))
        return SPEECH_RAN_ON;
    if (guard->silent_run >= STALLED_SILENCE)
        return SPEECH_STALLED;
    return 2 * guard->voiced < 3 * guard->tokens ? SPEECH_TOO_SHORT : SPEECH_FINE;
}
