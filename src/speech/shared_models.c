#include "src/speech/shared_models.h"

#include <stdlib.h>

#include "src/base/words.h"
#include "src/settings/sound.h"
#include "src/store/opening.h"

static int load_codec(Pipeline *pipeline, Error *error)
{
    const Settings *settings = &pipeline->settings;
    return open_codec(&pipeline->codec, settings, settings->codec.model,
                      sound_model_flags(settings->codec.sound), error) < 0
               ? -1
               : sound_check(settings, pipeline->codec, error);
}

/* A server runs without a voice or a recognizer that is neither named nor installed. */
static int load(Pipeline *pipeline, Error *error)
{
    const Settings *settings = &pipeline->settings;
    const bool assists = settings->mode == MODE_ASSISTANT;
    if (!assists && !*settings->http.listen && !*settings->wyoming.listen)
        return 0;
    if ((*settings->http.listen && load_codec(pipeline, error) < 0) ||
        open_detector(&pipeline->detector, settings, error) < 0)
        return -1;
    if (!assists && !recognizer_model(settings))
        log_note("no speech can be recognised until you run: speechd --fetch " WHISPER_BASE);
    else if (!(pipeline->recognizer = recognizer_open(settings, error)))
        return -1;
    const bool needed =
        assists || *settings->voice.model || *settings->voice.command || *settings->voice.name;
    Error problem = {0};
    Voice *voice = pipeline_voice(pipeline, needed ? error : &problem);
    if (error_is_set(&problem))
        log_note("%s", problem.message);
    /* That tries voice.name. */
    if (voice)
        speaker_destroy(speaker_create(voice, &(SpeechRequest){0}, error));
    return error_is_set(error) ? -1 : 0;
}

Pipeline *pipeline_create(const Settings *settings, Error *error)
{
    Pipeline *pipeline = malloc(sizeof *pipeline);
    if (!pipeline) {
        error_describe(error, "out of memory");
        return NULL;
    }
    *pipeline = (Pipeline){.settings = *settings,
                           .opening_voice = TURN_FREE,
                           .status_lock = PTHREAD_MUTEX_INITIALIZER,
                           .status = json_object()};
    if (load(pipeline, error) == 0)
        return pipeline;
    pipeline_destroy(pipeline);
    return NULL;
}

void pipeline_destroy(Pipeline *pipeline)
{
    if (!pipeline)
        return;
    json_decref(pipeline->status);
    voice_close(pipeline->voice);
    recognizer_close(pipeline->recognizer);
    speechcodec_model_close(pipeline->detector);
    speechcodec_model_close(pipeline->codec);
    free(pipeline);
}

bool pipeline_is_closing(void *pipeline)
{
    return ((Pipeline *)pipeline)->closing;
}

int pipeline_admit(Pipeline *pipeline, JobKind kind, Error *error)
{
    int running = pipeline->jobs[kind];
    while (running < MAX_JOBS &&
           !atomic_compare_exchange_weak(&pipeline->jobs[kind], &running, running + 1))
        continue;
    return running < MAX_JOBS ? 0
                              : FAIL_FOR(FAULT_BUSY, error,
                                         "busy with %d such requests; try again shortly", MAX_JOBS);
}

void pipeline_dismiss(Pipeline *pipeline, JobKind kind)
{
    pipeline->jobs[kind]--;
}

Voice *pipeline_voice(Pipeline *pipeline, Error *error)
{
    if (!pipeline->voice && turn_take(&pipeline->opening_voice, (Stopper){0}, error) == 0) {
        if (!pipeline->voice)
            pipeline->voice = voice_open(&pipeline->settings, error);
        turn_leave(&pipeline->opening_voice);
    }
    return error_is_set(error) ? NULL : pipeline->voice;
}

int pipeline_choose_talker(const Pipeline *pipeline, const char *wanted, const char **talker,
                           Error *error)
{
    static const char *const stock[] = {"",      "default", "alloy", "ash",   "ballad", "cedar",
                                        "coral", "echo",    "fable", "marin", "nova",   "onyx",
                                        "sage",  "shimmer", "verse", NULL};
    *talker = wanted && talker_is_saved(&pipeline->settings, wanted) ? wanted : NULL;
    return *talker || !wanted || word_find(stock, wanted) >= 0
               ? 0
               : FAIL_FOR(FAULT_INPUT, error,
                          "there is no voice \"%.64s\"; use default, or a saved voice", wanted);
}

void pipeline_list_talkers(const Pipeline *pipeline, TalkerVisitor visit, void *context)
{
    const Voice *voice = pipeline->voice;
    if (voice)
        visit(context, "default", NULL);
    if (voice && voice->is_model)
        talkers_list(&pipeline->settings, visit, context);
}

int check_spoken_length(Text text, Error *error)
{
    size_t characters = 0;
    for (size_t at = 0; at < text.size; at += utf8_size(text.start[at]))
        characters++;
    return characters <= MAX_SPOKEN_CHARACTERS
               ? 0
               : FAIL_FOR(FAULT_INPUT, error, "the text has %zu characters, and the limit is %d",
                          characters, MAX_SPOKEN_CHARACTERS);
}

int pipeline_ears(const Pipeline *pipeline, Ears *ears, Error *error)
{
    *ears = (Ears){pipeline->recognizer,
                   pipeline->detector,
                   {.language = pipeline->settings.recognizer.language}};
    return ears->recognizer
               ? 0
               : FAIL_FOR(FAULT_ABSENT, error,
                          "no recognizer is installed; run: speechd --fetch " WHISPER_BASE
                          " && speechctl reload");
}

void pipeline_post_status(Pipeline *pipeline, json_t *status)
{
    pthread_mutex_lock(&pipeline->status_lock);
    json_decref(pipeline->status);
    pipeline->status = status;
    pthread_mutex_unlock(&pipeline->status_lock);
}

json_t *pipeline_status(Pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->status_lock);
    json_t *copy = json_deep_copy(pipeline->status);
    pthread_mutex_unlock(&pipeline->status_lock);
    return copy;
}
