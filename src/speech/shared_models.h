/* The models that the servers and the assistant share, and the count of who is using them. */
#ifndef SPEECH_SHARED_MODELS_H
#define SPEECH_SHARED_MODELS_H

#include <jansson.h>
#include <stdatomic.h>

#include "src/base/turn.h"
#include "src/speech/stt/transcriber.h"
#include "src/speech/tts/speaker.h"

/* The limits on every client. */
enum { MAX_JOBS = 8, MAX_SPOKEN_CHARACTERS = 4096, IDLE_SECONDS = 30 };

typedef enum { JOB_SPEECH, JOB_RECOGNITION, JOB_CODEC, JOB_KINDS } JobKind;

typedef struct {
    Settings settings;
    SpeechcodecModel *codec, *detector; /* NULL where nothing has a use for them */
    Recognizer *recognizer;             /* NULL too if none is installed */
    atomic_bool closing;
    atomic_int jobs[JOB_KINDS];
    Turn opening_voice;
    Voice *_Atomic voice;
    pthread_mutex_t status_lock;
    json_t *status;
} Pipeline;

/* Loads what the settings have a use for. Returns NULL on failure. */
Pipeline *pipeline_create(const Settings *settings, Error *error);
void pipeline_destroy(Pipeline *pipeline);
/* A Stopper's function. */
bool pipeline_is_closing(void *pipeline);

/* Refuses more than MAX_JOBS of a kind. */
int pipeline_admit(Pipeline *pipeline, JobKind kind, Error *error);
void pipeline_dismiss(Pipeline *pipeline, JobKind kind);

/* Opens it at the first call. Returns NULL on failure. */
Voice *pipeline_voice(Pipeline *pipeline, Error *error);
/* A client may name a saved voice, but never a file. `talker` gets NULL for the default. */
int pipeline_choose_talker(const Pipeline *pipeline, const char *wanted, const char **talker,
                           Error *error);
/* Calls `visit` with "default", and then each name that a client may choose. */
void pipeline_list_talkers(const Pipeline *pipeline, TalkerVisitor visit, void *context);
int check_spoken_length(Text text, Error *error);

int pipeline_ears(const Pipeline *pipeline, Ears *ears, Error *error);

/* The audio loop leaves its status here for the servers. Each call hands over a reference. */
void pipeline_post_status(Pipeline *pipeline, json_t *status);
json_t *pipeline_status(Pipeline *pipeline);

#endif
