#include "src/live/microphone.h"

#include <math.h>
#include <string.h>

#define WANTED_DB (-24.0f)
#define MOST_DB 24.0f
#define LEAST_DB (-12.0f)
#define DB_PER_SECOND 8.0f
#define POWER_SECONDS 0.4f
#define PEAK 0.9f

/* Silence round an announcement, so that the frames at its ends hold nothing of a muted microphone.
 */
#define BEFORE_SECONDS 0.2
#define AFTER_SECONDS 1.0

/* The gain moves only during speech, or it would bring up the noise in every pause. */
static void level(Microphone *microphone, float *samples, size_t count, float seconds, bool speech)
{
    float peak = 1e-9f, energy = 0;
    for (size_t i = 0; i < count; i++)
        peak = fmaxf(peak, fabsf(samples[i]));
    microphone->decibels = fminf(microphone->decibels, 20 * log10f(PEAK / peak));
    const float gain = powf(10, microphone->decibels / 20);
    for (size_t i = 0; i < count; i++) {
        samples[i] *= gain;
        energy += samples[i] * samples[i];
    }
    if (!speech)
        return;
    microphone->power += (energy / (float)count - microphone->power) * seconds / POWER_SECONDS;
    const float lack = WANTED_DB - 10 * log10f(microphone->power + 1e-12f),
                step = fminf(fmaxf(lack, -DB_PER_SECOND), DB_PER_SECOND) * seconds;
    microphone->decibels = fminf(fmaxf(microphone->decibels + step, LEAST_DB), MOST_DB);
}

void microphone_process(Microphone *microphone, Live *live, float *samples, size_t count,
                        bool silenced)
{
    const double seconds =
        (double)count / speechcodec_model_get(live->codec->model, SPEECHCODEC_RATE);
    if (speech_queue_settle(live->announcements) > 0)
        microphone->after = AFTER_SECONDS;
    microphone->after = fmax(0, microphone->after - seconds);
    microphone->replaced = microphone->after > 0 ? microphone->replaced + seconds : 0;
    if (silenced || microphone->after > 0)
        memset(samples, 0, count * sizeof *samples);
    else if (live->settings.audio.levelling)
        level(microphone, samples, count, (float)seconds, live->meters->speech > 0.5f);
    live->meters->announcing = microphone->replaced > BEFORE_SECONDS &&
                               speech_queue_take(live->announcements, samples, count) > 0;
}
