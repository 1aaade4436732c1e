/* Measures a recording's real bandwidth, whatever its sample rate. */
#ifndef DSP_SIGNAL_BANDWIDTH_H
#define DSP_SIGNAL_BANDWIDTH_H

#include <stddef.h>
#include <stdint.h>

/* In Hz. Results are multiples of BANDWIDTH_STEP, and silence gives one step. */
enum { BANDWIDTH_STEP = 250, FULL_BANDWIDTH = 20000 };

typedef struct BandwidthMeter BandwidthMeter;

/* `rate` is at least 1000. Returns NULL when memory runs out. */
BandwidthMeter *bandwidth_meter_create(int rate);
void bandwidth_meter_destroy(BandwidthMeter *meter);

/* Takes finite mono samples, with full scale at 1. */
void bandwidth_meter_push(BandwidthMeter *meter, const float *samples, size_t count);
/*
 * The bandwidth of the first `length` samples. It never falls as `length` grows, and depends
 * neither on later samples nor on how the input was split into pushes.
 */
int bandwidth_meter_read(const BandwidthMeter *meter, int64_t length);

#endif
