/*
 * Dilated convolutions score each frame for music and for overlap, and a two-state Viterbi search
 * joins the frames that are either into runs.
 */
#include "models/classifier.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/kernels/wide_loops.h"
#include "dsp/signal/texture.h"
#include "models/weights/safetensors.h"

/* In log odds: the cost of a change to or from speech, and of each frame of overlap. */
#define CHANGE_COST 3.0f
#define VOICES_COST 0.25f
#define SURE 5.9f /* of one frame, which is too little to begin a run */

enum { WIDTH = 56, LAYERS = 5, TAPS = 3, LOOKAHEAD = (1 << LAYERS) - 1, HISTORY = 64 };

/* The weights are [inputs][WIDTH], so that the inner loop needs no horizontal sum. */
typedef struct {
    float weights[TAPS * WIDTH * WIDTH], bias[WIDTH];
} Layer;

struct Classifier {
    ClassHandler handler;
    void *context;
    Kernels kernels;
    Layer input, layers[LAYERS], output;
    Texture *texture;
    float frame[TEXTURE_FRAME];
    size_t filled;
    int64_t frames, steps; /* frames measured, and network steps, which go on past the end */
    float states[LAYERS][HISTORY][WIDTH];
    bool high_tones[HISTORY]; /* which the network does not hear */
    float lead; /* of the best path that ends in a run, over the best that ends in speech */
    int64_t scored, decided; /* frames. The paths of those between have not merged */
    int likelier[HISTORY];   /* of the two classes that are not speech */
    int last[2];             /* the classes of the latest frames that were decided */
};

static int load_layer(Layer *layer, const Checkpoint *file, const char *name, size_t inputs,
                      Error *error)
{
    char key[32];
    Tensor weight, bias;
    snprintf(key, sizeof key, "%s.weight", name);
    if (checkpoint_find(file, key, &weight, error) < 0)
        return -1;
    snprintf(key, sizeof key, "%s.bias", name);
    if (checkpoint_find(file, key, &bias, error) < 0)
        return -1;
    if (weight.columns != inputs || weight.rows > WIDTH || bias.rows != weight.rows)
        return FAIL(error, "the classifier's %s has the wrong shape", name);
    for (size_t row = 0; row < weight.rows; row++) {
        float values[TAPS * WIDTH];
        tensor_read(&weight, row * inputs, inputs, values);
        for (size_t i = 0; i < inputs; i++)
            layer->weights[i * WIDTH + row] = values[i];
    }
    tensor_read(&bias, 0, bias.rows, layer->bias);
    return 0;
}

static int load(Classifier *classifier, Embedded weights, Error *error)
{
    Checkpoint file = {0};
    bool loaded = safetensors_read_builtin(&file, weights, error) == 0 &&
                  load_layer(&classifier->input, &file, "input", TEXTURE_FEATURES, error) == 0 &&
                  load_layer(&classifier->output, &file, "output", WIDTH, error) == 0;
    for (int i = 0; loaded && i < LAYERS; i++) {
        char name[16];
        snprintf(name, sizeof name, "layers.%d", i);
        loaded = load_layer(&classifier->layers[i], &file, name, TAPS * WIDTH, error) == 0;
    }
    checkpoint_close(&file);
    return loaded ? 0 : -1;
}

Classifier *classifier_create(Embedded weights, CpuLevel cpu, ClassHandler handler, void *context)
{
    Error error = {0};
    Classifier *classifier = calloc(1, sizeof *classifier);
    if (!classifier)
        return NULL;
    classifier->handler = handler;
    classifier->context = context;
    kernels_init(&classifier->kernels, cpu);
    classifier->texture = texture_create(&classifier->kernels);
    if (classifier->texture && load(classifier, weights, &error) == 0)
        return classifier;
    classifier_destroy(classifier);
    return NULL;
}

void classifier_destroy(Classifier *classifier)
{
    if (classifier)
        texture_destroy(classifier->texture);
    free(classifier);
}

static WIDE_LOOPS void apply(float *outputs, const Layer *layer, const float *inputs, int count)
{
    float sums[WIDTH];
    memcpy(sums, layer->bias, sizeof sums);
    for (int i = 0; i < count; i++)
        for (int j = 0; j < WIDTH; j++)
            sums[j] += inputs[i] * layer->weights[i * WIDTH + j];
    memcpy(outputs, sums, sizeof sums);
}

/* A run gains a frame at each end, over which it will fade. So each class comes a frame late. */
static void widen(Classifier *classifier, int next)
{
    int *last = classifier->last;
    const int beside = last[0] > next ? last[0] : next;
    if (classifier->decided++ > 0)
        classifier->handler(classifier->context, last[1] ? last[1] : beside);
    last[0] = last[1];
    last[1] = next;
}

static void decide(Classifier *classifier, int64_t until, bool in_run)
{
    while (classifier->decided < until)
        widen(classifier,
              in_run ? classifier->likelier[classifier->decided % HISTORY] : CLASS_SPEECH);
}

/* Forces a decision before the Viterbi paths merge, with hysteresis towards the last class. */
static bool guess(const Classifier *classifier)
{
    return classifier->lead > (classifier->last[1] ? -0.5f : 0.5f) * CHANGE_COST;
}

/* One Viterbi step. The paths merge, deciding their frames, once the lead exceeds CHANGE_COST. */
static void take_scores(Classifier *classifier, float music, float voices)
{
    classifier->likelier[classifier->scored++ % HISTORY] =
        music < 0 && voices > music ? CLASS_VOICES : CLASS_MUSIC;
    classifier->lead = fmaxf(-CHANGE_COST, fminf(classifier->lead, CHANGE_COST)) +
                       fmaxf(music, voices - VOICES_COST);
    if (fabsf(classifier->lead) > CHANGE_COST)
        decide(classifier, classifier->scored, classifier->lead > 0);
    else
        decide(classifier, classifier->scored - (CLASSIFIER_DELAY - LOOKAHEAD - 2),
               guess(classifier));
}

/* One step of the network. Each layer lags its input by its dilation, and is zero-padded. */
static void step(Classifier *classifier, const float *features)
{
    float state[WIDTH] = {0}, taps[TAPS][WIDTH], sums[WIDTH];
    if (features)
        apply(state, &classifier->input, features, TEXTURE_FEATURES);
    for (int j = 0; j < WIDTH; j++)
        state[j] = state[j] > 0 ? state[j] : 0;
    int64_t frame = classifier->steps++;
    for (int i = 0; i < LAYERS; frame -= 1 << i, i++) {
        float(*past)[WIDTH] = classifier->states[i];
        if (frame < 0 || frame >= classifier->frames)
            memset(state, 0, sizeof state);
        memcpy(past[(frame + HISTORY) % HISTORY], state, sizeof state);
        for (int tap = 0; tap < TAPS; tap++)
            memcpy(taps[tap], past[(frame + HISTORY - ((TAPS - 1 - tap) << i)) % HISTORY],
                   sizeof state);
        apply(sums, &classifier->layers[i], (const float *)taps, TAPS * WIDTH);
        for (int j = 0; j < WIDTH; j++)
            state[j] = taps[1][j] + (sums[j] > 0 ? sums[j] : 0);
    }
    apply(sums, &classifier->output, state, WIDTH);
    if (frame >= 0)
        take_scores(classifier, classifier->high_tones[frame % HISTORY] ? SURE : sums[0], sums[1]);
}

static void take_frame(Classifier *classifier)
{
    float features[TEXTURE_FEATURES];
    memset(classifier->frame + classifier->filled, 0,
           (TEXTURE_FRAME - classifier->filled) * sizeof(float));
    classifier->high_tones[classifier->frames % HISTORY] =
        texture_measure(classifier->texture, features, classifier->frame);
    classifier->filled = 0;
    classifier->frames++;
    step(classifier, features);
}

void classifier_push(Classifier *classifier, const float *samples, size_t count)
{
    for (size_t size; count > 0; samples += size, count -= size) {
        const size_t room = TEXTURE_FRAME - classifier->filled;
        size = count < room ? count : room;
        memcpy(classifier->frame + classifier->filled, samples, size * sizeof *samples);
        if ((classifier->filled += size) == TEXTURE_FRAME)
            take_frame(classifier);
    }
}

void classifier_finish(Classifier *classifier)
{
    if (classifier->filled > 0)
        take_frame(classifier);
    for (int i = 0; i < LOOKAHEAD; i++)
        step(classifier, NULL);
    decide(classifier, classifier->scored, guess(classifier));
    widen(classifier, CLASS_SPEECH);
}
