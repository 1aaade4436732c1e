/* Draws a token from logits. */
#ifndef MODELS_NN_SAMPLER_H
#define MODELS_NN_SAMPLER_H

#include <stdbool.h>

enum { MAX_TOP_K = 64 };

/* They act in this order. A `top_k` of 1 is greedy. */
typedef struct {
    float penalty; /* shrinks a seen token's positive logit by this, and stretches a negative one */
    float temperature; /* above 0 */
    int top_k;         /* from 1 to MAX_TOP_K */
    float top_p;       /* keeps a token if those before it add up to less */
    float min_p;       /* drops a token less likely than this share of the best */
} Sampling;

/* `draw` is from 0 to 1. Of equal logits, the first ranks higher. Skips those of -INFINITY. */
int sample_token(const float *logits, const bool *seen, int count, const Sampling *sampling,
                 double draw);

#endif
