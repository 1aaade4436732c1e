#include "src/convert/file_tree.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <zlib.h>

#include "src/base/output.h"
#include "src/base/path.h"
#include "src/base/words.h"

enum { MAX_SKIPPED_KINDS = 32, NAMED_OF_A_KIND = 10 };

/* Skipped files, grouped by reason and extension to limit the log. The last group is "other". */
typedef struct {
    struct SkippedKind {
        const char *reason;
        char extension[16];
        size_t count;
    } kinds[MAX_SKIPPED_KINDS];
} SkippedFiles;

/* Logs the first few files of each group. `reason` must be a string constant. */
static void skipped_add(SkippedFiles *skipped, const char *path, const char *reason)
{
    struct SkippedKind wanted = {.reason = reason}, *kind = skipped->kinds;
    const char *dot = strrchr(basename(path), '.');
    snprintf(wanted.extension, sizeof wanted.extension, "%s", dot ? dot : "");
    while (kind < skipped->kinds + MAX_SKIPPED_KINDS - 1 && kind->count > 0 &&
           (kind->reason != reason || strcasecmp(kind->extension, wanted.extension) != 0))
        kind++;
    if (kind->count == 0)
        *kind = wanted;
    if (++kind->count <= NAMED_OF_A_KIND)
        log_note("skipped %s: %s", path, reason);
}

/* Logs how many files were not named. */
static void skipped_finish(const SkippedFiles *skipped)
{
    for (int i = 0; i < MAX_SKIPPED_KINDS; i++) {
        const struct SkippedKind *kind = &skipped->kinds[i];
        if (kind->count <= NAMED_OF_A_KIND)
            continue;
        if (i == MAX_SKIPPED_KINDS - 1)
            log_note("skipped %zu more files of various kinds", kind->count - NAMED_OF_A_KIND);
        else
            log_note("skipped %zu more files named *%s: %s", kind->count - NAMED_OF_A_KIND,
                     kind->extension, kind->reason);
    }
}

static bool has_extension(const char *name, const char *const *extensions)
{
    const char *dot = strrchr(name, '.');
    return dot && word_find(extensions, dot + 1) >= 0;
}

static bool is_video_name(const char *name)
{
    /* clang-format off */
    static const char *const video[] = {
        "mp4", "m4v", "mov", "3gp", "3gpp", "3g2", "webm", "mkv", "ogv", "avi", "wmv", "asf", "flv",
        "mpg", "mpeg", "vob", "ts", "mts", "m2ts", "mxf", "rm", NULL};
    /* clang-format on */
    return has_extension(name, video);
}

/* It shares its extensions with MPEG-TS, whose packet headers hold bytes that no text does. */
static bool is_typescript(const char *path)
{
    FILE *file =
        has_extension(path, (const char *const[]){"ts", "mts", NULL}) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    char start[1024];
    const size_t size = fread(start, 1, sizeof start, file);
    fclose(file);
    return !memchr(start, 0, size);
}

static bool is_audio_file(const Job *job, const FTSENT *entry)
{
    /* clang-format off */
    static const char *const audio[] = {
        "spch", "npy", "kiss", "wav", "wave", "rf64", "bwf", "w64", "flac", "ogg", "oga", "opus", "mp3",
        "mp2", "mpga", "aif", "aiff", "aifc", "au", "snd", "caf", "sph", "nist", "voc",
        /* by ffmpeg */
        "m4a", "m4b", "m4r", "aac", "qta", "3ga", "amr", "awb", "weba", "mka", "wma", "spx", "ac3",
        "eac3", "dts", "wv", "ape", "tta", "shn", "dss", "qcp", "ra", "oma", NULL};
    /* clang-format on */
    static const char *const bare[] = {"raw", "pcm", "packets", "kiss", "bin", NULL};
    const char *name = entry->fts_name;
    if (job->input.format != INPUT_BY_CONTENT)
        return has_extension(name, bare);
    return has_extension(name, audio) ||
           (is_video_name(name) && !(entry->fts_info == FTS_F && is_typescript(entry->fts_path)));
}

static int name_target(TreeFile *file, const Job *job, bool keep_extension, Error *error)
{
    const char *dot = strrchr(file->name, '.');
    const int size =
        (int)(dot && !keep_extension ? (size_t)(dot - file->name) : strlen(file->name));
    char *target;
    if (asprintf(&target, "%s/%.*s.%s", job->output_path, size, file->name,
                 format_names[job->output_format]) < 0)
        return FAIL_NO_MEMORY(error);
    free(file->target);
    file->target = target;
    return 0;
}

static int add_file(FileTree *tree, const Job *job, const FTSENT *entry, int problem, Error *error)
{
    if (tree->count == tree->capacity) {
        TreeFile *grown = reallocarray(tree->files, 2 * tree->count + 64, sizeof *grown);
        if (!grown)
            return FAIL_NO_MEMORY(error);
        tree->files = grown;
        tree->capacity = 2 * tree->count + 64;
    }
    char *source = strdup(entry->fts_path);
    if (!source)
        return FAIL_NO_MEMORY(error);
    const char *name = source + strlen(job->input_path);
    TreeFile *file = &tree->files[tree->count++];
    *file = (TreeFile){source, NULL, name + strspn(name, "/"),
                       problem ? 0 : entry->fts_statp->st_size, problem};
    return name_target(file, job, false, error);
}

static int visit(FileTree *tree, SkippedFiles *skipped, const Job *job, const FTSENT *entry,
                 Error *error)
{
    const int kind = entry->fts_info;
    const bool audio = is_audio_file(job, entry);
    if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS)
        return add_file(tree, job, entry, entry->fts_errno, error);
    if (audio && (kind == FTS_F || kind == FTS_SLNONE))
        return add_file(tree, job, entry, kind == FTS_F ? 0 : ENOENT, error);
    tree->ignored += kind == FTS_F;
    const char *reason = kind == FTS_F         ? "not audio by its name"
                         : kind == FTS_SLNONE  ? "a link to nothing"
                         : kind == FTS_DC      ? "a link to a folder above it"
                         : kind == FTS_DEFAULT ? "not a regular file"
                                               : NULL;
    if (reason)
        skipped_add(skipped, entry->fts_path, reason);
    return 0;
}

static int walk(FileTree *tree, const Job *job, Error *error)
{
    SkippedFiles skipped = {0};
    struct stat results = {0};
    stat(job->output_path, &results);
    FTS *fts = fts_open((char *[]){(char *)job->input_path, NULL}, FTS_LOGICAL, NULL);
    if (!fts)
        return FAIL(error, "%s: %s", job->input_path, strerror(errno));
    for (FTSENT *entry; !error_is_set(error) && (entry = fts_read(fts));) {
        const bool top = entry->fts_level == FTS_ROOTLEVEL,
                   holds_results = entry->fts_info == FTS_D &&
                                   entry->fts_statp->st_ino == results.st_ino &&
                                   entry->fts_statp->st_dev == results.st_dev;
        const bool hidden = !top && entry->fts_name[0] == '.';
        if (hidden && !holds_results && entry->fts_info != FTS_DP)
            skipped_add(&skipped, entry->fts_path, "hidden");
        if (top && holds_results)
            error_describe(error, "%s: the results need a folder of their own", job->output_path);
        else if (holds_results || hidden)
            fts_set(fts, entry, FTS_SKIP);
        else
            visit(tree, &skipped, job, entry, error);
    }
    fts_close(fts);
    skipped_finish(&skipped);
    return error_is_set(error) ? -1 : 0;
}

static int by_target(const void *a, const void *b)
{
    return strcmp(((const TreeFile *)a)->target, ((const TreeFile *)b)->target);
}

static int largest_first(const void *a, const void *b)
{
    const int64_t first = ((const TreeFile *)a)->bytes, second = ((const TreeFile *)b)->bytes;
    return first == second ? by_target(a, b) : first < second ? 1 : -1;
}

static void mark_clashes(FileTree *tree)
{
    TreeFile *files = tree->files;
    qsort(files, tree->count, sizeof *files, by_target);
    for (size_t i = 1; i < tree->count; i++)
        if (by_target(&files[i - 1], &files[i]) == 0 && !files[i].problem &&
            (!files[i - 1].problem || files[i - 1].problem == EEXIST))
            files[i - 1].problem = files[i].problem = EEXIST;
}

/* Files that would share a result keep their extensions in its name: the videos, or the others. */
static int separate_targets(FileTree *tree, const Job *job, bool videos, Error *error)
{
    mark_clashes(tree);
    for (TreeFile *file = tree->files; file < tree->files + tree->count; file++) {
        if (file->problem != EEXIST)
            continue;
        file->problem = 0;
        if (is_video_name(file->name) == videos && name_target(file, job, true, error) < 0)
            return -1;
    }
    return 0;
}

/* Hashes only the file name, so that a file's shard is the same on every machine and run. */
static void keep_shard(FileTree *tree, Shard shard)
{
    size_t kept = 0;
    for (size_t i = 0; i < tree->count; i++) {
        const TreeFile file = tree->files[i];
        if (crc32(0, (const Bytef *)file.name, strlen(file.name)) % shard.count == shard.index) {
            tree->files[kept++] = file;
        } else {
            free(file.source);
            free(file.target);
        }
    }
    tree->count = kept;
}

int file_tree_list(FileTree *tree, const Job *job, Error *error)
{
    *tree = (FileTree){0};
    if (walk(tree, job, error) < 0)
        return -1;
    if (tree->count == 0)
        return FAIL(error, "%s: holds no file with the extension of audio or codes",
                    job->input_path);
    if (separate_targets(tree, job, true, error) < 0 ||
        separate_targets(tree, job, false, error) < 0)
        return -1;
    mark_clashes(tree);
    if (job->shard.count)
        keep_shard(tree, job->shard);
    qsort(tree->files, tree->count, sizeof *tree->files, largest_first);
    return 0;
}

static bool is_older(struct timespec one, struct timespec other)
{
    return one.tv_sec != other.tv_sec ? one.tv_sec < other.tv_sec : one.tv_nsec < other.tv_nsec;
}

bool tree_file_is_done(const TreeFile *file)
{
    struct stat source, result;
    return !file->problem && stat(file->target, &result) == 0 && stat(file->source, &source) == 0 &&
           S_ISREG(result.st_mode) && result.st_size > 0 &&
           !is_older(result.st_mtim, source.st_mtim);
}

/* An extended attribute with a result's date and size, which no longer match once it is edited. */
#define STAMP_ATTRIBUTE "user.speechd.written"

typedef struct {
    char text[64];
} Stamp;

static Stamp stamp_of(const struct stat *result)
{
    Stamp stamp;
    snprintf(stamp.text, sizeof stamp.text, "%lld.%09ld %lld", (long long)result->st_mtim.tv_sec,
             result->st_mtim.tv_nsec, (long long)result->st_size);
    return stamp;
}

static bool set_date(const char *path, struct timespec date, struct stat *status)
{
    return utimensat(AT_FDCWD, path, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, date}, 0) == 0 &&
           stat(path, status) == 0;
}

void tree_file_stamp(const TreeFile *file, struct timespec date)
{
    struct stat result;
    if (!set_date(file->target, date, &result))
        return;
    /* FAT rounds a date down by up to 2 s, and the result would then never count as done. */
    if (is_older(result.st_mtim, date))
        set_date(file->target, (struct timespec){.tv_sec = date.tv_sec + 2}, &result);
    const Stamp stamp = stamp_of(&result);
    setxattr(file->target, STAMP_ATTRIBUTE, stamp.text, strlen(stamp.text), 0);
}

int tree_file_back_up(const TreeFile *file, Error *error)
{
    struct stat result;
    Stamp stored = {""};
    getxattr(file->target, STAMP_ATTRIBUTE, stored.text, sizeof stored.text - 1);
    if (stat(file->target, &result) < 0 || !S_ISREG(result.st_mode) || result.st_size == 0 ||
        strcmp(stored.text, stamp_of(&result).text) == 0)
        return 0;
    const Path backup = path_unused(file->target);
    if (rename(file->target, backup.text) < 0)
        return FAIL(error, "%s: cannot set it aside: %s", file->target, strerror(errno));
    log_warning("%s may have been edited, so it is kept as %s", file->target, backup.text);
    return 0;
}

void remove_leftovers(const char *folder)
{
    size_t removed = 0;
    FTS *fts = fts_open((char *[]){(char *)folder, NULL},
                        FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    if (!fts)
        return;
    for (const FTSENT *entry; (entry = fts_read(fts));)
        removed += output_remove_leftover(entry->fts_path);
    fts_close(fts);
    if (removed)
        log_note("%s: removed %zu unfinished file%s that a killed process left", folder, removed,
                 removed == 1 ? "" : "s");
}

void file_tree_release(FileTree *tree)
{
    for (size_t i = 0; i < tree->count; i++) {
        free(tree->files[i].source);
        free(tree->files[i].target);
    }
    free(tree->files);
}

/* The record of the options that made the results. */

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

static bool affects_result(const char *setting, int format)
{
    if (format >= FORMAT_TRANSCRIPT)
        return has_prefix(setting, "recognizer.");
    if (format == FORMAT_KISS && has_prefix(setting, "radio."))
        return true;
    if (is_coded_format(format) &&
        (has_prefix(setting, "codec.sound ") || has_prefix(setting, "codec.conceal ")))
        return false;
    return has_prefix(setting, "codec.") && !has_prefix(setting, "codec.threads ") &&
           !has_prefix(setting, "codec.cpu ");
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

/*
 * Adds only settings that differ from the defaults, so that records survive new settings. The model
 * goes by its own name, and a record that names none is of the first built-in one.
 */
static int add_settings(OptionLine *line, const Job *job)
{
    Settings used = *job->settings, defaults;
    settings_init(&defaults);
    const char *model = job_model(job, is_bare_format(job->output_format));
    snprintf(used.codec.model, SETTING_TEXT_SIZE, "%s",
             is_builtin(model) ? find_builtin(model)->name : model);
    snprintf(defaults.codec.model, SETTING_TEXT_SIZE, "%s", builtins[0].name);
    char *ours = print_settings(&used), *default_text = print_settings(&defaults), *rest = ours;
    const bool printed = ours && default_text;
    for (const char *setting; printed && (setting = strsep(&rest, "\n"));)
        if (affects_result(setting, job->output_format) && !strstr(default_text, setting))
            add(line, "%s", setting);
    free(ours);
    free(default_text);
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
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i].value > 0)
            add(line, "%s %.10g", numbers[i].name, numbers[i].value);
    if (job->music_chosen)
        add(line, job->input.keep_music ? "--keep-music" : "--no-keep-music");
    if (job->input.mono)
        add(line, "--mono");
    if (job->strips_tags)
        add(line, "--strip-tags");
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
    const RecognitionOptions *options = &job->recognition.options;
    if (options->translate)
        add(line, "--translate");
    if (options->word_times)
        add(line, "--word-times");
    if (options->channels == CHANNELS_SPLIT)
        add(line, "--split-channels");
    if (options->prompt)
        add(line, "--prompt \"%s\"", options->prompt);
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

/* Returns a line of the record that is none of those `accepted`, or an empty text. */
static Text find_other(const char *record, const OptionLine *accepted, int count)
{
    for (size_t size; (size = strcspn(record += strspn(record, "\n"), "\n")) > 0; record += size) {
        int i = 0;
        while (i < count && !text_is((Text){record, size}, accepted[i].text))
            i++;
        if (i == count)
            return (Text){record, size};
    }
    return (Text){0};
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

static int describe_job(OptionLine *line, const Job *job)
{
    *line = (OptionLine){""};
    if (add_settings(line, job) < 0)
        return -1;
    add_flags(line, job);
    add_archive_flags(line, job);
    if (!line->text[0])
        add(line, DEFAULTS);
    return 0;
}

/*
 * The job's own options come first. A new default is no reason to stop updating a tree, so the same
 * options with an older built-in model follow, unless one is named. Returns how many, or -1.
 */
static int list_accepted(OptionLine lines[BUILTINS], const Job *job)
{
    Settings settings = *job->settings;
    Job older = *job;
    older.settings = &settings;
    const int count = strcmp(settings.codec.model, NEWEST_MODEL) == 0 ? BUILTINS : 1;
    for (int i = 0; i < count; i++) {
        if (i > 0)
            snprintf(settings.codec.model, SETTING_TEXT_SIZE, "%s", builtins[i - 1].name);
        if (describe_job(&lines[i], &older) < 0)
            return -1;
    }
    return count;
}

int tree_options_check(const Job *job, const FileTree *tree, Error *error)
{
    OptionLine accepted[BUILTINS];
    const int count = list_accepted(accepted, job);
    if (count < 0)
        return FAIL_NO_MEMORY(error);
    const char *ours = accepted[0].text;
    bool keeps = false, makes = false;
    for (size_t i = 0; i < tree->count && !(keeps && makes); i++)
        *(tree_file_is_done(&tree->files[i]) ? &keeps : &makes) = true;
    const Path path =
        path_format("%s/.speechd-options.%s", job->output_path, format_names[job->output_format]);
    char record[MAX_RECORD] = "";
    /* Other shards may have kept results, even if this one has none. */
    if (keeps || job->shard.count)
        read_record(record, path.text);
    if (keeps && !record[0])
        snprintf(record, sizeof record, DEFAULTS "\n");
    const Text other = find_other(record, accepted, count);
    if (other.size > 0)
        return FAIL(error,
                    "%s: its results were made with other options (%.*s) than these (%s); remove "
                    "them, or choose another folder",
                    job->output_path, (int)other.size, other.start, ours);
    const bool known = strstr(record, ours);
    return known || !makes ? 0 : write_record(path.text, record, ours, error);
}
