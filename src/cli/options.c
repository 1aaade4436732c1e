#include "src/cli/options.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/words.h"
#include "src/cli/arguments.h"
#include "src/cli/inspect.h"
#include "src/formats/tags/metadata.h"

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
    uint64_t given; /* a bit for each row of the table */
    const char *words[MAX_WORDS + 1];
    int word_count;
} Parser;

/* A row of the table, which drives both the parser and --help. */
struct Option {
    const char *name;
    const char *argument; /* as --help shows it; NULL if the option takes no value */
    const char *help;     /* NULL if it shares the next row's */
    int (*take)(Parser *parser, const Option *option, const char *value); /* NULL for a command */
    unsigned only_with; /* the commands that accept it; 0 for all */
    bool for_transcript;
    bool has_subject;              /* the command's first word is not a file name */
    const char *key, *fixed_value; /* for take_setting() */
    size_t field;                  /* the offset in Options that a generic take_*() sets */
    int least, most;               /* limits of a number, or of a command's count of words */
    Command command;
    const char *needs; /* describes the command's required words */
};

#define FIELD(member) .field = offsetof(Options, member)
#define SETTING(name) take_setting, .key = (name)
#define RECOGNITION(member) BIT(COMMAND_FILE), true, FIELD(job.recognition.options.member)

static void *field_of(const Parser *parser, const Option *option)
{
    return (char *)parser->options + option->field;
}

static int take_flag(Parser *parser, const Option *option, const char *value)
{
    (void)value;
    *(bool *)field_of(parser, option) = true;
    return 0;
}

static int take_split(Parser *parser, const Option *option, const char *value)
{
    (void)value;
    *(ChannelUse *)field_of(parser, option) = CHANNELS_SPLIT;
    return 0;
}

static int take_text(Parser *parser, const Option *option, const char *value)
{
    *(const char **)field_of(parser, option) = value;
    return 0;
}

static int take_integer(Parser *parser, const Option *option, const char *value)
{
    long long number;
    if (!parse_integer(value, option->least, option->most, &number))
        return FAIL(parser->error, "%s must be a whole number from %d to %d, not %s", option->name,
                    option->least, option->most, value);
    *(int *)field_of(parser, option) = (int)number;
    return 0;
}

/* `least` is in milliseconds. */
static int take_time(Parser *parser, const Option *option, const char *value)
{
    double *seconds = field_of(parser, option);
    if (!parse_time(value, seconds) || *seconds < option->least / 1000.0)
        return FAIL(parser->error, "%s must be a time%s, as in 90.5, 1:30 or 1:02:03, not %s",
                    option->name, option->least ? " above 0" : "", value);
    return 0;
}

static int take_setting(Parser *parser, const Option *option, const char *value)
{
    return settings_add_override(&parser->options->origin, option->name, option->key,
                                 value ? value : option->fixed_value, parser->error);
}

static int take_denoise(Parser *parser, const Option *option, const char *value)
{
    parser->options->job.denoise_chosen = strcmp(option->fixed_value, "true") == 0;
    return take_setting(parser, option, value);
}

static int take_music(Parser *parser, const Option *option, const char *value)
{
    (void)value;
    parser->options->job.music_chosen = true;
    parser->options->job.input.keep_music = strcmp(option->name, "--keep-music") == 0;
    return 0;
}

/* 24k, 24000 and 24 all mean the same, since no bit rate is below 1000. */
static int take_bitrate(Parser *parser, const Option *option, const char *value)
{
    enum { LEAST = 6000, MOST = 512000 };
    char *unit;
    const double number = strtod(value, &unit),
                 bits = *unit || number < 1000 ? 1000 * number : number;
    if ((*unit && strcasecmp(unit, "k") != 0) || !(bits >= LEAST && bits <= MOST))
        return FAIL(parser->error, "%s must be %dk to %dk, as in 24k or 24000, not %s",
                    option->name, LEAST / 1000, MOST / 1000, value);
    parser->options->job.output_bitrate = (int)bits;
    return 0;
}

static int take_tag(Parser *parser, const Option *option, const char *pair)
{
    Error *error = parser->error;
    Tags *tags = &parser->options->tags;
    parser->options->job.tags = tags;
    const char *last = tags->text + tags->size;
    double seconds;
    /* A shell leaves the CR of a list that has Windows line endings. */
    const size_t size = strlen(pair);
    if (!tags_add_pair(tags, (Text){pair, size - (size > 0 && pair[size - 1] == '\r')}))
        return tags->overflowed ? FAIL(error, "tags may hold %d bytes in all", MAX_TAG_BYTES)
               : tags->lost_picture
                   ? FAIL(error, "tags hold text, not pictures")
                   : FAIL(error, "%s takes KEY=VALUE, with a key in ASCII, not %.64s", option->name,
                          pair);
    const char *value = tag_value(last);
    if (is_chapter_tag(last) && value[-2] <= '9' && *value && !parse_time(value, &seconds))
        return FAIL(error, "a chapter needs a time, as in CHAPTER001=1:30, not %.64s", pair);
    return 0;
}

static int choose(Parser *parser, const Option *option, const char *const *words, const char *value)
{
    const int choice = word_find(words, value);
    return choice >= 0 ? choice
                       : FAIL(parser->error, "%s must be %s, not %s", option->name,
                              word_list(words).text, value);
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

static int take_phonemes(Parser *parser, const Option *option, const char *value);

/* clang-format off */
static const Option table[] = {
    {"--file", "[IN [OUT]]", "convert; if IN and OUT are folders, convert the whole\n"
     "tree to --format, on all cores", .command = COMMAND_FILE, .most = 2},
    {"--info", "FILE", "describe a file", .command = COMMAND_INFO, .least = 1, .most = 1,
     .needs = "a file, or - for standard input"},
    {"--play", "[IN]", "listen, with keys to pause and seek", .command = COMMAND_PLAY, .most = 1},
    {"--say", "TEXT [OUT]", "speak", .command = COMMAND_SAY, .least = 1, .most = 2,
     .needs = "a text, or - for standard input", .has_subject = true},
    {"--save-voice", "NAME CLIP", "keep a clip's voice for --voice", .command = COMMAND_SAVE_VOICE,
     .least = 2, .most = 2, .needs = "a name and a clip", .has_subject = true},
    {"--chat", "[TEXT]", "print the language model's replies", .command = COMMAND_CHAT, .most = 1,
     .has_subject = true},
    {"--network", "KIND IN.npy OUT.npy", "run one network of a model", .command = COMMAND_NETWORK,
     .least = 1, .most = 3, .needs = "KIND IN.npy OUT.npy", .has_subject = true},
    {"--fetch", "MODEL", "download a published model", .command = COMMAND_FETCH, .least = 1,
     .most = 1, .needs = "a name from --list-models", .has_subject = true},
    {"--list-devices", NULL, "list the audio devices", .command = COMMAND_LIST_DEVICES},
    {"--list-models", NULL, "list the models", .command = COMMAND_LIST_MODELS},
    {"--check-config", NULL, "check the settings, and print them", .command = COMMAND_CHECK_CONFIG},
    {"-h", .command = COMMAND_HELP},
    {"--help", NULL, "print this text", .command = COMMAND_HELP},
    {"--version", NULL, "print the version", .command = COMMAND_VERSION},

    {"--format", "FORMAT", "wav, flac, ogg, opus, mp3, m4a, aac, raw, spch, npy,\n"
     "packets, png, kiss, activity, or a transcript: txt,\n"
     "srt, vtt or json (default: OUT's extension, else wav)", take_format, .only_with = WRITERS},
    {"--codebooks", "N", "3 to 16 for builtin-2, at 125 bit/s each",
     SETTING("codec.codebooks")},
    {"--model", "NAME|DIR", "builtin-2 (default), a listed model, or a folder",
     SETTING("codec.model")},
    {"--language", "CODE", "as in en (default for a transcript: detected)",
     SETTING("recognizer.language")},
    {"--translate", NULL, "give the transcript in English", take_flag, RECOGNITION(translate)},
    {"--prompt", "TEXT", "names and spellings for the transcript to follow", take_text,
     RECOGNITION(prompt)},
    {"--word-times", NULL, "give each word's time in the transcript", take_flag,
     RECOGNITION(word_times)},
    {"--split-channels", NULL, "transcribe left and right apart, however alike", take_split,
     RECOGNITION(channels)},
    {"--mono", NULL, "mix IN's channels, even a talker on each", take_flag,
     .only_with = BIT(COMMAND_FILE), FIELD(job.input.mono)},
    {"--ask", NULL, "IN is a question; write the assistant's answer", take_flag,
     .only_with = BIT(COMMAND_FILE), FIELD(ask)},
    {"--voice", "NAME|CLIP", "the voice to speak in", SETTING("voice.name")},
    {"--rate", "PERCENT", "of speaking, 25 to 400", SETTING("voice.rate")},
    {"--phonemes", NULL, "print the words and sounds of TEXT; implies --say", take_phonemes,
     .only_with = BIT(COMMAND_SAY), FIELD(phonemes)},
    {"--start", "TIME", NULL, take_time, .only_with = READERS, FIELD(job.input.span.start)},
    {"--duration", "TIME", "the part of IN to take, as in 90.5 or 1:30", take_time,
     .only_with = READERS, FIELD(job.input.span.duration), .least = 1},
    {"--tag", "KEY=VALUE", "set a tag; IN's tags and chapters are kept", take_tag,
     .only_with = EXPORTERS},
    {"--strip-tags", NULL, "copy none of IN's tags or chapters", take_flag,
     .only_with = BIT(COMMAND_FILE), FIELD(job.strips_tags)},
    {"--keep-music", NULL, NULL, take_music, .only_with = BIT(COMMAND_FILE) | BIT(COMMAND_PLAY)},
    {"--no-keep-music", NULL, "store music, tones and overlapping voices as Opus\n"
     "(the default), or code them as speech", take_music,
     .only_with = BIT(COMMAND_FILE) | BIT(COMMAND_PLAY)},
    {"--output-rate", "HZ", NULL, take_integer, .only_with = EXPORTERS,
     FIELD(job.output_audio.rate), .least = MIN_RATE, .most = MAX_RATE},
    {"--output-channels", "N", NULL, take_integer, .only_with = EXPORTERS,
     FIELD(job.output_audio.channels), .least = 1, .most = MAX_CHANNELS},
    {"--output-bitrate", "24k", "of written audio", take_bitrate, .only_with = EXPORTERS},
    {"--sample-format", "FORMAT", "s16 (default), s24 or f32", take_sample_format,
     .only_with = WRITERS},
    {"--raw", "TYPE:RATE:CHANNELS", "IN is bare samples, as in s16le:16000:1", take_raw,
     .only_with = READERS},
    {"--input-format", "packets|kiss", "IN is bare frames, or radio packets",
     take_input_format, .only_with = READERS},
    {"--shard", "K/N", "convert only part K of N of a tree", take_shard,
     .only_with = BIT(COMMAND_FILE)},
    {"--loss", "PERCENT", "drop this share of frames before decoding", take_loss,
     .only_with = READERS},
    {"--seed", "N", "for --loss, --say and --chat (default 0)", take_seed,
     .only_with = WRITERS | BIT(COMMAND_CHAT)},
    {"--from-layer", "N", "the first layer of --network lm-tail", take_integer,
     .only_with = BIT(COMMAND_NETWORK), FIELD(first_layer), .most = INT16_MAX},
    {"--sound", "auto|natural|reference", "the decoder, if the model has both", SETTING("codec.sound")},
    {"--denoise", NULL, NULL, take_denoise, .key = "codec.denoise", "true"},
    {"--no-denoise", NULL, "code the talker without the noise, or with it", take_denoise,
     .key = "codec.denoise", "false"},
    {"--conceal", "heads|repeat", "how lost frames are filled in (default heads)",
     SETTING("codec.conceal")},
    {"--precision", "int8|f32", "the weights' precision (default: the model's own)",
     SETTING("codec.precision")},
    {"--cpu", "NAME", "kernels: c, sse4, avx2, avx512, neon (default: best)", SETTING("codec.cpu")},
    {"--threads", "N", "the most threads for a large model (default 4)", SETTING("codec.threads")},
    {"-c", "FILE", NULL, take_text, FIELD(origin.path)},
    {"--config", "FILE", "settings, instead of " SYSCONFDIR "/speechd.conf", take_text,
     FIELD(origin.path)},
    {"--set", "KEY=VALUE", "one setting, which overrides the file", .take = take_setting},
    {"-q", NULL, NULL, SETTING("log.level"), "warning"},
    {"--quiet", NULL, "print only warnings and errors", SETTING("log.level"), "warning"},
};
/* clang-format on */

_Static_assert(COUNT_OF(table) <= MAX_OPTIONS, "Parser.given and Arguments need more room");

static int take_phonemes(Parser *parser, const Option *option, const char *value)
{
    for (const Option *row = table; !parser->command; row++)
        parser->command = row->command == COMMAND_SAY ? row : NULL;
    parser->options->command = parser->command->command;
    return take_flag(parser, option, value);
}

void options_print_help(void)
{
    enum { HELP_COLUMN = 27 };
    puts("Usage: speechd [OPTION]...           run the daemon in the foreground\n"
         "       speechd COMMAND [OPTION]...\n\nCommands:");
    int column = 0;
    for (const Option *option = table; option < table + COUNT_OF(table); option++) {
        if (option > table && option->take && !option[-1].take)
            puts("\nOptions:");
        column += printf("%s%s%s%s", column ? ", " : "  ", option->name,
                         option->argument ? " " : "", option->argument ? option->argument : "");
        for (const char *line = option->help; line && *line; column = 0) {
            const int size = (int)strcspn(line, "\n");
            const bool wraps = column >= HELP_COLUMN;
            printf("%s%*s%.*s\n", wraps ? "\n" : "", HELP_COLUMN - (wraps ? 0 : column), "", size,
                   line);
            line += size + (line[size] == '\n');
        }
    }
    puts("\nIN is audio, video, a .spch stream or codes in .npy, recognised by its content.\n"
         "M4A, MP4, WebM, AMR, WMA and their like need the ffmpeg program.\n"
         "A file name or a text of - means standard input or output.\n\n"
         "Example: speechd --file talk.wav talk.spch && speechd --file talk.spch heard.wav");
}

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
        if (option->for_transcript)
            parser->options->transcript_option = option->name;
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
    if (parser->word_count > command->most)
        return FAIL(parser->error, "%s %s%s",
                    command->most == 2 && !command->has_subject ? "too many file names, from"
                                                                : "unexpected argument",
                    parser->words[command->most],
                    options->command == COMMAND_DAEMON ? "; to convert a file, use --file IN OUT"
                    : options->command == COMMAND_SAY || options->command == COMMAND_CHAT
                        ? "; put the text in quotes"
                        : "");
    if (parser->word_count < command->least)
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
    if (options->phonemes && parser->word_count > 1)
        return FAIL(parser->error, "--phonemes takes one text, in quotes, and writes no file");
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
        arguments_declare(&arguments, option->name, option->take && option->argument);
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
