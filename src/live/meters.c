#include "src/live/meters.h"

#include <math.h>
#include <time.h>

#define WINDOW_SECONDS 0.96 /* a whole number of frames, so that rates do not flicker */
#define FLOOR_POWER 1e-12

void level_add(LevelMeter *meter, const float *samples, size_t count)
{
    for (size_t i = 0; i < count; i++)
        meter->energy += (double)samples[i] * samples[i];
    meter->samples += (int64_t)count;
}

static void close_level(LevelMeter *meter)
{
    *meter = (LevelMeter){
        .decibels = 10 * log10(fmax(meter->samples ? meter->energy / (double)meter->samples : 0,
                                    FLOOR_POWER))};
}

void meters_update(Meters *meters, double now)
{
    const double seconds = now - meters->window_start,
                 processor_seconds = (double)clock() / CLOCKS_PER_SEC;
    if (seconds < WINDOW_SECONDS)
        return;
    close_level(&meters->input);
    close_level(&meters->output);
    meters->load = (processor_seconds - meters->processor_seconds) / seconds;
    meters->send_rate = 8 * (double)(meters->link.bytes_sent - meters->bytes_sent) / seconds;
    meters->receive_rate =
        8 * (double)(meters->link.bytes_received - meters->bytes_received) / seconds;
    meters->window_start = now;
    meters->processor_seconds = processor_seconds;
    meters->bytes_sent = meters->link.bytes_sent;
    meters->bytes_received = meters->link.bytes_received;
}
