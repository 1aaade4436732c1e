#include "src/formats/music/classifier.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/kernels/wide_loops.h"
#include "dsp/signal/periodogram.h"
#include "dsp/signal/window.h"
#include "dsp/vocoder/grid.h"
#include "models/base/embedded.h"
#include "models/weights/safetensors.h"

/*
 * A frame's features: spectral shape, spectral flux, and how long the fine structure persists,
 * since notes hold their pitch and speech does not. They cover only 0 to 4 kHz, so that telephone
 * audio is classified alike. train/music.py mirrors them.
 */

enum { TEXTURE_FEATURES = 46, TEXTURE_WINDOW = 1024, TEXTURE_BINS = 256, TEXTURE_HISTORY = 9 };

typedef struct {
    Kernels kernels;
    Periodogram *periodogram; /* NULL if memory ran out. The owner destroys it */
    float samples[TEXTURE_WINDOW + FRAME / 2];
    float details[TEXTURE_HISTORY][TEXTURE_BINS]; /* of the latest half frames */
    int newest;
    float peak;
} Texture;

#define PEAK_DECAY 0.02f

enum { HALF = FRAME / 2, REACH = 4, BINS = TEXTURE_BINS + REACH, BANDS = 12, DETAIL_BANDS = 4 };

static const int band_edges[BANDS + 1] = {4, 8, 12, 17, 24, 33, 46, 64, 86, 116, 152, 200, 256};
static const int detail_edges[DETAIL_BANDS + 1] = {4, 20, 48, 112, 256};

/* `texture` starts as zeros. */
static void texture_init(Texture *texture)
{
    float window[TEXTURE_WINDOW];
    hann_window(window, TEXTURE_WINDOW, hann_unit_gain(TEXTURE_WINDOW));
    kernels_init(&texture->kernels, cpu_best_level());
    texture->periodogram = periodogram_create(&texture->kernels, window, TEXTURE_WINDOW, BINS);
    texture->peak = -INFINITY;
}

static void measure_power(Texture *texture, float power[BINS], const float *samples)
{
    periodogram_measure(texture->periodogram, power, samples);
    float sum = 0;
    for (int i = 0; i < BINS; i++)
        sum += power[i];
    for (int i = 0; i < BINS; i++)
        power[i] += 1e-6f * sum / BINS + 1e-10f;
}

/* The detail is the log spectrum less its local mean. */
static void take_half(Texture *texture, float bands[BANDS], const float *samples)
{
    float power[BINS], logs[PADDED(BINS)];
    measure_power(texture, power, samples);
    for (int band = 0; band < BANDS; band++)
        for (int i = band_edges[band]; i < band_edges[band + 1]; i++)
            bands[band] += power[i];
    for (int i = 0; i < PADDED(BINS); i++)
        logs[i] = i < BINS ? power[i] : 1;
    texture->kernels.log(logs, PADDED(BINS));
    texture->newest = (texture->newest + 1) % TEXTURE_HISTORY;
    for (int i = REACH; i < TEXTURE_BINS; i++) {
        float sum = 0;
        for (int j = -REACH; j <= REACH; j++)
            sum += logs[i + j];
        const float detail = logs[i] - sum * (1.0f / (2 * REACH + 1));
        texture->details[texture->newest][i] = detail > -2 ? detail : -2;
    }
}

/* Every band is a multiple of four bins wide, so the dot product uses four accumulators. */
static float product(const float *a, const float *b, int band)
{
    float sums[4] = {0};
    for (int i = detail_edges[band]; i < detail_edges[band + 1]; i += 4)
        for (int lane = 0; lane < 4; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static float *put_details(float *next, const Texture *texture)
{
    const float *now = texture->details[texture->newest];
    float energies[DETAIL_BANDS];
    for (int band = 0; band < DETAIL_BANDS; band++) {
        energies[band] = product(now, now, band) + 1;
        *next++ = sqrtf(energies[band] / (float)(detail_edges[band + 1] - detail_edges[band])) - 1;
    }
    for (int lag = 1; lag < TEXTURE_HISTORY; lag *= 2) {
        const float *old =
            texture->details[(texture->newest + TEXTURE_HISTORY - lag) % TEXTURE_HISTORY];
        for (int band = 0; band < DETAIL_BANDS; band++)
            *next++ =
                2 * product(now, old, band) / sqrtf(energies[band] * (product(old, old, band) + 1));
    }
    return next;
}

static WIDE_LOOPS void texture_measure(Texture *texture, float features[TEXTURE_FEATURES],
                                       const float frame[FRAME])
{
    enum { KEPT = TEXTURE_WINDOW - HALF };
    memmove(texture->samples, texture->samples + FRAME, sizeof(float[KEPT]));
    memcpy(texture->samples + KEPT, frame, sizeof(float[FRAME]));
    float first[BANDS] = {0}, second[BANDS] = {0}, total = 0;
    take_half(texture, first, texture->samples);
    take_half(texture, second, texture->samples + HALF);
    for (int band = 0; band < BANDS; band++)
        total += first[band] + second[band];
    const float level = logf(total);
    texture->peak = fmaxf(level, texture->peak - PEAK_DECAY);
    for (int band = 0; band < BANDS; band++) {
        features[band] = (logf(first[band] + second[band]) - level) / 4 + 1;
        features[BANDS + band] = logf(second[band] / first[band]) / 2;
    }
    float *next = put_details(features + 2 * BANDS, texture);
    next[0] = (level - texture->peak) / 4;
    next[1] = level / 8;
}

/* Dilated convolutions score each frame, and a two-state Viterbi search joins them into runs. */

/* In log odds: the cost of a change between speech and music, and of each frame of music. */
#define CHANGE_COST 30.0f
#define MUSIC_COST 0.5f

enum { WIDTH = 32, LAYERS = 5, TAPS = 3, LOOKAHEAD = (1 << LAYERS) - 1, HISTORY = 64 };

EMBED_FILE(music_weights, "models/builtin/music.safetensors");

/* The weights are [inputs][WIDTH], so that the inner loop needs no horizontal sum. */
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
    int64_t frames, steps; /* frames measured, and network steps, which go on past the end */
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
    MusicClassifier *classifier = allocate(sizeof *classifier, error);
    if (!classifier)
        return NULL;
    classifier->handler = handler;
    classifier->context = context;
    texture_init(&classifier->texture);
    if (!classifier->texture.periodogram)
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

/* Forces a decision before the Viterbi paths merge, with hysteresis towards the last class. */
static bool guess(const MusicClassifier *classifier)
{
    return classifier->lead > (classifier->in_music ? -0.5f : 0.5f) * CHANGE_COST;
}

/* One Viterbi step. The paths merge, deciding their frames, once the lead exceeds CHANGE_COST. */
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

/* One step of the network. Each layer lags its input by its dilation, and is zero-padded. */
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
