/* Levels, rates and load over about the last second, for speechctl status. */
#ifndef LIVE_METERS_H
#define LIVE_METERS_H

#include "src/live/link/link.h"

typedef struct {
    double energy;
    int64_t samples;
    double decibels; /* RMS, relative to full scale */
} LevelMeter;

/* Starts as all zeros. */
typedef struct {
    LevelMeter input, output;
    float speech;
    bool announcing; /* the daemon's voice stands in for the microphone */
    int64_t concealed_frames;
    LinkCounts link;
    double load, send_rate, receive_rate; /* a share of one core; bit/s on the wire */

    double window_start, processor_seconds;
    int64_t bytes_sent, bytes_received;
} Meters;

void level_add(LevelMeter *meter, const float *samples, size_t count);
/* Closes the current window, if it is due. */
void meters_update(Meters *meters, double now);

#endif
