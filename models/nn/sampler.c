#include "models/nn/sampler.h"

#include <math.h>

typedef struct {
    float logit;
    int token;
} TokenCandidate;

/* Finds the top-k tokens, best first, and returns their number. */
static int find_best(TokenCandidate *best, const float *logits, const bool *seen, int count,
                     const Sampling *sampling)
{
    int found = 0;
    float floor = -INFINITY;
    for (int token = 0; token < count; token++) {
        float logit = logits[token];
        if (seen[token])
            logit = logit < 0 ? logit * sampling->penalty : logit / sampling->penalty;
        if (!(logit > floor))
            continue;
        found += found < sampling->top_k;
        int place = found - 1;
        for (; place > 0 && logit > best[place - 1].logit; place--)
            best[place] = best[place - 1];
        best[place] = (TokenCandidate){logit, token};
        floor = found == sampling->top_k ? best[found - 1].logit : floor;
    }
    return found;
}

int sample_token(const float *logits, const bool *seen, int count, const Sampling *sampling,
                 double draw)
{
    TokenCandidate best[MAX_TOP_K] = {{0}};
    double weights[MAX_TOP_K] = {0}, total = 0;
    const int found = find_best(best, logits, seen, count, sampling);
    for (int i = 0; i < found; i++)
        total += weights[i] = exp((double)(best[i].logit - best[0].logit) / sampling->temperature);
    int kept = 1;
    double kept_total = weights[0];
    while (kept < found && kept_total < sampling->top_p * total && weights[kept] >= sampling->min_p)
        kept_total += weights[kept++];
    int rank = 0;
    for (double sum = weights[0]; rank < kept - 1 && sum < draw * kept_total;)
        sum += weights[++rank];
    return best[rank].token;
}
