#include "src/servers/wyoming/server.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/base/clock.h"
#include "src/base/descriptor.h"
#include "src/base/json.h"
#include "src/base/socket.h"
#include "src/base/threads.h"
#include "src/base/words.h"
#include "src/formats/audio/writer.h"

/* The info event, which lists the voices and the recognizer. */

/* Takes ownership of `more`, whose keys are added to the entry. */
static json_t *described(const char *name, const char *maker, json_t *more)
{
    json_t *entry = json_pack("{so so s{ss ss} sb ss}", "name", json_text(name), "description",
                              json_text(name), "attribution", "name", maker, "url", "", "installed",
                              true, "version", PACKAGE_VERSION);
    json_object_update_new(entry, more);
    return entry;
}

typedef struct {
    json_t *list;
    const char *language;
} Voices;

static void add_voice(void *context, const char *name, const char *path)
{
    (void)path;
    const Voices *voices = context;
    json_array_append_new(voices->list,
                          described(name, PACKAGE_NAME,
                                    json_pack("{s[o]}", "languages", json_text(voices->language))));
}

static json_t *describe_speech(const SharedModels *models)
{
    Voices voices = {json_array(), models->settings.voice.language};
    shared_models_list_voices(models, add_voice, &voices);
    return described(
        PACKAGE_NAME, PACKAGE_NAME,
        json_pack("{so sb}", "voices", voices.list, "supports_synthesize_streaming", true));
}

static json_t *describe_recognition(const Recognizer *recognizer)
{
    json_t *languages = json_array();
    for (int i = 0; recognizer_language(recognizer, i); i++)
        json_array_append_new(languages, json_string(recognizer_language(recognizer, i)));
    json_t *model =
        described(recognizer_name(recognizer), "OpenAI", json_pack("{so}", "languages", languages));
    return described(
        PACKAGE_NAME, PACKAGE_NAME,
        json_pack("{s[o] sb}", "models", model, "supports_transcript_streaming", true));
}

static json_t *wyoming_info(const SharedModels *models)
{
    return json_pack("{s[o*] s[o*]}", "tts", models->voice ? describe_speech(models) : NULL, "asr",
                     models->recognizer ? describe_recognition(models->recognizer) : NULL);
}

/* The session. */

enum { MAX_AUDIO_SECONDS = 600, MAX_STREAMED_BYTES = 64 << 10, MAX_PROMPT_BYTES = 400 };

/* Home Assistant sends no text while its language model calls a tool. */
enum { SPEECH_IDLE_SECONDS = 900 };

typedef struct {
    AudioWriter writer; /* of audio events */
    SharedModels *models;
    Input *input;
    Output *output;
    Stopper client_left, closing;
    Stopper stopper; /* for work: the client has left, or the deadline has passed */
    double deadline; /* of the open stream, or else of the current event */
    bool working;    /* the session holds a job slot of `kind` */
    JobKind kind;

    TextReader *text_reader; /* while text streams in */
    size_t streamed;
    double text_time; /* when the last chunk came */
    int64_t audio_bytes;

    char language[4 * LANGUAGE_CODE_SIZE], prompt[MAX_PROMPT_BYTES + 1];
    Adapter recognition_input; /* has a writer while audio streams in */
    AudioReader reader;
    json_t *transcript;
} WyomingSession;

static bool is_overdue(const WyomingSession *session)
{
    if (clock_now() <= session->deadline)
        return false;
    input_describe_failure(session->input, "the request took longer than wyoming.deadline_s, %d s",
                           session->models->settings.wyoming.deadline_s);
    return true;
}

static bool should_stop_work(void *context)
{
    const WyomingSession *session = context;
    return should_stop(session->client_left) || is_overdue(session);
}

/* A disconnect does not stop reading, since the client's last events may still be buffered. */
static bool should_stop_reading(void *context)
{
    const WyomingSession *session = context;
    return should_stop(session->closing) || is_overdue(session);
}

/* A new request is refused if there is no slot, but a stream that is open waits for one. */
static int begin_work(WyomingSession *session, JobKind kind, bool is_new)
{
    Error *error = session->input->error;
    if (session->working)
        return 0;
    lower_priority();
    session->kind = kind;
    session->working =
        (is_new ? shared_models_admit(session->models, kind, error)
                : shared_models_await(session->models, kind, session->stopper, error)) == 0;
    return session->working ? 0 : -1;
}

static void end_work(WyomingSession *session)
{
    if (session->working)
        shared_models_dismiss(session->models, session->kind);
    session->working = false;
}

/*
 * The job slot is released while we wait for a slow reader. It is taken back without waiting,
 * because this thread may hold a model that the other slots' owners are waiting for.
 */
static int send_with(WyomingSession *session, const char *type, json_t *data, Bytes payload)
{
    const bool releases_slot =
        session->working && !is_ready_now(session->output->descriptor, POLLOUT);
    if (releases_slot)
        shared_models_dismiss(session->models, session->kind);
    const int result = event_write(session->output, type, data, payload);
    if (releases_slot)
        shared_models_readmit(session->models, session->kind);
    return result;
}

static int send_event(WyomingSession *session, const char *type, json_t *data)
{
    return send_with(session, type, data, (Bytes){0});
}

static json_t *describe_format(AudioFormat format)
{
    return json_pack("{si si si}", "rate", format.rate, "width", pcm_size(PCM_S16), "channels",
                     format.channels);
}

static int send_audio(AudioWriter *writer, const float *samples, size_t count)
{
    WyomingSession *session = (WyomingSession *)writer;
    uint8_t bytes[sizeof(int16_t[AUDIO_PIECE])];
    pcm_encode(bytes, samples, count, PCM_S16);
    const Bytes payload = {bytes, count * sizeof(int16_t)};
    if ((session->audio_bytes += (int64_t)payload.size) > MAX_RESULT_BYTES)
        return FAIL_FOR(FAULT_SIZE, session->input->error,
                        "the result is larger than the limit of %d bytes", MAX_RESULT_BYTES);
    return count ? send_with(session, "audio-chunk", describe_format(writer->format), payload) : 0;
}

static int end_audio(AudioWriter *writer)
{
    return send_event((WyomingSession *)writer, "audio-stop", NULL);
}

static AudioWriter *begin_audio(void *context, AudioFormat format)
{
    WyomingSession *session = context;
    session->writer = (AudioWriter){{format.rate, 1}, send_audio, end_audio, audio_writer_keep};
    return send_event(session, "audio-start", describe_format(session->writer.format)) < 0
               ? NULL
               : &session->writer;
}

static void end_speaking(WyomingSession *session)
{
    text_reader_destroy(session->text_reader);
    session->text_reader = NULL;
}

static int start_speaking(WyomingSession *session, const Event *event)
{
    Error *error = session->input->error;
    const json_t *choice = json_object_get(event->data, "voice");
    const char *wanted = json_member_text(choice, "name").start,
               *language = json_member_text(choice, "language").start;
    const char *form = json_string_value(json_object_get(event->data, "text_format"));
    SpeechRequest request = {.language = language ? language
                                                  : json_member_text(event->data, "language").start,
                             .stopper = session->stopper,
                             .open = begin_audio,
                             .context = session};
    end_speaking(session);
    if (form && strcmp(form, "text") != 0)
        return INPUT_FAIL(session->input, "text_format must be text, not %.32s", form);
    if (shared_models_choose_voice(session->models, wanted, &request.saved_voice, error) < 0 ||
        begin_work(session, JOB_SPEECH, true) < 0)
        return -1;
    Voice *voice = shared_models_voice(session->models, error);
    session->text_reader = voice ? text_reader_create(voice, &request, error) : NULL;
    session->streamed = 0;
    session->audio_bytes = 0;
    return session->text_reader ? 0 : -1;
}

static int add_text(WyomingSession *session, const Event *event)
{
    const Text text = json_member_text(event->data, "text");
    if (!session->text_reader || !text.start)
        return INPUT_FAIL(session->input, "%s %s", event->type,
                          text.start ? "came without synthesize-start" : "has no text");
    if ((session->streamed += text.size) > MAX_STREAMED_BYTES)
        return INPUT_FAIL(session->input, "the text is longer than the limit of %d bytes",
                          MAX_STREAMED_BYTES);
    session->text_time = clock_now();
    return begin_work(session, JOB_SPEECH, false) < 0
               ? -1
               : text_reader_add_chunk(session->text_reader, text);
}

static int finish_speaking(WyomingSession *session)
{
    if (!session->text_reader)
        return 0;
    const int result =
        begin_work(session, JOB_SPEECH, false) < 0 ? -1 : text_reader_finish(session->text_reader);
    end_speaking(session);
    return result;
}

/* A streaming client also sends its whole text in this event, for servers that cannot stream. */
static int synthesize(WyomingSession *session, const Event *event)
{
    const Text text = json_member_text(event->data, "text");
    if (session->text_reader)
        return session->streamed == 0 && text.start ? add_text(session, event) : 0;
    return check_spoken_length(text, session->input->error) < 0 ||
                   start_speaking(session, event) < 0 || add_text(session, event) < 0
               ? -1
               : finish_speaking(session);
}

static int stop_speaking(WyomingSession *session, const Event *event)
{
    (void)event;
    return finish_speaking(session) < 0 ? -1 : send_event(session, "synthesize-stopped", NULL);
}

static int send_phrase(void *context, const Phrase *phrase)
{
    WyomingSession *session = context;
    const char *before = json_string_value(session->transcript),
               *space = *before ? phrase->space : "";
    json_t *whole = json_sprintf("%s%s%s", before, space, phrase->text);
    if (!whole)
        return FAIL_NO_MEMORY(session->input->error);
    json_decref(session->transcript);
    session->transcript = whole;
    return send_event(session, "transcript-chunk", json_pack("{sO}", "text", whole));
}

static int send_transcript(void *context, const char *language, double seconds)
{
    (void)seconds;
    WyomingSession *session = context;
    return send_event(session, "transcript",
                      json_pack("{sO ss*}", "text", session->transcript, "language", language)) < 0
               ? -1
               : send_event(session, "transcript-stop", NULL);
}

static void release_recognition(WyomingSession *session)
{
    adapter_release(&session->recognition_input);
    if (session->recognition_input.writer)
        session->recognition_input.writer->destroy(session->recognition_input.writer);
    session->recognition_input.writer = NULL;
    json_decref(session->transcript);
    session->transcript = NULL;
}

/* Puts what fits of a list in front, since Whisper keeps the end of a prompt and heeds that most.
 */
static void add_to_prompt(char prompt[MAX_PROMPT_BYTES + 1], const json_t *words)
{
    char longer[MAX_PROMPT_BYTES + 1], *end = longer;
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word = json_string_value(json_array_get(words, i));
        if (word && *word &&
            end - longer + strlen(word) + strlen(", ") + strlen(prompt) < sizeof longer)
            end = stpcpy(stpcpy(end, word), ", ");
    }
    stpcpy(end > longer && !*prompt ? end - strlen(", ") : end, prompt);
    memcpy(prompt, longer, sizeof longer);
}

static int prepare_recognition(WyomingSession *session, const Event *event)
{
    const char *language = json_string_value(json_object_get(event->data, "language"));
    release_recognition(session);
    snprintf(session->language, sizeof session->language, "%s", language ? language : "");
    session->prompt[0] = '\0';
    add_to_prompt(session->prompt, json_object_get(event->data, "transcript_names"));
    add_to_prompt(session->prompt, json_object_get(event->data, "transcript_terms"));
    return 0;
}

/* Also called for audio-chunk and audio-stop, since some clients omit audio-start. */
static int start_recognition(WyomingSession *session, const Event *event)
{
    (void)event;
    Error *error = session->input->error;
    RecognitionModels recognition;
    if (session->recognition_input.writer)
        return 0;
    if (shared_models_recognition(session->models, &recognition, error) < 0 ||
        begin_work(session, JOB_RECOGNITION, true) < 0)
        return -1;
    recognition.options.language =
        *session->language ? session->language : recognition.options.language;
    recognition.options.prompt = session->prompt;
    recognition.options.stopper = session->stopper;
    session->transcript = json_string("");
    session->reader =
        (AudioReader){.input = session->input,
                      .sink = {adapter_begin, adapter_push, &session->recognition_input}};
    session->recognition_input =
        (Adapter){.writer = transcriber_create(
                      &recognition, (TextSink){send_phrase, send_transcript, NULL, session}, error),
                  .error = error};
    return session->recognition_input.writer ? send_event(session, "transcript-start", NULL) : -1;
}

static int take_audio(WyomingSession *session, const Event *event)
{
    Input *input = session->input;
    const json_int_t width = json_integer_value(json_object_get(event->data, "width"));
    if (width < 1 || width > 4)
        return INPUT_FAIL(input, "audio must have a width of 1 to 4 bytes");
    if (start_recognition(session, event) < 0 ||
        reader_begin(&session->reader, "raw",
                     json_integer_value(json_object_get(event->data, "rate")),
                     json_integer_value(json_object_get(event->data, "channels"))) < 0)
        return -1;
    const int64_t frame_size = width * session->reader.format.channels;
    if (event->payload_size % frame_size)
        return INPUT_FAIL(input, "an audio-chunk ends inside a sample");
    int64_t left = event->payload_size / frame_size;
    if (session->reader.seconds + (double)left / session->reader.format.rate > MAX_AUDIO_SECONDS)
        return INPUT_FAIL(input, "the audio is longer than the limit of %d s", MAX_AUDIO_SECONDS);
    for (int64_t frames; left > 0; left -= frames) {
        frames = left < AUDIO_PIECE ? left : AUDIO_PIECE;
        end_work(session);
        const Bytes held = input_peek(input, frames * frame_size);
        if ((int64_t)held.size < frames * frame_size)
            return INPUT_FAIL(input, "an audio-chunk is cut short");
        if (check_stopper(session->stopper, input->error) < 0 ||
            begin_work(session, JOB_RECOGNITION, false) < 0 ||
            reader_deliver_pcm(&session->reader, held.bytes, frames,
                               (PcmEncoding)(PCM_U8 + width - 1)) < 0)
            return -1;
        input_skip(input, frames * frame_size);
    }
    return 0;
}

static int finish_recognition(WyomingSession *session, const Event *event)
{
    const int result =
        start_recognition(session, event) < 0 || begin_work(session, JOB_RECOGNITION, false) < 0
            ? -1
            : adapter_finish(&session->recognition_input);
    release_recognition(session);
    session->language[0] = session->prompt[0] = '\0';
    return result;
}

static int describe(WyomingSession *session, const Event *event)
{
    (void)event;
    return send_event(session, "info", wyoming_info(session->models));
}

static int answer_ping(WyomingSession *session, const Event *event)
{
    return send_event(session, "pong",
                      json_pack("{sO?}", "text", json_object_get(event->data, "text")));
}

/* Unknown events are ignored. */
static int handle_event(WyomingSession *session, const Event *event)
{
    static const struct {
        const char *type;
        int (*handle)(WyomingSession *session, const Event *event);
    } handlers[] = {
        {"describe", describe},
        {"ping", answer_ping},
        {"synthesize", synthesize},
        {"synthesize-start", start_speaking},
        {"synthesize-chunk", add_text},
        {"synthesize-stop", stop_speaking},
        {"transcribe", prepare_recognition},
        {"audio-start", start_recognition},
        {"audio-chunk", take_audio},
        {"audio-stop", finish_recognition},
    };
    const int64_t end = session->input->position + event->payload_size;
    for (size_t i = 0; i < COUNT_OF(handlers); i++)
        if (strcmp(handlers[i].type, event->type) == 0 && handlers[i].handle(session, event) < 0)
            return -1;
    end_work(session);
    input_skip(session->input, end - session->input->position);
    return 0;
}

/* Speaks a finished sentence if no more text comes soon after it. */
static int speak_at_pause(WyomingSession *session)
{
    const double patience =
        session->text_reader ? text_reader_patience(session->text_reader) : INFINITY;
    if (isinf(patience) ||
        input_is_ready(session->input, session->text_time + patience - clock_now()))
        return 0;
    const int result =
        begin_work(session, JOB_SPEECH, false) < 0 ? -1 : text_reader_flush(session->text_reader);
    end_work(session);
    return result;
}

/* Returns as event_read(). */
static int next_event(WyomingSession *session, Event *event)
{
    Input *input = session->input;
    const bool streaming = session->text_reader || session->recognition_input.writer;
    const int idle = session->text_reader ? SPEECH_IDLE_SECONDS : IDLE_SECONDS;
    *event = (Event){0};
    session->deadline = streaming ? session->deadline : INFINITY;
    if (check_stopper(input->stopper, input->error) < 0 || speak_at_pause(session) < 0)
        return -1;
    if (!input_is_ready(input, idle))
        return check_stopper(input->stopper, input->error) < 0
                   ? -1
                   : INPUT_FAIL(input, "nothing came for %d s", idle);
    if (!streaming)
        session->deadline = clock_now() + session->models->settings.wyoming.deadline_s;
    input->lag = 0;
    return event_read(event, input);
}

int wyoming_converse(SharedModels *models, Input *input, Output *output, Stopper stopper)
{
    WyomingSession session = {.models = models,
                              .input = input,
                              .output = output,
                              .client_left = stopper,
                              .closing = input->stopper,
                              .stopper = {should_stop_work, &session}};
    input->stopper = (Stopper){should_stop_reading, &session};
    Event event;
    for (; next_event(&session, &event) > 0 && handle_event(&session, &event) == 0;
         json_decref(event.data))
        continue;
    json_decref(event.data);
    input->stopper = session.closing;
    end_work(&session);
    end_speaking(&session);
    release_recognition(&session);
    if (!error_is_set(input->error))
        return 0;
    if (input->error->fault != FAULT_STOPPED)
        send_event(&session, "error",
                   json_pack("{so ss}", "text", json_text(input->error->message), "code",
                             input->error->fault == FAULT_BUSY ? "busy" : "failed"));
    return -1;
}

/* Connections. */

struct WyomingServer {
    SharedModels *models;
    Acceptor acceptor;
    ThreadGroup group;
};

typedef struct {
    SharedModels *models;
    int socket;
} WyomingClient;

static bool is_disconnected(void *context)
{
    const WyomingClient *client = context;
    return client->models->closing || is_ready_now(client->socket, POLLRDHUP);
}

static Output output_to(WyomingClient *client, Error *error)
{
    return (Output){.name = "the client",
                    .error = error,
                    .descriptor = client->socket,
                    .patience = IDLE_SECONDS,
                    .stopper = {is_disconnected, client}};
}

static void serve_client(void *context)
{
    WyomingClient *client = context;
    Error error = {0};
    Output output = output_to(client, &error);
    Input *input = input_adopt(client->socket, "wyoming", &error);
    if (input) {
        input->quiet = true;
        input->patience = IDLE_SECONDS;
        input->least_rate = LEAST_BYTES_PER_SECOND;
        input->stopper = (Stopper){shared_models_is_closing, client->models};
        if (wyoming_converse(client->models, input, &output, output.stopper) < 0 &&
            error.fault != FAULT_STOPPED)
            linger(client->socket);
    }
    if (error_is_set(&error) && error.fault == FAULT_OURS)
        log_warning("wyoming: %s", error.message);
    input_close(input);
    free(client);
}

static void take_client(void *context, int socket, const Address *from)
{
    (void)from;
    WyomingServer *server = context;
    WyomingClient *client = malloc(sizeof *client), refused = {server->models, socket};
    if (client) {
        *client = refused;
        if (thread_group_start(&server->group, MAX_GROUP_THREADS, serve_client, client))
            return;
    }
    Output output = output_to(&refused, (Error[]){{.message = ""}});
    event_write(&output, "error",
                json_pack("{ss ss}", "text", "too many connections", "code", "busy"), (Bytes){0});
    close(socket);
    free(client);
}

WyomingServer *wyoming_start(SharedModels *models, int listener, Error *error)
{
    WyomingServer *server = allocate(sizeof *server, error);
    if (server) {
        server->models = models;
        server->acceptor = (Acceptor){.listener = listener, .take = take_client, .context = server};
        if (acceptor_start(&server->acceptor, error) == 0)
            return server;
    }
    free(server);
    return NULL;
}

void wyoming_stop(WyomingServer *server)
{
    if (!server)
        return;
    acceptor_stop(&server->acceptor);
    thread_group_join(&server->group);
    free(server);
}
