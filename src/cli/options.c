#include "src/cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/words.h"
#include "src/cli/arguments.h"
#include "src/cli/inspect/inspect.h"
#include "src/formats/tags/chapters.h"

enum { LEAST_BITRATE = 6000, MOST_BITRATE = 512000 };

static int take_time(double *seconds, double least, const char *name, const char *value,
                     Error *error)
{
    return parse_time(value, seconds) && *seconds >= least
               ? 0
               : FAIL(error, "%s must be a time%s, as in 90.5, 1:30 or 1:02:03, not %s", name,
                      least > 0 ? " above 0" : "", value);
}

static int take_count(int *count, int least, int most, const char *name, const char *value,
                      Error *error)
{
    long long number;
    if (!parse_integer(value, least, most, &number))
        return FAIL(error, "%s must be a whole number from %d to %d, not %s", name, least, most,
                    value);
    *count = (int)number;
    return 0;
}

/* 24k and 24000 are the same, and so is 24, since no rate is that low. */
static int take_bitrate(int *bitrate, const char *value, Error *error)
{
    char *unit;
    const double number = strtod(value, &unit),
                 bits = *unit || number < 1000 ? 1000 * number : number;
    if ((*unit && strcasecmp(unit, "k") != 0) || !(bits >= LEAST_BITRATE && bits <= MOST_BITRATE))
        return FAIL(error, "--output-bitrate must be %dk to %dk, as in 24k or 24000, not %s",
                    LEAST_BITRATE / 1000, MOST_BITRATE / 1000, value);
    *bitrate = (int)bits;
    return 0;
}

static int take_tag(Tags *tags, const char *pair, Error *error)
{
    const char *last = tags->text + tags->size;
    double seconds;
    if (!tags_add_pair(tags, text_of(pair)))
        return tags->overflowed ? FAIL(error, "tags may hold %d bytes in all", MAX_TAG_BYTES)
               : tags->had_picture
                   ? FAIL(error, "tags hold text, not pictures")
                   : FAIL(error, "--tag takes KEY=VALUE, with a key in ASCII, not %.64s", pair);
    const char *value = tag_value(last);
    if (is_chapter_tag(last) && value[-2] <= '9' && *value && !parse_time(value, &seconds))
        return FAIL(error, "a chapter needs a time, as in CHAPTER001=1:30, not %.64s", pair);
    return 0;
}

/* `name` is --start, --duration, --tag, --keep-music or one of --output-*. */
static int take_archive_option(Options *options, const char *name, const char *value, Error *error)
{
    Job *job = &options->job;
    if (strcmp(name, "--start") == 0)
        return take_time(&job->input.span.start, 0, name, value, error);
    if (strcmp(name, "--duration") == 0)
        return take_time(&job->input.span.duration, 0.001, name, value, error);
    if (strcmp(name, "--output-rate") == 0)
        return take_count(&job->output_audio.rate, MIN_RATE, MAX_RATE, name, value, error);
    if (strcmp(name, "--output-channels") == 0)
        return take_count(&job->output_audio.channels, 1, MAX_CHANNELS, name, value, error);
    if (strcmp(name, "--output-bitrate") == 0)
        return take_bitrate(&job->output_bitrate, value, error);
    if (strcmp(name, "--tag") == 0) {
        job->tags = &options->tags;
        return take_tag(&options->tags, value, error);
    }
    job->input.keep_music = true;
    return 0;
}

const char options_help[] =
    "Usage: speechd [-c FILE] [--set KEY=VALUE]...   run the daemon in the foreground\n"
    "       speechd --file [IN [OUT]] [OPTION]...    convert; - is standard input or output\n"
    "       speechd --file INDIR OUTDIR --format FORMAT [--shard K/N]   a tree, on all cores\n"
    "       speechd --play [IN]                      listen, with keys to pause and seek\n"
    "       speechd --say TEXT [OUT] [--voice NAME|CLIP]   speak; - reads standard input\n"
    "       speechd --ask --file QUESTION ANSWER     one turn of the assistant\n"
    "       speechd --save-voice NAME CLIP | --chat [TEXT]\n"
    "       speechd --network KIND IN.npy OUT.npy [--from-layer N]\n"
    "       speechd --fetch MODEL                    download a published model\n"
    "       speechd --info FILE | --list-devices | --list-models | --check-config\n"
    "\n"
    "IN is audio, video, a .spch stream or codes in .npy, recognised by its content.\n"
    "M4A, MP4, WebM, AMR, WMA and their like need the ffmpeg program.\n"
    "\n"
    "  --format FORMAT          wav, flac, ogg, opus, mp3, m4a, aac, raw, spch, npy,\n"
    "                           packets, png, kiss, activity, or a transcript: txt, srt,\n"
    "                           vtt or json\n"
    "                           (default: by OUT's extension, else wav)\n"
    "  --codebooks N            4 to 16 (from 1 for moss-nano), at 125 bit/s each\n"
    "  --model NAME|DIR         builtin-1 (default), one from --list-models, or a folder\n"
    "  --language CODE          of a transcript, as in en (default: detected)\n"
    "  --translate              give the transcript in English\n"
    "  --prompt TEXT            names and spellings for the transcript to follow\n"
    "  --word-times             give each word's time in the transcript\n"
    "  --split-channels         transcribe left and right apart, as two talkers\n"
    "  --rate PERCENT           of speaking, 25 to 400\n"
    "  --start TIME, --duration TIME   the part of IN to take, as in 90.5 or 1:30\n"
    "  --tag KEY=VALUE          set a tag; IN's tags and chapters are kept\n"
    "  --keep-music             store music and tones as Opus, beside the speech\n"
    "  --output-rate HZ, --output-channels N, --output-bitrate 24k   of written audio\n"
    "  --sample-format FORMAT   s16 (default), s24 or f32\n"
    "  --raw TYPE:RATE:CHANNELS IN is bare samples, as in s16le:16000:1\n"
    "  --input-format packets   IN is bare frames\n"
    "  --input-format kiss      IN is radio packets, and may start inside one\n"
    "  --loss PERCENT           drop this share of frames before decoding\n"
    "  --seed N                 for --loss, --say and --chat (default 0)\n"
    "  --sound auto|natural|reference   the decoder (default: natural, but for a\n"
    "                           .spch stream of version 1)\n"
    "  --denoise                code the talker and leave out the noise\n"
    "  --conceal heads|repeat   how lost frames are filled in (default heads)\n"
    "  --precision int8|f32     the weights' precision (default: the model's own)\n"
    "  --cpu NAME               the kernels: c, sse4, avx2, avx512 or neon (default: the best)\n"
    "  --threads N              the most threads for a large model (default 4)\n"
    "  -c FILE                  settings (default " SYSCONFDIR "/speechd.conf)\n"
    "  --set KEY=VALUE          one setting, which beats the file\n"
    "  -q, --quiet              print only warnings and errors\n"
    "  -h, --help, --version\n"
    "\n"
    "Example: speechd --file talk.wav talk.spch && speechd --file talk.spch heard.wav\n";

#define BIT(command) (1u << (command))
#define READERS (BIT(COMMAND_FILE) | BIT(COMMAND_INFO) | BIT(COMMAND_PLAY))
#define EXPORTERS (BIT(COMMAND_FILE) | BIT(COMMAND_SAY))
#define WRITERS (READERS | BIT(COMMAND_SAY))

enum { MAX_WORDS = 3 };

typedef struct Option Option;

typedef struct {
    Options *options;
    Error *error;
    const Option *command;
    uint64_t given; /* a bit for each place in the table */
    const char *words[MAX_WORDS + 1];
    int word_count;
} Parser;

struct Option {
    const char *name;
    int (*take)(Parser *parser, const Option *option, const char *value); /* NULL for a command */
    const char *key;
    unsigned only_with; /* the commands that have a use for it, if not all */
    Command command;
    int least_words, most_words;
    const char *needs;
    bool has_subject, is_flag;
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

static int take_quiet(Parser *parser, const Option *option, const char *value)
{
    return value ? FAIL(parser->error, "%s takes no value", option->name)
                 : take_setting(parser, option, "warning");
}

static int take_denoise(Parser *parser, const Option *option, const char *value)
{
    (void)value;
    const bool on = parser->options->job.denoise_chosen = strcmp(option->name, "--denoise") == 0;
    return take_setting(parser, option, on ? "true" : "false");
}

static int take_format(Parser *parser, const Option *option, const char *value)
{
    parser->options->format_given = true;
    return parser->options->job.output_format = choose(parser, option, format_names, value);
}

static int take_input_format(Parser *parser, const Option *option, const char *value)
{
    const int choice =
        choose(parser, option, (const char *const[]){"packets", "kiss", NULL}, value);
    parser->options->job.input.format = choice == 0 ? INPUT_PACKETS : INPUT_KISS;
    return choice;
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
    job->input.format = INPUT_RAW;
    job->input.raw_encoding = encoding;
    job->input.raw_format = (AudioFormat){(int)rate, (int)channels};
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

static int take_ask(Parser *parser, const Option *option, const char *value)
{
    (void)option;
    (void)value;
    parser->options->ask = true;
    return 0;
}

static int take_listening(Parser *parser, const Option *option, const char *value)
{
    Listening *listening = &parser->options->job.recognition.listening;
    listening->translate |= strcmp(option->name, "--translate") == 0;
    listening->word_times |= strcmp(option->name, "--word-times") == 0;
    listening->split_channels |= strcmp(option->name, "--split-channels") == 0;
    listening->prompt = option->is_flag ? listening->prompt : value;
    parser->options->transcript_option = option->name;
    return 0;
}

static int take_archival(Parser *parser, const Option *option, const char *value)
{
    return take_archive_option(parser->options, option->name, value, parser->error);
}

static int take_shard(Parser *parser, const Option *option, const char *value)
{
    char first[16];
    const char *slash = strchr(value, '/');
    long long index, count;
    if (!slash ||
        snprintf(first, sizeof first, "%.*s", (int)(slash - value), value) >= (int)sizeof first ||
        !parse_integer(slash + 1, 1, INT32_MAX, &count) || !parse_integer(first, 1, count, &index))
        return FAIL(parser->error, "%s must be K/N with K from 1 to N, not %s", option->name,
                    value);
    parser->options->job.shard = (Shard){(unsigned)index - 1, (unsigned)count};
    return 0;
}

static int take_layer(Parser *parser, const Option *option, const char *value)
{
    long long layer;
    if (!parse_integer(value, 0, INT16_MAX, &layer))
        return FAIL(parser->error, "%s must be a layer's number, from 0, not %s", option->name,
                    value);
    parser->options->first_layer = (int)layer;
    return 0;
}

static const Option table[] = {
    {"--file", .command = COMMAND_FILE, .most_words = 2},
    {"--info", .command = COMMAND_INFO, 1, 1, "a file, or - for standard input"},
    {"--play", .command = COMMAND_PLAY, .most_words = 1},
    {"--network", .command = COMMAND_NETWORK, 1, 3, "KIND IN.npy OUT.npy", true},
    {"--say", .command = COMMAND_SAY, 1, 2, "a text, or - for standard input", true},
    {"--save-voice", .command = COMMAND_SAVE_VOICE, 2, 2, "a name and a clip", true},
    {"--chat", .command = COMMAND_CHAT, 0, 1, NULL, true},
    {"--fetch", .command = COMMAND_FETCH, 1, 1, "a name from --list-models", true},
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
    {"--sound", take_setting, .key = "codec.sound"},
    {"--denoise", take_denoise, .key = "codec.denoise", .is_flag = true},
    {"--no-denoise", take_denoise, .key = "codec.denoise", .is_flag = true},
    {"--threads", take_setting, .key = "codec.threads"},
    {"--voice", take_setting, .key = "voice.name"},
    {"--rate", take_setting, .key = "voice.rate"},
    {"--language", take_setting, .key = "recognizer.language"},
    {"-q", take_quiet, .key = "log.level", .is_flag = true},
    {"--quiet", take_quiet, .key = "log.level", .is_flag = true},
    {"--ask", take_ask, .only_with = BIT(COMMAND_FILE), .is_flag = true},
    {"--translate", take_listening, .only_with = BIT(COMMAND_FILE), .is_flag = true},
    {"--prompt", take_listening, .only_with = BIT(COMMAND_FILE)},
    {"--word-times", take_listening, .only_with = BIT(COMMAND_FILE), .is_flag = true},
    {"--split-channels", take_listening, .only_with = BIT(COMMAND_FILE), .is_flag = true},
    {"--format", take_format, .only_with = WRITERS},
    {"--input-format", take_input_format, .only_with = READERS},
    {"--sample-format", take_sample_format, .only_with = WRITERS},
    {"--raw", take_raw, .only_with = READERS},
    {"--loss", take_loss, .only_with = READERS},
    {"--seed", take_seed, .only_with = WRITERS | BIT(COMMAND_CHAT)},
    {"--start", take_archival, .only_with = READERS},
    {"--duration", take_archival, .only_with = READERS},
    {"--keep-music", take_archival, .only_with = BIT(COMMAND_FILE) | BIT(COMMAND_PLAY),
     .is_flag = true},
    {"--tag", take_archival, .only_with = EXPORTERS},
    {"--output-rate", take_archival, .only_with = EXPORTERS},
    {"--output-channels", take_archival, .only_with = EXPORTERS},
    {"--output-bitrate", take_archival, .only_with = EXPORTERS},
    {"--shard", take_shard, .only_with = BIT(COMMAND_FILE)},
    {"--from-layer", take_layer, .only_with = BIT(COMMAND_NETWORK)},
};

_Static_assert(COUNT_OF(table) <= MAX_OPTIONS, "Parser.given and Arguments need more room");

/* Keeps one word more than any command takes, so that the error can name it. */
static void take_word(Parser *parser, const char *word)
{
    if (parser->word_count <= MAX_WORDS)
        parser->words[parser->word_count++] = word;
}

/* A text may start with a dash, as "-5 degrees" and "- an item" do. */
static bool is_option(const Parser *parser, const char *argument)
{
    const Command command = parser->options->command;
    const bool text_due =
        parser->word_count == 0 && (command == COMMAND_SAY || command == COMMAND_CHAT);
    const bool spaced = strcspn(argument, " \n") < strcspn(argument, "=");
    return argument[0] == '-' && argument[1] != '\0' &&
           !(text_due && (spaced || isdigit((uint8_t)argument[1])));
}

static int take_option(Parser *parser, Arguments *arguments)
{
    const char *value;
    const int index = arguments_take_option(arguments, &value, parser->error);
    if (index < 0)
        return -1;
    const Option *option = &table[index];
    if (option->take) {
        parser->given |= (uint64_t)1 << index;
        return option->take(parser, option, value);
    }
    if (parser->command && parser->command != option && option->command < COMMAND_HELP)
        return FAIL(parser->error, "%s and %s cannot be combined", parser->command->name,
                    option->name);
    parser->command = option;
    parser->options->command = option->command;
    return 0;
}

static int place_words(Parser *parser)
{
    Options *options = parser->options;
    const Option *command = parser->command ? parser->command : &(Option){0};
    if (parser->word_count > command->most_words)
        return FAIL(parser->error, "%s %s%s",
                    command->most_words == 2 && !command->has_subject ? "too many file names, from"
                                                                      : "unexpected argument",
                    parser->words[command->most_words],
                    options->command == COMMAND_DAEMON ? "; to convert a file, use --file IN OUT"
                    : options->command == COMMAND_SAY || options->command == COMMAND_CHAT
                        ? "; put the text in quotes"
                        : "");
    if (parser->word_count < command->least_words)
        return FAIL(parser->error, "%s needs %s", command->name, command->needs);
    const char **paths = parser->words + command->has_subject;
    options->subject = parser->words[0];
    options->job.input_path = options->command == COMMAND_SAY ? "-" : *paths++;
    options->job.output_path = *paths;
    return *options->job.input_path && *options->job.output_path
               ? 0
               : FAIL(parser->error, "a file name is empty");
}

static int check_use(const Parser *parser, const Option *option)
{
    if (!option->only_with || option->only_with & BIT(parser->options->command))
        return 0;
    const Option *command = table;
    while (!(option->only_with & BIT(command->command)))
        command++;
    return FAIL(parser->error, "%s needs %s", option->name, command->name);
}

static int check_combination(Parser *parser)
{
    Options *options = parser->options;
    if (place_words(parser) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (parser->given >> i & 1 && check_use(parser, &table[i]) < 0)
            return -1;
    if (options->command == COMMAND_NETWORK &&
        (options->network = choose(parser, parser->command, network_names, options->subject)) < 0)
        return -1;
    if (options->first_layer >= 0 && options->network != NETWORK_LM_TAIL)
        return FAIL(parser->error, "--from-layer needs --network lm-tail");
    return plan_job(options, parser->error);
}

int options_parse(Options *options, int count, char **words, Error *error)
{
    *options = (Options){.job.sample_format = PCM_S16, .first_layer = -1};
    Parser parser = {.options = options, .error = error, .words = {"-", "-", "-"}};
    Arguments arguments = {.count = count, .all = words};
    for (const Option *option = table; option < table + COUNT_OF(table); option++)
        arguments_declare(&arguments, option->name, option->take && !option->is_flag);
    bool only_words = false;
    for (const char *next;
         options->command < COMMAND_HELP && (next = arguments_peek(&arguments));) {
        if (only_words || !is_option(&parser, next)) {
            take_word(&parser, arguments_take_word(&arguments));
        } else if (strcmp(next, "--") == 0) {
            arguments_take_word(&arguments);
            only_words = true;
        } else if (take_option(&parser, &arguments) < 0) {
            return -1;
        }
    }
    return options->command >= COMMAND_HELP ? 0 : check_combination(&parser);
}
