/* Voices outside the process: a program (voice.command) or a server (voice.url). */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/child.h"
#include "src/base/clock.h"
#include "src/base/command.h"
#include "src/base/path.h"
#include "src/formats/audio/reader.h"
#include "src/formats/detect.h"
#include "src/speech/remote/call.h"
#include "src/speech/text/sentences.h"
#include "src/speech/tts/voice.h"

/* Both kinds give one sentence's audio through a pipe, in any format. */

/* Set the first three fields, and zero the rest. */
typedef struct {
    Text sentence;
    const AudioSink *sink;
    Stopper stopper;
    AudioReader reader; /* its `kind` stays NULL if no audio came */
    bool sink_failed;
} PipedSpeech;

enum { MOST_SECONDS = 600 };

static int begin(void *context, AudioFormat format)
{
    PipedSpeech *speech = context;
    speech->sink_failed = speech->sink->begin(speech->sink->context, format) < 0;
    return speech->sink_failed ? -1 : 0;
}

static int relay(void *context, const float *interleaved, size_t frames)
{
    PipedSpeech *speech = context;
    Input *input = speech->reader.input;
    if (speech->reader.seconds > MOST_SECONDS)
        return INPUT_FAIL(input, "one sentence lasts more than %d s", MOST_SECONDS);
    if (check_stopper(speech->stopper, input->error) < 0)
        return -1;
    speech->sink_failed = speech->sink->samples(speech->sink->context, interleaved, frames) < 0;
    return speech->sink_failed ? -1 : 0;
}

/* Returns whether the audio was read to its end. The source's faults go to the input's error. */
static bool read_piped_speech(PipedSpeech *speech, Input *input)
{
    Detection detection;
    input->quiet = true;
    input->stopper = speech->stopper;
    speech->reader = (AudioReader){.input = input, .sink = {begin, relay, speech}};
    if (input_peek(input, 1).size > 0 && detect_input(&detection, input, &(InputOptions){0}) == 0) {
        if (detection.read_audio)
            read_detected_audio(&detection, &speech->reader, &(InputOptions){0});
        else
            input_describe_failure(input, "is not audio");
    }
    return !speech->sink_failed && !error_is_set(input->error);
}

/* A program as a voice. It is started for each sentence, without a shell, and reads it as input. */

enum { COMMAND_RATE = 22050 };

typedef struct {
    Voice base;
    Command command;
    LanguageTag language;
} CommandVoice;

/* Inserts -v LANGUAGE as the first option, so that the user's own -v overrides it. */
static void tell_espeak_the_language(CommandVoice *voice, const char *language)
{
    if (!is_listed("espeak-ng espeak", text_of(basename(voice->command.words))))
        return;
    memmove(voice->command.arguments + 3, voice->command.arguments + 1,
            MAX_ARGUMENTS * sizeof(char *));
    voice->language = language_tag(language);
    voice->command.arguments[1] = "-v";
    voice->command.arguments[2] = voice->language.text;
}

/* Returns whether the program's output was read to its end. */
static bool read_speech(PipedSpeech *speech, int descriptor, int patience, Error *problem)
{
    Input *input = input_adopt(descriptor, "its output", problem);
    if (!input)
        return false;
    input->patience = patience;
    const bool whole = read_piped_speech(speech, input);
    input_close(input);
    return whole;
}

/* Waits for the child, kills its process group, and returns its exit status as a shell would. */
static int reap(pid_t child, int patience, Stopper stopper)
{
    const double deadline = clock_now() + patience;
    while (!child_has_ended(child) && clock_now() < deadline && !should_stop(stopper))
        poll(NULL, 0, 1);
    kill(-child, SIGKILL);
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* The error quotes the last line of the program's standard error. */
static int report_failure(const char *program, const char *cause, int messages, Text sentence,
                          Error *error)
{
    char tail[300] = "";
    const off_t size = lseek(messages, 0, SEEK_END), room = sizeof tail - 1;
    if (pread(messages, tail, room, size > room ? size - room : 0) > 0)
        hide_echo(tail, sentence);
    hide_credentials(tail);
    const Text said = text_trimmed(text_of(tail));
    const char *line = memrchr(said.start, '\n', said.size);
    const Text last = text_from(said, line ? line + 1 - said.start : 0);
    return FAIL(error, "the voice %s: %s%s%.*s", program, cause, last.size ? "; it said: " : "",
                (int)last.size, last.start);
}

static int run(const CommandVoice *voice, const GroupGuard *guard, PipedSpeech *reading, int text,
               int messages, Error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return FAIL(error, "cannot make a pipe: %s", strerror(errno));
    const pid_t child =
        child_spawn(voice->command.arguments, (int[]){text, ends[1], messages}, CHILD_EXPOSED);
    if (child < 0)
        error_describe(error, "cannot start %s: %s", voice->command.arguments[0], strerror(errno));
    close(ends[1]);
    if (child < 0) {
        close(ends[0]);
        return -1;
    }
    group_guard_attach(guard, child);
    Error problem = {0};
    const int patience = voice->base.settings->voice.timeout_s;
    const bool whole = read_speech(reading, ends[0], patience, &problem);
    const int status = reap(child, whole ? patience : 0, reading->stopper);
    if (reading->sink_failed || check_stopper(reading->stopper, error) < 0)
        return -1;
    if (status != 0 && *voice->language.text)
        error_describe(&problem, "it failed with status %d, with voice.language = \"%s\"", status,
                       voice->language.text);
    if (status != 0)
        error_describe(&problem, "it failed with status %d", status);
    if (!reading->reader.kind)
        error_describe(&problem, "it wrote no audio to standard output");
    return error_is_set(&problem) ? report_failure(voice->command.arguments[0], problem.message,
                                                   messages, reading->sentence, error)
                                  : 0;
}

static int speak_by_command(Voice *base, Delivery *delivery, Text sentence, const AudioSink *sink,
                            Error *error)
{
    GroupGuard guard;
    if (group_guard_open(&guard, error) < 0)
        return -1;
    Output text, messages = {.descriptor = -1};
    PipedSpeech reading = {.sentence = sentence, .sink = sink, .stopper = delivery->stopper};
    const bool spoken =
        output_open_spool(&text, error) == 0 && output_open_spool(&messages, error) == 0 &&
        output_print(&text, "%.*s\n", (int)sentence.size, sentence.start) == 0 &&
        lseek(text.descriptor, 0, SEEK_SET) == 0 &&
        run((CommandVoice *)base, &guard, &reading, text.descriptor, messages.descriptor, error) ==
            0;
    output_close(&text);
    output_close(&messages);
    group_guard_close(&guard);
    return spoken ? 0 : -1;
}

static void destroy(Voice *base)
{
    free(base);
}

Voice *command_voice_open(const Settings *settings, const char *command, const char *language,
                          Error *error)
{
    CommandVoice *voice = allocate(sizeof *voice, error);
    if (!voice)
        return NULL;
    if (command_parse(&voice->command, command, "voice.command", error) == 0) {
        tell_espeak_the_language(voice, language);
        voice->base = (Voice){basename(voice->command.words),
                              settings,
                              {COMMAND_RATE, 1},
                              false,
                              speak_by_command,
                              .destroy = destroy};
        return &voice->base;
    }
    free(voice);
    return NULL;
}

Voice *espeak_voice_open(const Settings *settings, const char *language, int pace, Error *error)
{
    enum { WORDS_PER_MINUTE = 175 };
    const Path command =
        path_format("espeak-ng --stdout -s %d", WORDS_PER_MINUTE * pace / USUAL_PACE);
    return command_voice_open(settings, command.text, language, error);
}

/* A server with OpenAI's speech route as a voice. It gets a request for each sentence. */

enum { SERVER_RATE = 24000, LEAST_BYTES_PER_SECOND = 100 };

typedef struct {
    Voice base;
    ApiEndpoint endpoint;
} RemoteVoice;

/* Some servers send an error as JSON with the status 200. */
static void read_reply(PipedSpeech *speech, const RemoteCall *call)
{
    Input *reply = call->reply;
    reply->stopper = speech->stopper;
    reply->least_rate = LEAST_BYTES_PER_SECOND;
    if (input_starts_with(reply, "{") || input_starts_with(reply, "[")) {
        const Bytes held = input_peek(reply, INPUT_MAX_PEEK);
        json_t *body = json_loadb((const char *)held.bytes, held.size, 0, NULL);
        input_describe_failure(reply, "%s",
                               server_message(call->helper.shared, body, "is not audio").text);
        json_decref(body);
    } else if (read_piped_speech(speech, reply) && speech->reader.lost_any) {
        input_describe_failure(reply, "is cut short or damaged: %s", reply->first_warning);
    }
}

static int speak_by_server(Voice *base, Delivery *delivery, Text sentence, const AudioSink *sink,
                           Error *error)
{
    json_t *request = json_pack("{ss ss ss% ss}", "model", base->name, "voice",
                                *delivery->talker ? delivery->talker : "alloy", "input",
                                sentence.start, sentence.size, "response_format", "wav");
    PipedSpeech speech = {.sentence = sentence, .sink = sink, .stopper = delivery->stopper};
    Error problem = {0};
    RemoteCall call;
    if (call_begin(&call, &((RemoteVoice *)base)->endpoint, request, &problem) == 0) {
        read_reply(&speech, &call);
        call_end(&call, &problem);
    }
    if (speech.sink_failed || check_stopper(delivery->stopper, error) < 0)
        return -1;
    if (speech.reader.seconds == 0)
        error_describe(&problem, "its reply holds no audio");
    return error_is_set(&problem) ? FAIL(error, "the server of voice.url: %s", problem.message) : 0;
}

Voice *remote_voice_open(const Settings *settings, Error *error)
{
    RemoteVoice *voice = allocate(sizeof *voice, error);
    if (voice && endpoint_init(&voice->endpoint, "voice", settings->voice.url, "/audio/speech",
                               settings->voice.key_file, settings->voice.timeout_s, error) == 0) {
        voice->base = (Voice){.name = *settings->voice.model ? settings->voice.model : "tts-1",
                              .settings = settings,
                              .format = {SERVER_RATE, 1},
                              .is_remote = true,
                              .speak = speak_by_server,
                              .destroy = destroy};
        return &voice->base;
    }
    free(voice);
    return NULL;
}
