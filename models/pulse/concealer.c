#include "models/pulse/concealer.h"

#include <string.h>

#include "dsp/signal/fade.h"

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
    if (frame->level == 0 || concealment_gain(concealer->lost_in_a_row + 1) == 0)
        return 0;
    if (!concealer->repeat)
        forecast(concealer, frame);
    remember(concealer, frame);
    return concealment_gain(++concealer->lost_in_a_row);
}
