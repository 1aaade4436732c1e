#include "src/daemon/say.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "src/base/descriptor.h"
#include "src/servers/control/server.h"

typedef struct {
    SharedModels *models;
    json_t *request;
    SpeechRequest speech;
    Cue cue;
    Output client;
    Error error;
} Announcement;

static bool has_left(void *context)
{
    const Announcement *announcement = context;
    return announcement->models->closing || is_ready_now(announcement->client.descriptor, 0);
}

/* The client gets the JSON reply first, and the WAV after it. */
static AudioWriter *open_wav(void *context, AudioFormat format)
{
    Output *client = context;
    const AudioSpec spec = {.container = AUDIO_WAV, .encoding = PCM_S16};
    return output_print(client, "{}\n") < 0 ? NULL : pcm_writer_create(client, &spec, format);
}

static Text text_in(const json_t *request)
{
    const json_t *text = json_object_get(request, "text");
    return (Text){json_string_value(text), json_string_length(text)};
}

static void release(Announcement *announcement)
{
    output_close(&announcement->client);
    json_decref(announcement->request);
    free(announcement);
}

/* Looks for a saved voice on disk, so it is not for the audio loop. */
static int read_request(SpeechRequest *speech, const SharedModels *models, const json_t *request,
                        Error *error)
{
    const json_t *rate = json_object_get(request, "rate");
    if (!text_in(request).start)
        return FAIL(error, "say needs a text");
    if (rate && !(json_number_value(rate) >= LEAST_PACE && json_number_value(rate) <= MOST_PACE))
        return FAIL(error, "the rate must be from %d to %d percent", LEAST_PACE, MOST_PACE);
    speech->pace = (int)json_number_value(rate);
    return check_spoken_length(text_in(request), error) < 0
               ? -1
               : shared_models_choose_voice(models,
                                            json_string_value(json_object_get(request, "voice")),
                                            &speech->saved_voice, error);
}

/* Replies to the client. Being stopped by speechctl stop counts as success. */
static void speak(void *context)
{
    Announcement *announcement = context;
    Error *error = &announcement->error;
    lower_priority();
    SharedModels *models = announcement->models;
    Voice *voice = read_request(&announcement->speech, models, announcement->request, error) < 0
                       ? NULL
                       : shared_models_voice(models, error);
    if (voice)
        speak_text(voice, &announcement->speech, text_in(announcement->request), error);
    const bool failed = error_is_set(error) && error->fault != FAULT_STOPPED;
    if (announcement->client.written == 0)
        control_reply(announcement->client.descriptor,
                      failed ? control_refusal(error) : json_object());
    else if (failed)
        log_warning("%s", error->message);
    release(announcement);
}

int announce(Crew *crew, SharedModels *models, SpeechQueue *speech, json_t *request, int client,
             Error *error)
{
    Announcement *announcement = calloc(1, sizeof *announcement);
    if (!announcement)
        return FAIL_NO_MEMORY(error);
    const Stopper left = {has_left, announcement};
    const bool wav = json_is_true(json_object_get(request, "wav"));
    announcement->models = models;
    announcement->request = json_deep_copy(request);
    announcement->cue = speech_queue_cue(speech, left, &announcement->error);
    announcement->client = (Output){.name = "the client",
                                    .error = &announcement->error,
                                    .descriptor = fcntl(client, F_DUPFD_CLOEXEC, 0),
                                    .patience = 10 * IDLE_SECONDS,
                                    .stopper = left};
    announcement->speech =
        wav ? (SpeechRequest){.stopper = left, .open = open_wav, .context = &announcement->client}
            : (SpeechRequest){.stopper = {cue_is_cancelled, &announcement->cue},
                              .open = cue_open_writer,
                              .context = &announcement->cue};
    if (announcement->client.descriptor < 0)
        error_describe(error, "cannot speak: %s", strerror(errno));
    else if (crew_start(crew, MAX_JOBS, speak, announcement))
        return 0;
    release(announcement);
    return FAIL(error, "busy with %d texts; try again shortly", MAX_JOBS);
}
