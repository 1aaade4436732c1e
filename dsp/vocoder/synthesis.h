/* A pulse train and a noise, each shaped by a filter that changes every hop. */
#ifndef DSP_VOCODER_SYNTHESIS_H
#define DSP_VOCODER_SYNTHESIS_H

#include "dsp/vocoder/treble.h"

enum {
    PULSE_POINTS = 64,
    NOISE_POINTS = 40,
    HOP_GAINS = PULSE_POINTS + NOISE_POINTS,
    /* The natural decoder also controls the pulses' phase and the noise's temporal envelope. */
    PHASE_POINTS = 16,
    ENVELOPE_POINTS = 6,
    NATURAL_CONTROLS = HOP_GAINS + PHASE_POINTS + ENVELOPE_POINTS + 2,
    NOISE_HOPS = 400,
    NOISE_LENGTH = NOISE_HOPS * HOP,
    /* A frame's last hop waits for the next frame's pitch, which holds back this many samples. */
    SYNTHESIS_DELAY = HOP + HOP / 2,
};

/* Raw network outputs. The synthesiser clamps them. */
typedef struct {
    float controls[NATURAL_CONTROLS]; /* the reference sound reads only the first HOP_GAINS */
    float treble[TREBLE_POINTS];      /* read only in full band, if has_treble(bandwidth) */
    int bandwidth;
    float pitch, amplitude;
} Hop;

enum { MOST_PHASE_TERMS = PULSE_POINTS + PHASE_POINTS };

/* A packed matrix, from the log gains and any phase points to the pulses' phase. It is most of a
 * synthesiser's memory, so they share one. */
typedef struct {
    float matrix[PADDED_BINS * MOST_PHASE_TERMS];
    int terms;
} PhaseMap;

/* It starts as zeros. Returns false when memory runs out. */
bool phase_map_init(PhaseMap *map, const Kernels *kernels, bool natural);

typedef struct Synthesiser Synthesiser;

/* Both return NULL when memory runs out. `noise` has NOISE_LENGTH samples, and is not copied. */
Synthesiser *reference_synthesiser_create(const Kernels *kernels, const PhaseMap *phases,
                                          const float *noise);
/* In full band, every count of samples is FULL_BAND_FACTOR times as large. */
Synthesiser *natural_synthesiser_create(const Kernels *kernels, const PhaseMap *phases,
                                        bool full_band);
void synthesiser_destroy(Synthesiser *synthesiser);

/* Returns the number of samples in `out`: FRAME, less SYNTHESIS_DELAY the first time. */
int synthesise_frame(Synthesiser *synthesiser, float *out, const Hop hops[FRAME_HOPS]);
/* Ends the stream. Returns the number of samples that were held back. */
int synthesise_tail(Synthesiser *synthesiser, float *out);

#endif
