/* Options match only in full, so that adding one can never change what another means. */
#include "src/options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/words.h"

const char options_help[] =
    "Usage: speechd [-c FILE] [--set KEY=VALUE]...   run the daemon in the foreground\n"
    "       speechd --file [IN [OUT]] [OPTION]...    convert; - is standard input or output\n"
    "       speechd --info FILE | --list-devices | --list-models | --check-config\n"
    "\n"
    "IN is audio, a .spch stream or codes in .npy, recognised by its content.\n"
    "\n"
    "  --format FORMAT          wav, flac, ogg, opus, mp3, raw, spch, npy, packets, png\n"
    "                           or activity (default: by OUT's extension, else wav)\n"
    "  --codebooks N            4 to 16, at 125 bit/s each (default 16)\n"
    "  --model NAME|DIR         builtin-1 (default), or a folder that scripts/train wrote\n"
    "  --sample-format FORMAT   s16 (default), s24 or f32\n"
    "  --raw TYPE:RATE:CHANNELS IN is bare samples, as in s16le:16000:1\n"
    "  --input-format packets   IN is bare frames\n"
    "  --loss PERCENT           drop this share of frames before decoding\n"
    "  --seed N                 which frames --loss drops (default 0)\n"
    "  --conceal heads|repeat   how lost frames are filled in (default heads)\n"
    "  --precision int8|f32     the weights' precision (default int8)\n"
    "  --cpu c|avx2|avx512      the kernels (default: the best that can run)\n"
    "  --threads N              the most threads to use; one stream uses one\n"
    "  -c FILE                  settings (default " SYSCONFDIR "/speechd.conf)\n"
    "  --set KEY=VALUE          one setting, which beats the file\n"
    "  -h, --help, --version\n"
    "\n"
    "Example: speechd --file talk.wav talk.spch && speechd --file talk.spch heard.wav\n";

static const char *const formats[] = {"wav",  "flac", "ogg",     "opus", "mp3",      "raw",
                                      "spch", "npy",  "packets", "png",  "activity", NULL};

typedef struct Option Option;

typedef struct {
    Options *options;
    Error *error;
    const Option *command, *conversion_only;
    const char *paths[2];
    int path_count;
    bool format_given;
} Parser;

struct Option {
    const char *name;
    int (*take)(Parser *parser, const Option *option, const char *value); /* NULL for a command */
    Command command; /* for an option with a value, COMMAND_FILE means that the daemon has no use
                        for it */
    const char *key;
};

static int choose(Parser *parser, const Option *option, const char *const *words, const char *value)
{
    const int choice = word_find(words, value);
    return choice >= 0 ? choice
                       : FAIL(parser->error, "%s must be %s, not %s", option->name,
                              word_list(words).text, value);
}

static int take_config(Parser *parser, const Option *option, const char *value)
{
    (void)option;
    parser->options->origin.path = value;
    return 0;
}

static int take_setting(Parser *parser, const Option *option, const char *value)
{
    return settings_add_override(&parser->options->origin, option->name, option->key, value,
                                 parser->error);
}

static int take_format(Parser *parser, const Option *option, const char *value)
{
    parser->format_given = true;
    return parser->options->job.output_format = choose(parser, option, formats, value);
}

static int take_input_format(Parser *parser, const Option *option, const char *value)
{
    parser->options->job.input_format = INPUT_PACKETS;
    return choose(parser, option, (const char *const[]){"packets", NULL}, value);
}

static int take_sample_format(Parser *parser, const Option *option, const char *value)
{
    const int choice =
        choose(parser, option, (const char *const[]){"s16", "s24", "f32", NULL}, value);
    parser->options->job.sample_format = choice == 2 ? PCM_F32 : choice == 1 ? PCM_S24 : PCM_S16;
    return choice;
}

static int take_raw(Parser *parser, const Option *option, const char *value)
{
    char type[16], rate_text[16], channels_text[16], extra;
    long long rate, channels;
    if (sscanf(value, "%15[^:]:%15[^:]:%15s%c", type, rate_text, channels_text, &extra) != 3 ||
        !parse_integer(rate_text, MIN_RATE, MAX_RATE, &rate) ||
        !parse_integer(channels_text, 1, MAX_CHANNELS, &channels))
        return FAIL(parser->error,
                    "--raw takes TYPE:RATE:CHANNELS, as in s16le:16000:1, with %d to %d Hz and 1 "
                    "to %d channels",
                    MIN_RATE, MAX_RATE, MAX_CHANNELS);
    Job *job = &parser->options->job;
    const int encoding = choose(parser, option, pcm_names, type);
    job->input_format = INPUT_RAW;
    job->raw_encoding = encoding;
    job->raw_format = (AudioFormat){(int)rate, (int)channels};
    return encoding;
}

static int take_loss(Parser *parser, const Option *option, const char *value)
{
    char *end;
    const double percent = strtod(value, &end);
    if (end == value || (*end && strcmp(end, "%") != 0) || !(percent >= 0 && percent <= 100))
        return FAIL(parser->error, "%s must be a percentage from 0 to 100, not %s", option->name,
                    value);
    parser->options->job.loss = percent / 100;
    return 0;
}

static int take_seed(Parser *parser, const Option *option, const char *value)
{
    char *end;
    errno = 0;
    parser->options->job.seed = strtoull(value, &end, 10);
    if (end == value || *end || errno || strchr(value, '-'))
        return FAIL(parser->error, "%s must be a whole number from 0 to 2^64 - 1, not %s",
                    option->name, value);
    return 0;
}

static const Option table[] = {
    {"--file", .command = COMMAND_FILE},
    {"--info", .command = COMMAND_INFO},
    {"--list-devices", .command = COMMAND_LIST_DEVICES},
    {"--list-models", .command = COMMAND_LIST_MODELS},
    {"--check-config", .command = COMMAND_CHECK_CONFIG},
    {"--help", .command = COMMAND_HELP},
    {"-h", .command = COMMAND_HELP},
    {"--version", .command = COMMAND_VERSION},
    {"-c", .take = take_config},
    {"--config", .take = take_config},
    {"--set", .take = take_setting},
    {"--model", take_setting, .key = "codec.model"},
    {"--codebooks", take_setting, .key = "codec.codebooks"},
    {"--cpu", take_setting, .key = "codec.cpu"},
    {"--precision", take_setting, .key = "codec.precision"},
    {"--conceal", take_setting, .key = "codec.conceal"},
    {"--threads", take_setting, .key = "codec.threads"},
    {"--format", take_format, .command = COMMAND_FILE},
    {"--input-format", take_input_format, .command = COMMAND_FILE},
    {"--sample-format", take_sample_format, .command = COMMAND_FILE},
    {"--raw", take_raw, .command = COMMAND_FILE},
    {"--loss", take_loss, .command = COMMAND_FILE},
    {"--seed", take_seed, .command = COMMAND_FILE},
};

static const Option *find_option(Parser *parser, const char *argument)
{
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(argument, "="), argument);
    const Option *nearest = table;
    for (const Option *option = table; option < table + COUNT_OF(table); option++) {
        if (strcmp(option->name, name) == 0)
            return option;
        if (word_distance(name, option->name) < word_distance(name, nearest->name))
            nearest = option;
    }
    if (name[1] == '-' && word_distance(name, nearest->name) <= 3)
        error_describe(parser->error, "unknown option %s; did you mean %s?", name, nearest->name);
    error_describe(parser->error, "unknown option %s", name);
    return NULL;
}

static int take_path(Parser *parser, const char *path)
{
    if (parser->path_count == COUNT_OF(parser->paths))
        return FAIL(parser->error, "too many file names, from %s on", path);
    parser->paths[parser->path_count++] = path;
    return *path ? 0 : FAIL(parser->error, "a file name is empty");
}

/* Returns the number of arguments used. */
static int take_option(Parser *parser, const char *argument, const char *next)
{
    const Option *option = find_option(parser, argument);
    const char *equals = strchr(argument, '=');
    if (!option)
        return -1;
    if (option->take) {
        if (!equals && !next)
            return FAIL(parser->error, "%s needs a value", option->name);
        if (option->command == COMMAND_FILE)
            parser->conversion_only = option;
        return option->take(parser, option, equals ? equals + 1 : next) < 0 ? -1 : equals ? 1 : 2;
    }
    if (parser->command && parser->command != option && option->command < COMMAND_HELP)
        return FAIL(parser->error, "%s and %s cannot be combined", parser->command->name,
                    option->name);
    parser->command = option;
    parser->options->command = option->command;
    return equals && take_path(parser, equals + 1) < 0 ? -1 : 1;
}

static int format_by_extension(const char *path)
{
    const char *dot = strrchr(path, '.');
    const int format = dot ? word_find(formats, dot + 1) : -1;
    return format >= 0 ? format : dot && strcasecmp(dot, ".oga") == 0 ? AUDIO_VORBIS : AUDIO_WAV;
}

static int complete_job(Parser *parser)
{
    Job *job = &parser->options->job;
    job->input_path = parser->paths[0];
    job->output_path = parser->paths[1];
    job->model_chosen = is_overridden(&parser->options->origin, "codec.model");
    job->codebooks_chosen = is_overridden(&parser->options->origin, "codec.codebooks");
    if (!parser->format_given)
        job->output_format = format_by_extension(job->output_path);
    if (job->loss > 0 && job->output_format >= FORMAT_SPCH && job->output_format != FORMAT_PNG)
        return FAIL(parser->error,
                    "--loss acts when decoding, so it needs audio or png as the output");
    if (job->output_format == AUDIO_FLAC && job->sample_format == PCM_F32)
        return FAIL(parser->error, "flac cannot hold f32 samples; use s24");
    return 0;
}

static int check_combination(Parser *parser)
{
    const Command command = parser->options->command;
    const int most_paths = command == COMMAND_FILE ? 2 : command == COMMAND_INFO ? 1 : 0;
    if (parser->path_count > most_paths)
        return FAIL(parser->error, "unexpected argument %s%s", parser->paths[most_paths],
                    command == COMMAND_DAEMON ? "; to convert a file, use --file IN OUT" : "");
    if (command == COMMAND_INFO && parser->path_count == 0)
        return FAIL(parser->error, "--info needs a file, or - for standard input");
    if (most_paths == 0 && parser->conversion_only)
        return FAIL(parser->error, "%s needs --file", parser->conversion_only->name);
    return complete_job(parser);
}

int options_parse(Options *options, int count, char **arguments, Error *error)
{
    *options = (Options){.job.sample_format = PCM_S16};
    Parser parser = {.options = options, .error = error, .paths = {"-", "-"}};
    bool only_paths = false;
    for (int i = 1, used; i < count && options->command < COMMAND_HELP; i += used) {
        const char *argument = arguments[i];
        used = 1;
        if (only_paths || argument[0] != '-' || argument[1] == '\0')
            used = take_path(&parser, argument) < 0 ? -1 : 1;
        else if (strcmp(argument, "--") == 0)
            only_paths = true;
        else
            used = take_option(&parser, argument, arguments[i + 1]);
        if (used < 0)
            return -1;
    }
    return options->command >= COMMAND_HELP ? 0 : check_combination(&parser);
}
