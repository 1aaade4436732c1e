/*
 * speechd --file INDIR OUTDIR. Workers are processes, so that a file that crashes a decoder or
 * exhausts memory does not stop the others. They share the models, which are loaded before forking.
 */
#include <errno.h>
#include <libgen.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/clock.h"
#include "src/convert/file_tree.h"
#include "src/store/opening.h"

enum { MAX_WORKERS = 1024 };

/* In memory shared by the parent and its workers. */
typedef struct {
    atomic_size_t next, converted, skipped, silent, failed;
    atomic_llong bytes;
    const TreeFile *_Atomic current[MAX_WORKERS];
    bool warned[]; /* for each file */
} FileTally;

typedef struct {
    Job job;
    Settings settings;
    SpeechcodecModel *codec, *detector;
    FileTree tree;
    FileTally *tally;
    int64_t bytes;
    pid_t workers[MAX_WORKERS];
} FileBatch;

static int convert_one(Job job, const TreeFile *file, bool *warned, Error *error)
{
    if (file->problem == EEXIST)
        return FAIL(error, "%s: another file would also become %s", file->source, file->target);
    if (file->problem)
        return FAIL(error, "%s: %s", file->source, strerror(file->problem));
    Path folder = path_format("%s", file->target);
    job.input_path = file->source;
    job.output_path = file->target;
    job.warned = warned;
    struct stat source = {0};
    stat(file->source, &source);
    if (make_folder(dirname(folder.text), error) < 0 || tree_file_back_up(file, error) < 0 ||
        convert_file(&job, error) < 0)
        return -1;
    tree_file_stamp(file, source.st_mtim);
    return 0;
}

static void work(const FileBatch *batch, int worker)
{
    FileTally *tally = batch->tally;
    for (size_t index; (index = tally->next++) < batch->tree.count;) {
        const TreeFile *file = &batch->tree.files[index];
        tally->current[worker] = file;
        Error error = {0};
        if (tree_file_is_done(file)) {
            tally->skipped++;
        } else if (convert_one(batch->job, file, &tally->warned[index], &error) == 0) {
            tally->converted++;
        } else if (error.fault == FAULT_NO_AUDIO) {
            log_note("skipped %s", error.message);
            tally->silent++;
        } else {
            const bool named = strstr(error.message, file->source);
            log_error("%s%s%s", named ? "" : file->source, named ? "" : ": ", error.message);
            tally->failed++;
        }
        tally->bytes += file->bytes;
        tally->current[worker] = NULL;
    }
}

static bool start_worker(FileBatch *batch, int worker)
{
    const pid_t parent = getpid(), child = batch->workers[worker] = fork();
    if (child != 0)
        return child > 0;
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (isatty(STDERR_FILENO))
        log_share_status();
    if (getppid() == parent)
        work(batch, worker);
    _exit(0);
}

/* Restarts a worker that died. Returns whether a worker is still running in this slot. */
static bool check_worker(FileBatch *batch, int worker)
{
    int status = 0;
    if (batch->workers[worker] <= 0 || waitpid(batch->workers[worker], &status, WNOHANG) == 0)
        return batch->workers[worker] > 0;
    const TreeFile *file = atomic_exchange(&batch->tally->current[worker], NULL);
    batch->workers[worker] = 0;
    if (!file)
        return false;
    log_error("%s: its worker ended: %s", file->source,
              WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it failed");
    batch->tally->failed++;
    batch->tally->bytes += file->bytes;
    return start_worker(batch, worker);
}

static void draw_progress(const FileBatch *batch)
{
    const FileTally *tally = batch->tally;
    char text[128];
    const int used = draw_bar(text, sizeof text, (int)(100 * tally->bytes / (batch->bytes + 1)));
    snprintf(text + used, sizeof text - used, "%zu of %zu files",
             tally->converted + tally->skipped + tally->silent + tally->failed, batch->tree.count);
    log_status(text);
}

static void run_workers(FileBatch *batch, int count)
{
    signal(SIGCHLD, SIG_DFL);
    for (int i = 0; i < count; i++)
        start_worker(batch, i);
    double next_draw = 0;
    for (int running = count; running > 0; poll(NULL, 0, 10)) {
        running = 0;
        for (int i = 0; i < count; i++)
            running += check_worker(batch, i);
        if (clock_now() >= next_draw && isatty(STDERR_FILENO)) {
            draw_progress(batch);
            next_draw = clock_now() + STATUS_INTERVAL;
        }
    }
}

static int count_workers(const Job *job, size_t files)
{
    int count = cpu_cores();
    if (job->threads_chosen && job->settings->codec.threads < count)
        count = job->settings->codec.threads;
    return (size_t)count < files ? count : (int)files;
}

static int load_models(FileBatch *batch, Error *error)
{
    Job *job = &batch->job;
    Settings *settings = &batch->settings;
    settings->codec.threads = 1; /* a model's threads would not survive a fork */
    job->settings = settings;
    if (open_codec(&batch->codec, settings, job_model(job, is_bare_format(job->output_format)),
                   error) < 0 ||
        check_codebooks(settings, batch->codec, error) < 0 ||
        preload_codec(batch->codec, settings, true, !is_coded_format(job->output_format), error) <
            0 ||
        (job->output_format >= FORMAT_ACTIVITY &&
         open_detector(&batch->detector, settings, error) < 0))
        return -1;
    speechcodec_model_hash(batch->codec); /* once, and not in every worker */
    if (is_builtin(settings->codec.model) || !is_builtin_model(batch->codec))
        job->codec = batch->codec;
    job->recognition.detector = batch->detector;
    if (job->output_format >= FORMAT_TRANSCRIPT)
        job->recognition.recognizer = recognizer_open(settings, error);
    return error_is_set(error) ? -1 : 0;
}

static int convert_all(FileBatch *batch, int workers, Error *error)
{
    const FileTree *tree = &batch->tree;
    const size_t size = sizeof(FileTally) + tree->count * sizeof(bool);
    FileTally *tally = batch->tally =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (tally == MAP_FAILED)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < tree->count; i++)
        batch->bytes += tree->files[i].bytes;
    remove_leftovers(batch->job.output_path);
    run_workers(batch, workers);
    if (tally->failed)
        remove_leftovers(batch->job.output_path);
    const size_t unfinished = tree->count - tally->converted - tally->skipped - tally->silent;
    for (size_t i = 0; i < tree->count; i++)
        if (tally->warned[i] && tree_file_is_done(&tree->files[i]))
            log_warning("keep %s: its result lacks something, as said above",
                        tree->files[i].source);
    log_note("%zu converted, %zu already done, %zu failed, %zu not audio by name",
             (size_t)tally->converted, (size_t)tally->skipped, unfinished,
             tree->ignored + tally->silent);
    munmap(tally, size);
    return unfinished ? FAIL(error, "%zu of %zu files have no result", unfinished, tree->count) : 0;
}

int convert_tree(const Job *job, Error *error)
{
    FileBatch batch = {.job = *job, .settings = *job->settings};
    batch.job.is_one_of_many = true;
    if (load_models(&batch, error) == 0 && make_folder(job->output_path, error) == 0 &&
        file_tree_list(&batch.tree, job, error) == 0 &&
        tree_options_check(job, &batch.tree, error) == 0)
        convert_all(&batch, count_workers(job, batch.tree.count), error);
    file_tree_release(&batch.tree);
    recognizer_close(batch.job.recognition.recognizer);
    speechcodec_model_close(batch.detector);
    speechcodec_model_close(batch.codec);
    return error_is_set(error) ? -1 : 0;
}
