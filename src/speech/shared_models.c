#include "src/speech/shared_models.h"

#include <poll.h>
#include <stdlib.h>

#include "src/base/words.h"
#include "src/store/opening.h"

static int load_codec(SharedModels *models, Error *error)
{
    const Settings *settings = &models->settings;
    return open_codec(&models->codec, settings, settings->codec.model, error) < 0
               ? -1
               : preload_codec(models->codec, settings, true, true, error);
}

/* A server runs without a voice or a recognizer that is neither named nor installed. */
static int load(SharedModels *models, bool assists, Error *error)
{
    const Settings *settings = &models->settings;
    if (*settings->voice.dictionary)
        dictionary_destroy(dictionary_load(settings->voice.dictionary, error));
    if (error_is_set(error) || (!assists && !*settings->http.listen && !*settings->wyoming.listen))
        return error_is_set(error) ? -1 : 0;
    if ((*settings->http.listen && load_codec(models, error) < 0) ||
        open_detector(&models->detector, settings, error) < 0)
        return -1;
    if (!assists && !recognizer_model(settings))
        log_note("no speech can be recognised until you run: %s " WHISPER_BASE, fetch_command());
    else if (!(models->recognizer = recognizer_open(settings, error)))
        return -1;
    const bool needed = assists || *settings->voice.model || *settings->voice.command ||
                        *settings->voice.url || *settings->voice.name;
    Error problem = {0};
    Voice *voice = shared_models_voice(models, needed ? error : &problem);
    if (error_is_set(&problem))
        log_note("%s", problem.message);
    /* That tries voice.name. */
    if (voice)
        text_reader_destroy(text_reader_create(voice, &(SpeechRequest){0}, error));
    return error_is_set(error) ? -1 : 0;
}

SharedModels *shared_models_create(const Settings *settings, bool assists, Error *error)
{
    SharedModels *models = allocate(sizeof *models, error);
    if (!models)
        return NULL;
    *models = (SharedModels){.settings = *settings,
                             .opening_voice = FAIR_LOCK_FREE,
                             .status_lock = PTHREAD_MUTEX_INITIALIZER,
                             .status = json_object()};
    if (load(models, assists, error) == 0)
        return models;
    shared_models_destroy(models);
    return NULL;
}

void shared_models_destroy(SharedModels *models)
{
    if (!models)
        return;
    json_decref(models->status);
    voice_close(models->voice);
    recognizer_close(models->recognizer);
    speechcodec_model_close(models->detector);
    speechcodec_model_close(models->codec);
    free(models);
}

bool shared_models_is_closing(void *models)
{
    return ((SharedModels *)models)->closing;
}

static bool take_slot(SharedModels *models, JobKind kind, int most)
{
    int running = models->jobs[kind];
    while (running < most &&
           !atomic_compare_exchange_weak(&models->jobs[kind], &running, running + 1))
        continue;
    return running < most;
}

int shared_models_admit(SharedModels *models, JobKind kind, Error *error)
{
    return take_slot(models, kind, MAX_JOBS - models->waiting[kind])
               ? 0
               : FAIL_FOR(FAULT_BUSY, error, "busy with %d such requests; try again shortly",
                          MAX_JOBS);
}

int shared_models_await(SharedModels *models, JobKind kind, Stopper stopper, Error *error)
{
    int result = 0;
    while (!take_slot(models, kind, MAX_JOBS) && (result = check_stopper(stopper, error)) == 0) {
        models->waiting[kind]++;
        poll(NULL, 0, STOP_CHECK_MS);
        models->waiting[kind]--;
    }
    return result;
}

void shared_models_readmit(SharedModels *models, JobKind kind)
{
    models->jobs[kind]++;
}

void shared_models_dismiss(SharedModels *models, JobKind kind)
{
    models->jobs[kind]--;
}

Voice *shared_models_voice(SharedModels *models, Error *error)
{
    if (!models->voice && fair_lock_take(&models->opening_voice, (Stopper){0}, error) == 0) {
        if (!models->voice)
            models->voice = voice_open(&models->settings, error);
        fair_lock_release(&models->opening_voice);
    }
    return error_is_set(error) ? NULL : models->voice;
}

int shared_models_choose_voice(const SharedModels *models, const char *wanted,
                               const char **saved_voice, Error *error)
{
    static const char *const stock[] = {"",      "default", "alloy", "ash",   "ballad", "cedar",
                                        "coral", "echo",    "fable", "marin", "nova",   "onyx",
                                        "sage",  "shimmer", "verse", NULL};
    *saved_voice = wanted && saved_voice_exists(&models->settings, wanted) ? wanted : NULL;
    if (*saved_voice || !wanted || word_find(stock, wanted) >= 0)
        return 0;
    /* A voice that is not open yet will check the name itself. */
    const Voice *voice = models->voice;
    *saved_voice = wanted;
    return *models->settings.voice.url ||
                   (voice ? voice_is_named(voice, wanted) : voice_is_builtin(&models->settings))
               ? 0
               : FAIL_FOR(FAULT_INPUT, error,
                          "there is no voice \"%.64s\"; use default, or a saved voice", wanted);
}

void shared_models_list_voices(const SharedModels *models, SavedVoiceVisitor visit, void *context)
{
    const Voice *voice = models->voice;
    if (voice)
        visit(context, "default", NULL);
    if (voice && voice->talker)
        visit(context, voice->talker, NULL);
    if (voice && voice_clones(voice))
        saved_voices_list(&models->settings, visit, context);
}

int check_spoken_length(Text text, Error *error)
{
    const size_t characters = utf8_count(text);
    return characters <= MAX_SPOKEN_CHARACTERS
               ? 0
               : FAIL_FOR(FAULT_INPUT, error, "the text has %zu characters, and the limit is %d",
                          characters, MAX_SPOKEN_CHARACTERS);
}

int shared_models_recognition(const SharedModels *models, RecognitionModels *recognition,
                              Error *error)
{
    *recognition = (RecognitionModels){
        models->recognizer, models->detector, {.language = models->settings.recognizer.language}};
    return recognition->recognizer ? 0
                                   : FAIL_FOR(FAULT_ABSENT, error,
                                              "no recognizer is installed; run: %s " WHISPER_BASE
                                              " && speechctl reload",
                                              fetch_command());
}

void shared_models_post_status(SharedModels *models, json_t *status)
{
    /* The audio loop must not wait for a reader. The next status follows shortly. */
    if (pthread_mutex_trylock(&models->status_lock) != 0) {
        json_decref(status);
        return;
    }
    json_decref(models->status);
    models->status = status;
    pthread_mutex_unlock(&models->status_lock);
}

json_t *shared_models_status(SharedModels *models)
{
    pthread_mutex_lock(&models->status_lock);
    json_t *copy = json_deep_copy(models->status);
    pthread_mutex_unlock(&models->status_lock);
    return copy;
}
