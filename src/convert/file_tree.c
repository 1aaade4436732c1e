#include "src/convert/file_tree.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "src/base/output.h"
#include "src/base/words.h"

static bool is_audio_name(const Job *job, const char *name)
{
    /* clang-format off */
    static const char *const audio[] = {
        "spch", "npy", "kiss", "wav", "wave", "rf64", "bwf", "w64", "flac", "ogg", "oga", "opus", "mp3",
        "mp2", "mpga", "aif", "aiff", "aifc", "au", "snd", "caf", "sph", "nist", "voc",
        /* by ffmpeg */
        "m4a", "m4b", "m4r", "aac", "qta", "3ga", "amr", "awb", "weba", "mka", "wma", "spx", "ac3",
        "eac3", "dts", "wv", "ape", "tta", "shn", "dss", "qcp", "ra", "oma",
        /* video */
        "mp4", "m4v", "mov", "3gp", "3gpp", "3g2", "webm", "mkv", "ogv", "avi", "wmv", "asf", "flv",
        "mpg", "mpeg", "vob", "ts", "mts", "m2ts", "mxf", "rm", NULL};
    /* clang-format on */
    static const char *const bare[] = {"raw", "pcm", "packets", "kiss", "bin", NULL};
    const char *dot = strrchr(name, '.');
    return dot && word_find(job->input.format == INPUT_BY_CONTENT ? audio : bare, dot + 1) >= 0;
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

static int visit(FileTree *tree, const Job *job, const FTSENT *entry, Error *error)
{
    const int kind = entry->fts_info;
    const bool audio = is_audio_name(job, entry->fts_name);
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
        skipped_add(&tree->skipped, entry->fts_path, reason);
    return 0;
}

static int walk(FileTree *tree, const Job *job, Error *error)
{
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
            skipped_add(&tree->skipped, entry->fts_path, "hidden");
        if (top && holds_results)
            error_describe(error, "%s: the results need a folder of their own", job->output_path);
        else if (holds_results || hidden)
            fts_set(fts, entry, FTS_SKIP);
        else
            visit(tree, job, entry, error);
    }
    fts_close(fts);
    skipped_finish(&tree->skipped);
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

/*
 * Shards by file name alone, so that machines agree, and files keep their shards as the tree grows.
 */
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
    mark_clashes(tree);
    for (TreeFile *file = tree->files; file < tree->files + tree->count; file++) {
        if (file->problem == EEXIST && name_target(file, job, true, error) < 0)
            return -1;
        file->problem = file->problem == EEXIST ? 0 : file->problem;
    }
    mark_clashes(tree);
    if (job->shard.count)
        keep_shard(tree, job->shard);
    qsort(tree->files, tree->count, sizeof *tree->files, largest_first);
    return 0;
}

bool tree_file_is_done(const TreeFile *file)
{
    struct stat source, result;
    if (file->problem || stat(file->target, &result) < 0 || stat(file->source, &source) < 0)
        return false;
    const struct timespec made = result.st_mtim, changed = source.st_mtim;
    return S_ISREG(result.st_mode) && result.st_size > 0 &&
           (made.tv_sec != changed.tv_sec ? made.tv_sec > changed.tv_sec
                                          : made.tv_nsec >= changed.tv_nsec);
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
