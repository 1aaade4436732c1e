/*
 * sd_speechd: an output module for Speech Dispatcher 0.11, which speaks through a running daemon.
 * Commands come on standard input. Replies, events and audio go to standard output.
 */
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/base/descriptor.h"
#include "src/base/json.h"
#include "src/base/words.h"
#include "src/servers/control/client.h"
#include "src/servers/dispatcher/utterance.h"
#include "src/settings/load.h"
#include "src/speech/tts/voice.h"

typedef struct {
    Settings settings;
    json_t *parameters; /* from SET, as text */
    bool speaking, stop_due, pause_due, quitting;
    Error error;
} Module;

static void reply(const char *lines)
{
    puts(lines);
    fflush(stdout);
}

/* Returns a line without its end, valid until the next call, or NULL at the end of the input. */
static char *read_line(void)
{
    static char *line;
    static size_t capacity;
    if (getline(&line, &capacity, stdin) < 0)
        return NULL;
    line[strcspn(line, "\n")] = '\0';
    return line;
}

/* Reads lines up to a lone dot. Release the result with free(). Returns NULL on failure. */
static char *read_block(void)
{
    char *block = NULL;
    size_t size;
    FILE *out = open_memstream(&block, &size);
    const char *line, *joint = "";
    for (; out && (line = read_line()) && strcmp(line, ".") != 0; joint = "\n")
        fprintf(out, "%s%s", joint, line + (*line == '.'));
    if (out && fclose(out) == 0)
        return block;
    free(block);
    return NULL;
}

static void read_parameters(Module *module, const char *acknowledgement)
{
    reply(acknowledgement);
    char *block = read_block(), *rest = block;
    for (char *value; (value = strsep(&rest, "\n"));) {
        const char *name = strsep(&value, "=");
        json_object_set_new(module->parameters, name, json_text(value ? value : ""));
    }
    free(block);
}

static const char *parameter(const Module *module, const char *name)
{
    const char *value = json_member_text(module->parameters, name).start;
    return value ? value : "";
}

/* From -100 to 100 in the protocol, and from -1 to 1 here. */
static double level(const Module *module, const char *name)
{
    return fmax(-1, fmin(1, strtod(parameter(module, name), NULL) / 100));
}

/* `spelling` is NULL for what the spelling mode says. */
static json_t *make_request(const Module *module, const char *spelling)
{
    const char *language = parameter(module, "language"),
               *marks = parameter(module, "punctuation_mode");
    if (!spelling && strcmp(parameter(module, "spelling_mode"), "on") == 0)
        spelling = "characters";
    return json_pack(
        "{ss sb si si si ss* ss* ss* sb}", "command", "say", "wav", true, "rate",
        (int)lround(USUAL_PACE * pow((double)MOST_PACE / USUAL_PACE, level(module, "rate"))),
        "pitch",
        (int)lround(USUAL_PITCH * pow((double)MOST_PITCH / USUAL_PITCH, level(module, "pitch"))),
        "volume", (int)lround(50 + 50 * level(module, "volume")), "language",
        !*language || is_listed("null c", text_of(language)) ? NULL : language, "punctuation",
        *marks ? marks : NULL, "spell", spelling, "capitals",
        has_word("spell icon", text_of(parameter(module, "cap_let_recogn"))));
}

static void serve_command(Module *module);

/* Commands keep coming while a message is spoken. */
// NOLINTNEXTLINE(misc-no-recursion): no second message is taken meanwhile.
static bool is_stop_due(void *context)
{
    Module *module = context;
    while (!module->stop_due && !module->quitting && is_ready_now(STDIN_FILENO, POLLIN))
        serve_command(module);
    return module->stop_due || module->quitting;
}

/* If it fails, the module ends in mid-message, which makes Speech Dispatcher turn to another. */
static void speak(Module *module, const MarkedText *message, const char *spelling)
{
    static const char *const events[] = {[UTTERANCE_ENDED] = "702 END",
                                         [UTTERANCE_STOPPED] = "703 STOP",
                                         [UTTERANCE_PAUSED] = "704 PAUSE"};
    const UtteranceOptions options = {module->settings.control.socket,
                                      make_request(module, spelling),
                                      {is_stop_due, module},
                                      &module->pause_due};
    reply("200 OK SPEAKING\n701 BEGIN");
    module->speaking = true;
    module->stop_due = module->pause_due = false;
    Error problem = {0};
    const UtteranceEnd end = utter(&options, message, &problem);
    module->speaking = false;
    json_decref(options.request);
    if (end == UTTERANCE_FAILED)
        module->error = problem;
    else
        reply(events[end]);
}

static void take_message(Module *module, const char *command)
{
    reply("202 OK RECEIVING MESSAGE");
    char *block = read_block();
    const bool is_ssml = strcmp(command, "SPEAK") == 0;
    MarkedText parsed = {0}, plain = {block, &(Mark){.offset = SIZE_MAX}};
    if (!block || module->speaking || (is_ssml && !ssml_parse(&parsed, block)))
        reply("301 ERROR CANT SPEAK");
    else /* A character may come as a name, such as "space", and so does a sound icon. */
        speak(module, is_ssml ? &parsed : &plain, is_ssml ? NULL : "keys");
    free(parsed.text);
    free(parsed.marks);
    free(block);
}

/* Refusing makes Speech Dispatcher go on without this module. */
static void initialise(Module *module)
{
    json_t *request = json_pack("{ss}", "command", "status");
    json_t *status =
        control_request(module->settings.control.socket, request, false, NULL, &module->error);
    make_printable(module->error.message);
    if (!status)
        printf("399-%s\n", module->error.message);
    reply(status ? "299-speechd is running\n299 OK LOADED SUCCESSFULLY"
                 : "399 ERR CANT INIT MODULE");
    json_decref(status);
    json_decref(request);
}

static void set_up_audio(Module *module)
{
    read_parameters(module, "207 OK RECEIVING AUDIO SETTINGS");
    reply(strcmp(parameter(module, "audio_output_method"), "server") == 0
              ? "203 OK AUDIO INITIALIZED"
              : "300-this needs Speech Dispatcher 0.11 or later\n300 MODULE ERROR");
}

// NOLINTNEXTLINE(misc-no-recursion)
static void serve_command(Module *module)
{
    char command[32];
    const char *line = read_line();
    snprintf(command, sizeof command, "%s", line ? line : "QUIT");
    if (has_word("SPEAK CHAR KEY SOUND_ICON", text_of(command))) {
        take_message(module, command);
    } else if (has_word("STOP PAUSE", text_of(command))) {
        *(strcmp(command, "STOP") == 0 ? &module->stop_due : &module->pause_due) = true;
    } else if (has_word("SET LOGLEVEL", text_of(command))) {
        read_parameters(module, "203 OK RECEIVING SETTINGS");
        reply("203 OK SETTINGS RECEIVED");
    } else if (strcmp(command, "AUDIO") == 0) {
        set_up_audio(module);
    } else if (strcmp(command, "INIT") == 0) {
        initialise(module);
    } else if (has_prefix(command, "LIST VOICES")) {
        printf("200-default\t%s\tnone\n", language_tag(module->settings.voice.language).text);
        reply("200 OK VOICE LIST SENT");
    } else {
        module->quitting = strcmp(command, "QUIT") == 0;
        reply(module->quitting               ? "210 OK QUIT"
              : has_prefix(command, "DEBUG") ? "200 OK DEBUGGING"
                                             : "300 ERR UNKNOWN COMMAND");
    }
}

/* Speech Dispatcher names a module's own settings file, whether or not it exists. */
int main(int count, char **arguments)
{
    enum { PIPE_BYTES = 4096 };
    static Module module;
    static SettingsOrigin origin;
    origin.path = count > 1 && access(arguments[1], F_OK) == 0 ? arguments[1] : NULL;
    if (settings_load(&module.settings, &origin, &(Error){0}) < 0)
        settings_salvage_socket(&module.settings, &origin);
    module.parameters = json_object();
    /* poll() must see every command, and a stop must not wait behind much audio. */
    setvbuf(stdin, NULL, _IONBF, 0);
    fcntl(STDOUT_FILENO, F_SETPIPE_SZ, PIPE_BYTES);
    while (!module.quitting && !error_is_set(&module.error))
        serve_command(&module);
    json_decref(module.parameters);
    return exit_after(error_is_set(&module.error) ? -1 : 0, &module.error);
}
