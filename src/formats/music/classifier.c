/* Dilated convolutions score each frame, and a two-state Viterbi search joins them into runs. */
#include "src/formats/music/classifier.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/kernels/wide_loops.h"
#include "models/base/embedded.h"
#include "models/weights/safetensors.h"
#include "src/formats/music/texture.h"

/* In log odds: the cost of a change between speech and music, and of each frame of music. */
#define CHANGE_COST 30.0f
#define MUSIC_COST 0.5f

enum { WIDTH = 32, LAYERS = 5, TAPS = 3, LOOKAHEAD = (1 << LAYERS) - 1, HISTORY = 64 };

EMBED_FILE(music_weights, "models/builtin/music.safetensors");

/* The weights are [inputs][WIDTH], so that the inner loop needs no sum across lanes. */
typedef struct {
    float weights[TAPS * WIDTH * WIDTH], bias[WIDTH];
} Layer;

struct MusicClassifier {
    VerdictHandler handler;
    void *context;
    Layer input, layers[LAYERS], output;
    Texture texture;
    float frame[FRAME];
    size_t filled;
    int64_t frames, steps; /* measured, and taken by the network, which runs on past the end */
    float states[LAYERS][HISTORY][WIDTH];
    float lead;    /* of the best path that ends in music, over the best that ends in speech */
    int undecided; /* frames whose paths have not merged */
    bool in_music;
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
        return FAIL(error, "the music classifier's %s has the wrong shape", name);
    for (size_t row = 0; row < weight.rows; row++) {
        float values[TAPS * WIDTH];
        tensor_read(&weight, row * inputs, inputs, values);
        for (size_t i = 0; i < inputs; i++)
            layer->weights[i * WIDTH + row] = values[i];
    }
    tensor_read(&bias, 0, bias.rows, layer->bias);
    return 0;
}

static int load(MusicClassifier *classifier, Error *error)
{
    Checkpoint file = {0};
    bool loaded = safetensors_read(&file, (const uint8_t *)music_weights,
                                   EMBEDDED_SIZE(music_weights), error) == 0 &&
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

MusicClassifier *music_classifier_create(VerdictHandler handler, void *context, Error *error)
{
    MusicClassifier *classifier = calloc(1, sizeof *classifier);
    if (classifier) {
        classifier->handler = handler;
        classifier->context = context;
        texture_init(&classifier->texture);
    }
    if (!classifier || !classifier->texture.periodogram)
        error_describe(error, "out of memory");
    else if (load(classifier, error) == 0)
        return classifier;
    music_classifier_destroy(classifier);
    return NULL;
}

void music_classifier_destroy(MusicClassifier *classifier)
{
    if (classifier)
        periodogram_destroy(classifier->texture.periodogram);
    free(classifier);
}

static void apply(float *restrict sums, const Layer *layer, const float *inputs, int count)
{
    memcpy(sums, layer->bias, sizeof layer->bias);
    for (int i = 0; i < count; i++)
        for (int j = 0; j < WIDTH; j++)
            sums[j] += inputs[i] * layer->weights[i * WIDTH + j];
}

static int decide(MusicClassifier *classifier, bool is_music)
{
    classifier->in_music = is_music;
    for (; classifier->undecided > 0; classifier->undecided--)
        if (classifier->handler(classifier->context, is_music) < 0)
            return -1;
    return 0;
}

/* For frames that cannot wait to be settled. It leans to the last verdict. */
static bool guess(const MusicClassifier *classifier)
{
    return classifier->lead > (classifier->in_music ? -0.5f : 0.5f) * CHANGE_COST;
}

/* Once one path leads by more than a change costs, both continue it, and its frames are settled. */
static int take_score(MusicClassifier *classifier, float score)
{
    classifier->lead =
        fmaxf(-CHANGE_COST, fminf(classifier->lead, CHANGE_COST)) + score - MUSIC_COST;
    classifier->undecided++;
    if (fabsf(classifier->lead) > CHANGE_COST)
        return decide(classifier, classifier->lead > 0);
    if (classifier->undecided < MUSIC_DELAY - LOOKAHEAD)
        return 0;
    classifier->undecided--;
    return classifier->handler(classifier->context, guess(classifier));
}

/* Each layer's output is for the frame one dilation before its input's. Outside, all are zeros. */
WIDE_LOOPS static int step(MusicClassifier *classifier, const float *features)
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
    return frame < 0 ? 0 : take_score(classifier, sums[0]);
}

static int take_frame(MusicClassifier *classifier)
{
    float features[TEXTURE_FEATURES];
    memset(classifier->frame + classifier->filled, 0, (FRAME - classifier->filled) * sizeof(float));
    texture_measure(&classifier->texture, features, classifier->frame);
    classifier->filled = 0;
    classifier->frames++;
    return step(classifier, features);
}

int music_classifier_push(MusicClassifier *classifier, const float *samples, size_t count)
{
    for (size_t size; count > 0; samples += size, count -= size) {
        size = count < FRAME - classifier->filled ? count : FRAME - classifier->filled;
        memcpy(classifier->frame + classifier->filled, samples, size * sizeof *samples);
        if ((classifier->filled += size) == FRAME && take_frame(classifier) < 0)
            return -1;
    }
    return 0;
}

int music_classifier_finish(MusicClassifier *classifier)
{
    if (classifier->filled > 0 && take_frame(classifier) < 0)
        return -1;
    for (int i = 0; i < LOOKAHEAD; i++)
        if (step(classifier, NULL) < 0)
            return -1;
    return decide(classifier, guess(classifier));
}
