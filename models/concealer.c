#include "models/concealer.h"

#include <string.h>

/* Forecasts blur after two frames. From there each is 6 dB down, until the rest are silent. */
enum { FULL_GAIN_FRAMES = 2, AUDIBLE_FRAMES = 8 };

void concealer_init(Concealer *concealer, const Heads *heads, bool repeat, Arena *arena)
{
    *concealer = (Concealer){.repeat = repeat};
    heads_state_init(&concealer->heads, heads, arena);
}

static void remember(Concealer *concealer, const Frame *frame)
{
    if (concealer->remembered == CONCEALER_HISTORY) {
        concealer->remembered--;
        memmove(concealer->history, concealer->history + 1, concealer->remembered * sizeof *frame);
    }
    concealer->history[concealer->remembered++] = *frame;
}

void concealer_hear(Concealer *concealer, const Frame *frame)
{
    remember(concealer, frame);
    concealer->lost_in_a_row = 0;
}

static void forecast(Concealer *concealer, Frame *frame)
{
    heads_read(&concealer->heads, NULL);
    for (int i = 0; i < concealer->remembered; i++)
        heads_read(&concealer->heads, &concealer->history[i]);
    heads_forecast(&concealer->heads, frame, &concealer->history[concealer->remembered - 1]);
}

float concealer_invent(Concealer *concealer, Frame *frame)
{
    *frame = concealer->remembered ? concealer->history[concealer->remembered - 1]
                                   : (Frame){.codebooks = CODEBOOKS};
    if (frame->level == 0 || concealer->lost_in_a_row == AUDIBLE_FRAMES)
        return 0;
    if (!concealer->repeat)
        forecast(concealer, frame);
    remember(concealer, frame);
    const int fading = ++concealer->lost_in_a_row - FULL_GAIN_FRAMES;
    return fading > 0 ? 1.0f / (float)(1 << fading) : 1;
}
