#include "src/daemon/say_job.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "src/base/descriptor.h"
#include "src/base/json.h"
#include "src/base/words.h"
#include "src/speech/text/naming.h"

typedef struct {
    SharedModels *models;
    json_t *request;
    SpeechRequest speech;
    Naming naming;
    Cue cue;
    Output client;
    Error error;
} SayJob;

static bool is_disconnected(void *context)
{
    const SayJob *job = context;
    return job->models->closing || is_ready_now(job->client.descriptor, 0);
}

/* The client gets the JSON reply first, and the WAV after it. */
static AudioWriter *open_wav(void *context, AudioFormat format)
{
    Output *client = context;
    const AudioSpec spec = {.container = AUDIO_WAV, .encoding = PCM_S16};
    return output_print(client, "{}\n") < 0 ? NULL
                                            : audio_writer_create_quietly(client, &spec, format);
}

static void release_say_job(SayJob *job)
{
    output_close(&job->client);
    json_decref(job->request);
    free(job);
}

/* Leaves `value` as it is if the request has none. */
static int read_percent(int *value, SayJob *job, const char *name, int least, int most)
{
    const json_t *given = json_object_get(job->request, name);
    const double number = json_is_number(given) ? json_number_value(given) : -1;
    if (given && !(number >= least && number <= most))
        return FAIL(&job->error, "the %s must be from %d to %d percent", name, least, most);
    *value = given ? (int)number : *value;
    return 0;
}

/* The first of `words` is the default. */
static int read_choice(SayJob *job, const char *name, const char *const *words)
{
    const char *given = json_member_text(job->request, name).start;
    const int choice = given ? word_find(words, given) : 0;
    return choice >= 0 ? choice : FAIL(&job->error, "%s must be %s", name, word_list(words).text);
}

/* Reads a saved voice from disk, so it must not run on the audio loop. */
static int read_request(SayJob *job)
{
    SpeechRequest *speech = &job->speech;
    const Text text = json_member_text(job->request, "text");
    int volume = 100, spelling, punctuation;
    if (!text.start)
        return FAIL(&job->error, "say needs a text");
    if (read_percent(&speech->pace, job, "rate", LEAST_PACE, MOST_PACE) < 0 ||
        read_percent(&speech->pitch, job, "pitch", LEAST_PITCH, MOST_PITCH) < 0 ||
        read_percent(&volume, job, "volume", 0, 100) < 0 ||
        (spelling = read_choice(job, "spell", spelling_names)) < 0 ||
        (punctuation = read_choice(job, "punctuation", punctuation_names)) < 0 ||
        check_spoken_length(text, &job->error) < 0)
        return -1;
    job->naming =
        (Naming){spelling, punctuation, json_is_true(json_object_get(job->request, "capitals"))};
    speech->softening = 100 - volume;
    speech->language = json_member_text(job->request, "language").start;
    return shared_models_choose_voice(job->models, json_member_text(job->request, "voice").start,
                                      &speech->saved_voice, &job->error);
}

static int speak_request(SayJob *job)
{
    Voice *voice = shared_models_voice(job->models, &job->error);
    if (!voice)
        return -1;
    const char *language = job->speech.language && *job->speech.language
                               ? job->speech.language
                               : voice->settings->voice.language;
    char *text = name_characters(json_member_text(job->request, "text"), job->naming,
                                 language_is(language, "en"));
    const int result = text ? speak_text(voice, &job->speech, text_of(text), &job->error)
                            : FAIL_NO_MEMORY(&job->error);
    free(text);
    return result;
}

/* Replies to the client. Being stopped by speechctl stop counts as success. */
static void run_say_job(void *context)
{
    SayJob *job = context;
    Error *error = &job->error;
    lower_priority();
    if (read_request(job) == 0)
        speak_request(job);
    const bool failed = error_is_set(error) && error->fault != FAULT_STOPPED;
    if (job->client.written == 0)
        control_reply(job->client.descriptor, failed ? control_refusal(error) : json_object());
    else if (failed)
        log_warning("%s", error->message);
    release_say_job(job);
}

int start_say_job(const Parts *parts, const ControlCommand *command, Error *error)
{
    Services *services = parts->services;
    const bool wav = json_is_true(json_object_get(command->request, "wav"));
    const bool far = json_is_true(json_object_get(command->request, "far"));
    const DeviceStatus devices = devices_status(parts->live.devices);
    if (far && wav)
        return FAIL(error, "--far and --wav cannot be combined");
    if (far && !parts->live.mode->sends)
        return FAIL(error, "there is no far end, since the mode is %s", parts->live.mode->name);
    if (!devices.ends && !wav)
        return FAIL(error, "there is no speaker, since %s%s; say --wav gives the audio",
                    *devices.problem ? "" : "the mode is ",
                    *devices.problem ? devices.problem : parts->live.mode->name);
    SayJob *job = calloc(1, sizeof *job);
    if (!job)
        return FAIL_NO_MEMORY(error);
    const Stopper left = {is_disconnected, job};
    job->models = services->models;
    job->request = json_deep_copy(command->request);
    job->cue =
        speech_queue_cue(far ? services->announcements : services->speech, left, &job->error);
    if (far)
        job->cue.rate = speechcodec_model_get(parts->live.codec->model, SPEECHCODEC_RATE);
    job->client = (Output){.name = "the client",
                           .error = &job->error,
                           .descriptor = fcntl(command->client, F_DUPFD_CLOEXEC, 0),
                           .patience = 10 * IDLE_SECONDS,
                           .stopper = left};
    job->speech = wav ? (SpeechRequest){.stopper = left, .open = open_wav, .context = &job->client}
                      : (SpeechRequest){.stopper = {cue_is_cancelled, &job->cue},
                                        .open = cue_open_writer,
                                        .context = &job->cue};
    if (job->client.descriptor < 0)
        error_describe(error, "cannot speak: %s", strerror(errno));
    else if (thread_group_start(&services->say_threads, MAX_JOBS, run_say_job, job))
        return 0;
    release_say_job(job);
    return FAIL(error, "busy with %d texts; try again shortly", MAX_JOBS);
}
