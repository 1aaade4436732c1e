#include "src/convert/file_tree.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "src/base/words.h"

/* Some of these cannot be read, but that deserves an error rather than silence. */
static bool is_audio_name(const Job *job, const char *name)
{
    static const char *const audio[] = {
        "wav", "wave", "rf64", "w64", "flac", "ogg",  "oga", "opus", "mp3", "aif",  "aiff", "aifc",
        "au",  "snd",  "caf",  "sph", "nist", "spch", "npy", "m4a",  "aac", "webm", "wma",  NULL};
    static const char *const bare[] = {"raw", "pcm", "packets", "bin", NULL};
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
        if (top && holds_results)
            error_describe(error, "%s: the results need a folder of their own", job->output_path);
        else if (holds_results || (!top && entry->fts_name[0] == '.'))
            fts_set(fts, entry, FTS_SKIP);
        else
            visit(tree, job, entry, error);
    }
    fts_close(fts);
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

/* By its name alone, so that machines agree, and files stay in their shards as the tree grows. */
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

void file_tree_release(FileTree *tree)
{
    for (size_t i = 0; i < tree->count; i++) {
        free(tree->files[i].source);
        free(tree->files[i].target);
    }
    free(tree->files);
}
