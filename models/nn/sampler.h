/* Draws a token from logits. */
#ifndef MODELS_NN_SAMPLER_H
#define MODELS_NN_SAMPLER_H

#include <stdbool.h>

enum { MAX_TOP_K = 64 };

/* Applied in this order. A `top_k` of 1 is greedy decoding. */
typedef struct {
    /* Repetition penalty: divides a positive logit, and multiplies a negative one. */
    float penalty;
    float temperature; /* above 0 */
    int top_k;         /* from 1 to MAX_TOP_K */
    float top_p;       /* nucleus sampling: the cumulative probability to keep */
    float min_p;       /* drops a token less likely than this share of the best */
} Sampling;

/* `draw` is uniform from 0 to 1. Ties go to the lower id. Logits of -INFINITY are skipped. */
int sample_token(const float *logits, const bool *seen, int count, const Sampling *sampling,
                 double draw);

#endif
