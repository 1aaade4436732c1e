/* speechctl: talks to a running speechd. */
#include <string.h>
#include <unistd.h>

#include "src/base/json.h"
#include "src/base/key.h"
#include "src/base/log.h"
#include "src/base/words.h"
#include "src/cli/arguments.h"
#include "src/servers/control/client.h"
#include "src/settings/load.h"

static const char help[] =
    "Usage: speechctl [-c FILE] [--set KEY=VALUE]... COMMAND\n"
    "\n"
    "  status [--json]   show the devices, levels, bit rate, delay, load, dropouts and losses\n"
    "  reload            read the settings again; bad ones are refused\n"
    "  mute, unmute      silence the microphone, and undo that; a radio's push-to-talk\n"
    "  volume PERCENT    set the speaker's volume, from 0 to 400\n"
    "  ring              ring at the far end, or at everyone else in the room\n"
    "  say TEXT          speak, and wait until it is said; - reads standard input\n"
    "      [--voice NAME] [--language CODE] [--wav]   --wav prints the audio instead\n"
    "      [--far]   to the far end or on the air, even while muted\n"
    "      [--rate PERCENT] [--pitch PERCENT] [--volume PERCENT] [--capitals]\n"
    "      [--spell characters|keys] [--punctuation some|most|all]\n"
    "  stop              stop speaking\n"
    "  keygen            print a new key for a key_file setting\n"
    "\n"
    "The settings say where the daemon's socket is (control.socket).\n";

static const char *const commands[] = {"status", "reload", "mute", "unmute", "say",
                                       "stop",   "volume", "ring", "keygen", NULL};

enum { STATUS, RELOAD, SAY = 4, VOLUME = 6, KEYGEN = 8, HELP, SHOW_VERSION };
enum { MAX_TEXT = 16 << 10 };

typedef struct {
    SettingsOrigin origin;
    int command;
    bool json, only_text;
    const char *text;
    json_t *request;        /* has say's options under their names */
    const char *say_option; /* the last of them */
} Call;

static const struct {
    const char *name;
    char code; /* for the switch in take_option() */
    bool takes_value;
} table[] = {
    {"-c", 'c', true},         {"--config", 'c', true},      {"--set", 's', true},
    {"--json", 'j', false},    {"--voice", 't', true},       {"--language", 't', true},
    {"--spell", 't', true},    {"--punctuation", 't', true}, {"--rate", '%', true},
    {"--pitch", '%', true},    {"--volume", '%', true},      {"--capitals", 'b', false},
    {"--wav", 'b', false},     {"--help", 'h', false},       {"-h", 'h', false},
    {"--version", 'V', false}, {"--far", 'b', false},
};

/* The daemon checks the value. */
static int add_say_option(Call *call, const char *name, json_t *value)
{
    call->say_option = name;
    return json_object_set_new(call->request, name + strlen("--"), value);
}

static int take_option(Call *call, Arguments *arguments, Error *error)
{
    const char *value;
    long long percent;
    const int index = arguments_take_option(arguments, &value, error);
    if (index < 0)
        return -1;
    const char *name = table[index].name;
    switch (table[index].code) {
    case 'c':
        call->origin.path = value;
        break;
    case 's':
        return settings_add_override(&call->origin, "--set", NULL, value, error);
    case 't':
        return add_say_option(call, name, json_text(value));
    case 'b':
        return add_say_option(call, name, json_true());
    case '%':
        return parse_integer(value, 0, INT32_MAX, &percent)
                   ? add_say_option(call, name, json_integer(percent))
                   : FAIL(error, "%s must be a percentage, not %s", name, value);
    case 'j':
        call->json = true;
        break;
    case 'h':
        call->command = HELP;
        break;
    case 'V':
        call->command = SHOW_VERSION;
        break;
    }
    return 0;
}

/* A text may start with one dash, unless it is -c. After "--" it may be anything. */
static bool is_text(const Call *call, const char *argument)
{
    const bool is_option = strncmp(argument, "--", 2) == 0 || strcmp(argument, "-c") == 0;
    return call->command == SAY && !call->text && (call->only_text || !is_option);
}

static bool has_percent(const Call *call)
{
    return json_object_get(call->request, "percent");
}

static int take_argument(Call *call, Arguments *arguments, Error *error)
{
    long long percent;
    const char *next = arguments_peek(arguments);
    const bool text = is_text(call, next), dashes = strcmp(next, "--") == 0;
    if (!text && !dashes && next[0] == '-' && next[1])
        return take_option(call, arguments, error);
    arguments_take_word(arguments);
    if (text)
        call->text = next;
    else if (dashes)
        call->only_text = true;
    else if (call->command == VOLUME && !has_percent(call) &&
             parse_integer(next, 0, INT32_MAX, &percent))
        json_object_set_new(call->request, "percent", json_integer(percent));
    else if (call->command >= 0 || (call->command = word_find(commands, next)) < 0)
        return FAIL(error, "unexpected argument %s%s", next,
                    call->text ? "; put the text in quotes" : "");
    return 0;
}

static int parse(Call *call, int count, char **words, Error *error)
{
    Arguments arguments = {.count = count, .all = words};
    for (size_t i = 0; i < COUNT_OF(table); i++)
        arguments_declare(&arguments, table[i].name, table[i].takes_value);
    call->command = -1;
    while (call->command < HELP && arguments_peek(&arguments))
        if (take_argument(call, &arguments, error) < 0)
            return -1;
    if (call->command < 0)
        return FAIL(error, "name a command: %s", word_list(commands).text);
    if (call->command == VOLUME && !has_percent(call))
        return FAIL(error, "volume needs a percentage");
    if (call->command == SAY && !call->text)
        return FAIL(error, "say needs a text, or - for standard input");
    if (call->command != SAY && call->command < HELP && call->say_option)
        return FAIL(error, "%s goes with say", call->say_option);
    return call->json && call->command != STATUS && call->command < HELP
               ? FAIL(error, "--json goes with status")
               : 0;
}

static void format_value(char *text, size_t size, const json_t *value)
{
    if (json_is_number(value))
        snprintf(text, size, "%.15g", json_number_value(value));
    else
        snprintf(text, size, "%s",
                 json_is_string(value) ? json_string_value(value)
                 : json_is_true(value) ? "yes"
                                       : "no");
    make_printable(text);
}

/* The text shows the same keys as the JSON, so one manual serves both. */
// NOLINTNEXTLINE(misc-no-recursion): Jansson limits the depth.
static void print_object(json_t *object, int indent)
{
    for (void *entry = json_object_iter(object); entry;
         entry = json_object_iter_next(object, entry)) {
        json_t *value = json_object_iter_value(entry);
        char text[1024];
        format_value(text, sizeof text, value);
        if (json_is_array(value)) {
            printf("%*s%s:\n", indent, "", json_object_iter_key(entry));
            for (size_t i = 0; i < json_array_size(value); i++)
                print_object(json_array_get(value, i), indent + 2);
        } else if (json_is_object(value)) {
            printf("%*s%s:\n", indent, "", json_object_iter_key(entry));
            print_object(value, indent + 2);
        } else if (!json_is_null(value)) {
            printf("%*s%s: %s\n", indent, "", json_object_iter_key(entry), text);
        }
    }
}

static bool wants_wav(const Call *call)
{
    return json_object_get(call->request, "wav");
}

/* Returns NULL on failure. */
static json_t *make_request(const Call *call, Error *error)
{
    static char typed[MAX_TEXT + 2];
    const bool piped = call->text && strcmp(call->text, "-") == 0;
    const char *text = piped ? typed : call->text;
    for (size_t i = 0, size = piped ? fread(typed, 1, MAX_TEXT + 1, stdin) : 0; i < size; i++)
        typed[i] = (char)(typed[i] ? typed[i] : ' ');
    if (text && strlen(text) > MAX_TEXT)
        error_describe(error, "the text is longer than the limit of 4096 characters");
    if (wants_wav(call) && isatty(STDOUT_FILENO))
        error_describe(error, "standard output is a terminal, and --wav is binary");
    json_t *request = error_is_set(error)
                          ? NULL
                          : json_pack("{ss ss*}", "command", commands[call->command], "text", text);
    json_object_update(request, call->request);
    if (!request)
        error_describe(error, "the text is not UTF-8");
    return request;
}

static int ask_daemon(const Call *call, Error *error)
{
    static Settings settings;
    Error unloadable = {0};
    if (settings_load(&settings, &call->origin, &unloadable) < 0) {
        /* A mistyped -c must not send the command to some other daemon. */
        if (call->origin.path && access(call->origin.path, R_OK) < 0 &&
            !is_overridden(&call->origin, "control.socket"))
            return FAIL(error, "%s", unloadable.message);
        settings_salvage_socket(&settings, &call->origin);
    }
    json_t *request = make_request(call, error);
    json_t *reply = request ? control_request(settings.control.socket, request,
                                              call->command == SAY || call->command == RELOAD,
                                              wants_wav(call) ? stdout : NULL, error)
                            : NULL;
    json_decref(request);
    if (!reply)
        return -1;
    if (call->json) {
        json_dumpf(reply, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
        putchar('\n');
    } else {
        print_object(reply, 0);
    }
    json_decref(reply);
    return 0;
}

static int run(const Call *call, Error *error)
{
    char key[KEY_TEXT_SIZE];
    if (call->command < KEYGEN)
        return ask_daemon(call, error);
    if (call->command == KEYGEN && key_generate(key, error) < 0)
        return -1;
    if (call->command == KEYGEN)
        puts(key);
    else
        fputs(call->command == SHOW_VERSION ? "speechctl " PACKAGE_VERSION "\n" : help, stdout);
    return 0;
}

int main(int count, char **arguments)
{
    static Call call;
    Error error = {0};
    call.request = json_object();
    if (parse(&call, count, arguments, &error) < 0)
        return exit_after_wrong_call(&error);
    return exit_after(run(&call, &error), &error);
}
