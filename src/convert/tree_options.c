#include "src/convert/tree_options.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/base/output.h"
#include "src/base/path.h"

#define DEFAULTS "the defaults"

enum { MAX_LINE = 4096, MAX_RECORD = 8 * MAX_LINE };

typedef struct {
    char text[MAX_LINE];
} OptionLine;

static PRINTF_LIKE(2) void add(OptionLine *line, const char *format, ...)
{
    char option[MAX_LINE / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(option, sizeof option, format, arguments);
    va_end(arguments);
    make_printable(option);
    const size_t used = strlen(line->text);
    snprintf(line->text + used, sizeof line->text - used, "%s%s", used ? " " : "", option);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool shapes_result(const char *setting, int format)
{
    if (format >= FORMAT_TRANSCRIPT)
        return starts_with(setting, "recognizer.");
    if (format == FORMAT_KISS && starts_with(setting, "radio."))
        return true;
    if (is_coded_format(format) &&
        (starts_with(setting, "codec.sound ") || starts_with(setting, "codec.conceal ")))
        return false;
    return starts_with(setting, "codec.") && !starts_with(setting, "codec.threads ") &&
           !starts_with(setting, "codec.cpu ");
}

/* The caller frees the text. Returns NULL when memory runs out. */
static char *print_settings(const Settings *settings)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (stream) {
        settings_print(settings, stream);
        fclose(stream);
    }
    return text;
}

/* Only what differs from the defaults, so that a new setting does not outdate old records. */
static int add_settings(OptionLine *line, const Job *job)
{
    Settings defaults;
    settings_init(&defaults);
    char *ours = print_settings(job->settings), *usual = print_settings(&defaults), *rest = ours;
    const bool printed = ours && usual;
    for (const char *setting; printed && (setting = strsep(&rest, "\n"));)
        if (shapes_result(setting, job->output_format) && !strstr(usual, setting))
            add(line, "%s", setting);
    free(ours);
    free(usual);
    return printed ? 0 : -1;
}

static void add_archive_flags(OptionLine *line, const Job *job)
{
    const struct {
        const char *name;
        double value;
    } numbers[] = {{"--start", job->input.span.start},
                   {"--duration", job->input.span.duration},
                   {"--output-rate", job->output_audio.rate},
                   {"--output-channels", job->output_audio.channels},
                   {"--output-bitrate", job->output_bitrate}};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (numbers[i].value > 0)
            add(line, "%s %.10g", numbers[i].name, numbers[i].value);
    if (job->input.keep_music)
        add(line, "--keep-music");
    for (const char *tag = NULL; (tag = tags_next(job->tags, tag));)
        add(line, "--tag \"%s\"", tag);
}

static void add_flags(OptionLine *line, const Job *job)
{
    const InputOptions *input = &job->input;
    if (input->format == INPUT_RAW)
        add(line, "--raw %s:%d:%d", pcm_names[input->raw_encoding], input->raw_format.rate,
            input->raw_format.channels);
    if (input->format == INPUT_PACKETS)
        add(line, "--input-format packets");
    if (job->sample_format != PCM_S16)
        add(line, "--sample-format %.3s", pcm_names[job->sample_format]);
    if (job->stream_version && job->stream_version != SPCH_VERSION)
        add(line, "--stream-version %d", job->stream_version);
    const Listening *listening = &job->recognition.listening;
    if (listening->translate)
        add(line, "--translate");
    if (listening->word_times)
        add(line, "--word-times");
    if (listening->split_channels)
        add(line, "--split-channels");
    if (listening->prompt)
        add(line, "--prompt \"%s\"", listening->prompt);
    if (job->loss > 0)
        add(line, "--loss %g --seed %llu", 100 * job->loss, (unsigned long long)job->seed);
}

static void read_record(char record[MAX_RECORD], const char *path)
{
    FILE *file = fopen(path, "re");
    const size_t size = file ? fread(record, 1, MAX_RECORD - 1, file) : 0;
    record[size] = '\0';
    if (file)
        fclose(file);
}

/* Returns whether the record holds our options. */
static bool compare(const char *record, const char *ours, const char *folder)
{
    bool found = false;
    for (size_t size; (size = strcspn(record += strspn(record, "\n"), "\n")) > 0; record += size) {
        const bool same = size == strlen(ours) && starts_with(record, ours);
        if (!same)
            log_warning(
                "%s: results that are kept were made with other options (%.*s) than these (%s); "
                "remove them, or choose another folder",
                folder, (int)size, record, ours);
        found |= same;
    }
    return found;
}

static int write_record(const char *path, const char *earlier, const char *ours, Error *error)
{
    if (!*earlier && strcmp(ours, DEFAULTS) == 0) {
        unlink(path);
        return 0;
    }
    Output output;
    const bool opened = output_open(&output, path, NULL, error) == 0;
    output.durable = true;
    const bool written = opened && output_print(&output, "%s%s\n", earlier, ours) == 0 &&
                         output_commit(&output) == 0;
    output_close(&output);
    return written ? 0 : -1;
}

int tree_options_check(const Job *job, const FileTree *tree, Error *error)
{
    OptionLine ours = {""};
    if (add_settings(&ours, job) < 0)
        return FAIL_NO_MEMORY(error);
    add_flags(&ours, job);
    add_archive_flags(&ours, job);
    if (!ours.text[0])
        add(&ours, DEFAULTS);
    bool keeps = false, makes = false;
    for (size_t i = 0; i < tree->count && !(keeps && makes); i++)
        *(tree_file_is_done(&tree->files[i]) ? &keeps : &makes) = true;
    const Path path =
        path_format("%s/.speechd-options.%s", job->output_path, format_names[job->output_format]);
    char record[MAX_RECORD] = "";
    /* A shard cannot tell what the others keep. */
    if (keeps || job->shard.count)
        read_record(record, path.text);
    if (keeps && !record[0])
        snprintf(record, sizeof record, DEFAULTS "\n");
    const bool known = compare(record, ours.text, job->output_path);
    return known || !makes ? 0 : write_record(path.text, record, ours.text, error);
}
