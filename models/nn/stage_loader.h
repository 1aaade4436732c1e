/* Builds a stage from a checkpoint, given its sizes and what the checkpoint calls its parts. */
#ifndef MODELS_NN_STAGE_LOADER_H
#define MODELS_NN_STAGE_LOADER_H

#include "models/nn/stage.h"

/* Tensor names without ".weight". A name is NULL if the family has no such part. */
typedef struct {
    /* Relative to the stage's name. `layers` is followed by a layer's number. */
    const char *input, *layers, *final_norm, *output;
    /* Relative to a layer's name. Queries, keys and values are one matrix or three. */
    const char *mix_norm, *qkv[3], *query_norm, *key_norm, *attention_out;
    const char *source_norm, *source_qkv[3], *source_out;
    const char *convolution_in, *taps, *convolution_out;
    const char *feed_norm, *feed_in[2], *feed_out; /* the second is SwiGLU's ungated half */
    const char *mix_scale, *feed_scale; /* LayerScale vectors, whose names have no ".weight" */
    bool rms_norms, biases;
} StageNames;

typedef struct {
    int tokens;            /* the most in one step */
    int inputs, outputs;   /* of the projections, if any; 0 for `outputs` accepts any number */
    int width, feed_width; /* 0 takes them from the weights */
    int first_layer, layers;
    uint64_t convolutions;    /* a bit for each layer that is a convolution */
    int head_size, key_heads; /* 0 for `key_heads` means no grouped-query attention */
    Window window;
    int source_length;
    bool narrow_caches; /* in int8, quantise the KV cache too, which pays for long windows */
    bool coarse_layers; /* in int8, the layers were trained to bear PRECISION_COARSE */
    RopeStyle rope;
    double rope_base;
    float epsilon;
    Activation activation;
} StagePlan;

void stage_load_planned(Stage *stage, const Loader *loader, const char *name,
                        const StageNames *names, const StagePlan *plan);

/* For a stage of the built-in family, whose options are in the metadata. */
void stage_load(Stage *stage, const Loader *loader, const char *name, int tokens, int inputs,
                int outputs);

/* Reads the number of heads from the option `key`, and returns the size of each. */
int load_head_size(const Loader *loader, const char *key, int width);

#endif
