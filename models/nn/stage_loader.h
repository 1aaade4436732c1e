/* Builds a stage from a checkpoint, given its sizes and what the checkpoint calls its parts. */
#ifndef MODELS_NN_STAGE_LOADER_H
#define MODELS_NN_STAGE_LOADER_H

#include "models/nn/stage.h"

/* Each is without ".weight", and NULL where a family of models has no such part. */
typedef struct {
    /* After the stage's name. `layers` is followed by a layer's number. */
    const char *input, *layers, *final_norm, *output;
    /* After a layer's name. Queries, keys and values are one matrix or three. */
    const char *mix_norm, *qkv[3], *query_norm, *key_norm, *attention_out;
    const char *source_norm, *source_qkv[3], *source_out;
    const char *convolution_in, *taps, *convolution_out;
    const char *feed_norm, *feed_in[2], *feed_out; /* the second is SwiGLU's ungated half */
    const char *mix_scale, *feed_scale;            /* whole names of vectors */
    bool rms_norms, biases;
} StageNames;

typedef struct {
    int tokens;            /* the most in one step */
    int inputs, outputs;   /* of the maps, if there are any. 0 for `outputs` accepts any number. */
    int width, feed_width; /* 0 takes them from the weights */
    int first_layer, layers;
    uint64_t convolutions;    /* a bit for each layer that is one */
    int head_size, key_heads; /* 0 for `key_heads` gives every head its own */
    Window window;
    int source_length;
    bool narrow_caches; /* in int8, keys and values are integers too, which pays in a long window */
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

/* The size of each of a stage's heads, whose number is an option. */
int load_head_size(const Loader *loader, const char *key, int width);

#endif
