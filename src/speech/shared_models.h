/* The models that the servers and the assistant share, and the count of who is using them. */
#ifndef SPEECH_SHARED_MODELS_H
#define SPEECH_SHARED_MODELS_H

#include <jansson.h>
#include <stdatomic.h>

#include "src/base/threads.h"
#include "src/speech/stt/transcriber.h"
#include "src/speech/tts/text_reader.h"

/* The limits on every client. */
enum {
    MAX_JOBS = 8,
    MAX_SPOKEN_CHARACTERS = 4096,
    IDLE_SECONDS = 30,
    LEAST_BYTES_PER_SECOND = 1000,
    MAX_RESULT_BYTES = 256 << 20
};

typedef enum { JOB_SPEECH, JOB_RECOGNITION, JOB_CODEC, JOB_KINDS } JobKind;

typedef struct {
    Settings settings;
    SpeechcodecModel *codec, *detector; /* NULL if nothing needs them */
    Recognizer *recognizer;             /* NULL too if none is installed */
    atomic_bool closing;
    /* The jobs that hold a slot, and those that wait for one. */
    atomic_int jobs[JOB_KINDS], waiting[JOB_KINDS];
    FairLock opening_voice;
    Voice *_Atomic voice;
    pthread_mutex_t status_lock;
    json_t *status;
} SharedModels;

/* Loads what the servers use, and with `assists` all that the assistant needs. NULL on failure. */
SharedModels *shared_models_create(const Settings *settings, bool assists, Error *error);
void shared_models_destroy(SharedModels *models);
/* A callback for a Stopper. */
bool shared_models_is_closing(void *models);

/* Each kind has MAX_JOBS slots. This refuses a new job if none is free, or others wait for one. */
int shared_models_admit(SharedModels *models, JobKind kind, Error *error);
/* Waits for a slot, for a job that was admitted before. */
int shared_models_await(SharedModels *models, JobKind kind, Stopper stopper, Error *error);
/* Takes back a slot that was released for a while, even if that exceeds the limit. */
void shared_models_readmit(SharedModels *models, JobKind kind);
void shared_models_dismiss(SharedModels *models, JobKind kind);

/* Opens the voice at the first call. Returns NULL on failure. */
Voice *shared_models_voice(SharedModels *models, Error *error);
/* A client may name a saved voice, but never a file. `*saved_voice` is NULL for the default. */
int shared_models_choose_voice(const SharedModels *models, const char *wanted,
                               const char **saved_voice, Error *error);
/* Calls `visit` with "default", and then each name that a client may choose. */
void shared_models_list_voices(const SharedModels *models, SavedVoiceVisitor visit, void *context);
int check_spoken_length(Text text, Error *error);

int shared_models_recognition(const SharedModels *models, RecognitionModels *recognition,
                              Error *error);

/* The audio loop leaves its status here for the servers. Each call hands over a reference. */
void shared_models_post_status(SharedModels *models, json_t *status);
json_t *shared_models_status(SharedModels *models);

#endif
