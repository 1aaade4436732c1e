/*
 * Times work inside one process, apart from loading: `timer JOB [--set KEY=VALUE]...` takes
 * speechd's options. For each line on standard input it does the job once, and prints the seconds
 * taken.
 */
#include <stdlib.h>

#include "dsp/random.h"
#include "models/language_model.h"
#include "models/moss/codec.h"
#include "src/base/clock.h"
#include "src/base/log.h"
#include "src/cli/options.h"
#include "src/speech/tts/text_reader.h"
#include "src/store/opening.h"

enum { FULL_WINDOW_FRAMES = 130, TIMED_FRAMES = 20, PROMPT_TOKENS = 128, NEW_TOKENS = 64 };

static Arena arena;
static char line[4096];

static bool next_round(void)
{
    fflush(stdout);
    return fgets(line, sizeof line, stdin);
}

/* Prints the time of one frame. */
static void time_decoder(void *context, const Loader *loader, const char *folder)
{
    (void)context;
    (void)folder;
    static MossCodec codec;
    static float samples[MOSS_FRAME_VALUES];
    CascadeState state;
    moss_load_decoder(&codec, loader);
    if (loader_failed(loader))
        return;
    cascade_state_init(&state, &codec.decoder, &arena);
    Cell *latent = arena_alloc(&arena, PADDED(codec.latent_size), sizeof *latent);
    uint64_t random = 0;
    for (int untimed = FULL_WINDOW_FRAMES; next_round(); untimed = 0) {
        double began = 0;
        for (int frame = -untimed; frame < TIMED_FRAMES; frame++) {
            began = frame == 0 ? clock_now() : began;
            for (int i = 0; i < codec.latent_size; i++)
                latent[i].real = (float)random_fraction(&random) - 0.5f;
            moss_decode(&state, samples, latent);
        }
        printf("%g\n", (clock_now() - began) / TIMED_FRAMES);
    }
}

/* Prints the time per token of a prompt and of generation, each from an empty context. */
static void time_language(void *context, const Loader *loader, const char *folder)
{
    (void)context;
    (void)folder;
    static LanguageModel model;
    LanguageState state;
    language_model_load(&model, loader, 0);
    if (loader_failed(loader))
        return;
    language_state_init(&state, &model, &arena);
    int32_t tokens[PROMPT_TOKENS];
    for (int i = 0; i < PROMPT_TOKENS; i++)
        tokens[i] = 331 * i % model.head.outputs;
    while (next_round()) {
        stage_reset(&state.stage);
        const double began = clock_now();
        language_read(&state, tokens, PROMPT_TOKENS);
        language_logits(&state, 1);
        const double prompted = clock_now();
        stage_reset(&state.stage);
        for (int i = 0; i < NEW_TOKENS; i++) {
            language_read(&state, &tokens[i], 1);
            language_logits(&state, 1);
        }
        printf("%g %g\n", (prompted - began) / PROMPT_TOKENS,
               (clock_now() - prompted) / NEW_TOKENS);
    }
}

typedef struct {
    AudioWriter base;
    double first, seconds;
} AudioTimer;

static int count_audio(AudioWriter *base, const float *interleaved, size_t frames)
{
    (void)interleaved;
    AudioTimer *timer = (AudioTimer *)base;
    timer->first = timer->first > 0 ? timer->first : clock_now();
    timer->seconds += (double)frames / base->format.rate;
    return 0;
}

static int finish_timer(AudioWriter *base)
{
    (void)base;
    return 0;
}

static void keep_timer(AudioWriter *base)
{
    (void)base;
}

static AudioWriter *open_timer(void *timer, AudioFormat format)
{
    *(AudioWriter *)timer = (AudioWriter){format, count_audio, finish_timer, keep_timer};
    return timer;
}

/* Speaks each line. Prints the time to first audio, the total time, and the audio's length. */
static void time_speech(const Settings *settings, Error *error)
{
    Voice *voice = moss_voice_open(settings, error);
    while (voice && !error_is_set(error) && next_round()) {
        AudioTimer timer = {0};
        const double began = clock_now();
        if (speak_text(voice, &(SpeechRequest){.open = open_timer, .context = &timer},
                       text_of(line), error) == 0)
            printf("%g %g %g\n", timer.first - began, clock_now() - began, timer.seconds);
    }
    voice_close(voice);
}

int main(int count, char **arguments)
{
    static Options options;
    static Settings settings;
    static Engine engine;
    Error error = {0};
    if (count < 2 || options_parse(&options, count - 1, arguments + 1, &error) < 0 ||
        settings_load(&settings, &options.origin, &error) < 0)
        return exit_after_wrong_call(&error);
    const ModelRequest request =
        strcmp(arguments[1], "decoder") == 0
            ? (ModelRequest){settings.codec.model, PRECISION_INT8, time_decoder, NULL}
            : (ModelRequest){settings.assistant.model, PRECISION_INT8, time_language, NULL};
    if (strcmp(arguments[1], "speech") == 0)
        time_speech(&settings, &error);
    else
        open_networks(&engine, &settings, request, &error);
    return exit_after(error_is_set(&error) ? -1 : 0, &error);
}
