/* speechd --play. To seek in a file, it starts the conversion again from the new time. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "src/base/child.h"
#include "src/base/clock.h"
#include "src/base/words.h"
#include "src/cli/commands.h"
#include "src/formats/tags/metadata.h"
#include "src/live/devices/shared.h"

/* Single key presses from the controlling terminal, since standard input may be the recording. */

enum { KEY_UP = 256, KEY_DOWN, KEY_RIGHT, KEY_LEFT };

enum { ESCAPE = 0x1B };

static int terminal = -1;
static struct termios original_mode;

/* A job in the background must leave the terminal to the shell. */
static bool is_foreground(void)
{
    return terminal >= 0 && tcgetpgrp(terminal) == getpgrp();
}

static void set_mode(bool by_key)
{
    struct termios mode = original_mode;
    if (by_key) {
        mode.c_lflag &= ~(ICANON | ECHO);
        mode.c_cc[VMIN] = mode.c_cc[VTIME] = 0;
    }
    if (is_foreground())
        tcsetattr(terminal, TCSANOW, &mode);
}

static void on_signal(int number)
{
    const int saved = errno;
    set_mode(number == SIGCONT);
    if (number != SIGCONT && number != SIGTSTP)
        signal(number, SIG_DFL);
    if (number != SIGCONT)
        raise(number == SIGTSTP ? SIGSTOP : number);
    errno = saved;
}

/* Returns false if there is no terminal. Its mode is restored on closing, and on a signal. */
static bool keyboard_open(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGQUIT, SIGTSTP, SIGCONT};
    terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (!is_foreground() || tcgetattr(terminal, &original_mode) < 0) {
        close(terminal);
        terminal = -1;
        return false;
    }
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &action, NULL);
    set_mode(true);
    return true;
}

static void keyboard_close(void)
{
    set_mode(false);
    if (terminal >= 0)
        close(terminal);
    terminal = -1;
}

static int read_byte(void)
{
    unsigned char byte;
    return read(terminal, &byte, 1) == 1 ? byte : 0;
}

/* Returns a character or an arrow, or 0 if there is none. It never waits. */
static int keyboard_read(void)
{
    int key = is_foreground() ? read_byte() : 0;
    if (key != ESCAPE)
        return key;
    if (read_byte() == 0)
        return 0;
    while ((key = read_byte()) >= ' ' && key < '@')
        continue;
    return key >= 'A' && key <= 'D' ? KEY_UP + key - 'A' : 0;
}

#define QUEUE_SECONDS 0.5
#define SHORT_STEP 5.0
#define LONG_STEP 60.0
/* Within this much of a chapter's start, "previous" means the chapter before. */
#define CHAPTER_GRACE 2.0
#define KEYS "space pauses, arrows seek, n and p change chapter, q quits"

/* The output device. Unlike those of devices.h, its calls may block. */

/* Starts as zeros. Call speaker_close() even if opening fails. */
typedef struct {
    Helper helper;
    SharedAudio *shared;
    Error *error;
    int rate;
    unsigned frames_seen;
    int idle_waits;
} Speaker;

/* The timeout counts waits instead of clock time, so that suspending the process cannot trip it. */
enum { WAIT_MS = 20, PATIENCE_SECONDS = 10, PREFERRED_RATE = 48000 };

/* Mono at `rate`. Half a second always fits. */
static Ring *queue_of(const Speaker *speaker)
{
    return shared_ring(speaker->shared, PLAYBACK);
}

/* Waits briefly. This and speaker_flush() fail if the device has stopped. */
static int speaker_wait(Speaker *speaker)
{
    const SharedAudio *shared = speaker->shared;
    poll(NULL, 0, WAIT_MS);
    const bool ended = child_ends_within(speaker->helper.child, 0);
    if (shared->state == DRIVER_FAILED)
        return FAIL(speaker->error, "%s", shared->failure.message);
    if (ended) {
        helper_explain_end(&speaker->helper, AUDIO_HELPER, speaker->error);
        return FAIL(speaker->error, "the audio process ended");
    }
    const unsigned frames = shared->ends[PLAYBACK].frames;
    speaker->idle_waits = frames == speaker->frames_seen ? speaker->idle_waits + 1 : 0;
    speaker->frames_seen = frames;
    return speaker->idle_waits * WAIT_MS > PATIENCE_SECONDS * 1000
               ? FAIL(speaker->error, "the output device took no audio for %d s", PATIENCE_SECONDS)
               : 0;
}

static int speaker_open(Speaker *speaker, const AudioSettings *settings, Error *error)
{
    speaker->error = error;
    if (helper_prepare(&speaker->helper, shared_audio_size(), error) < 0)
        return -1;
    SharedAudio *shared = speaker->shared = speaker->helper.shared;
    shared_audio_init(shared, settings);
    shared->preferred_rates[PLAYBACK] = PREFERRED_RATE;
    shared->output_only = true;
    if (helper_start(&speaker->helper, AUDIO_HELPER, error) < 0)
        return -1;
    while (shared->state != DRIVER_RUNNING)
        if (speaker_wait(speaker) < 0)
            return -1;
    speaker->rate = shared->ends[PLAYBACK].rate;
    return 0;
}

static void speaker_close(Speaker *speaker)
{
    if (speaker->helper.child > 0) {
        speaker->shared->stop = true;
        child_finish(speaker->helper.child, 1);
    }
    helper_release(&speaker->helper);
}

static double speaker_queued_seconds(const Speaker *speaker)
{
    return (double)ring_count(queue_of(speaker)) / speaker->rate;
}

/* Drops all that is queued. */
static int speaker_flush(Speaker *speaker)
{
    speaker->shared->flush = true;
    while (speaker->shared->flush)
        if (speaker_wait(speaker) < 0)
            return -1;
    return 0;
}

/* The player. */

typedef struct {
    AudioWriter base;
    Speaker speaker;
    Input *input;
    Span span;
    bool has_keys;
    bool paused, quitting, restarting, started, may_restart;
    double written; /* the time of the next sample from the conversion */
    double target;  /* samples before this time are dropped */
    double next_draw;
    Chapters chapters;
    Tags tags;
} Player;

static double time_heard(const Player *player)
{
    return player->restarting
               ? player->target
               : fmax(player->target, player->written - speaker_queued_seconds(&player->speaker));
}

/* Returns -1 before the first. */
static int chapter_at(const Player *player, double seconds)
{
    int index = player->chapters.count - 1;
    while (index >= 0 && player->chapters.all[index].seconds > seconds)
        index--;
    return index;
}

static void draw(Player *player)
{
    if (!isatty(STDERR_FILENO) || clock_now() < player->next_draw)
        return;
    const double now = time_heard(player);
    const int chapter = chapter_at(player, now);
    const char *name = chapter >= 0 ? player->chapters.all[chapter].name : NULL;
    char line[64];
    snprintf(line, sizeof line, "%.12s%s  %.40s", format_time(now).text,
             player->paused ? "  paused" : "", name ? name : "");
    line[utf8_valid_size(text_of(line))] = '\0';
    make_printable(line);
    log_status(line);
    player->next_draw = clock_now() + STATUS_INTERVAL;
}

/* A pipe can only skip ahead. */
static int seek(Player *player, double seconds)
{
    if (!player->may_restart && seconds < player->written)
        return 0;
    player->target = fmax(player->span.start, seconds);
    player->restarting = player->may_restart;
    player->quitting |= player->target >= span_end(player->span);
    return speaker_flush(&player->speaker);
}

static int obey(Player *player, int key)
{
    const double now = time_heard(player);
    const int next = chapter_at(player, now) + 1, last = chapter_at(player, now - CHAPTER_GRACE);
    switch (key) {
    case ' ':
        player->speaker.shared->paused = player->paused = !player->paused;
        return 0;
    case 'q':
        player->quitting = true;
        return 0;
    case 'n':
        return next < player->chapters.count ? seek(player, player->chapters.all[next].seconds) : 0;
    case 'p':
        return seek(player, last >= 0 ? player->chapters.all[last].seconds : 0);
    case KEY_LEFT:
    case KEY_RIGHT:
        return seek(player, now + (key == KEY_LEFT ? -SHORT_STEP : SHORT_STEP));
    case KEY_DOWN:
    case KEY_UP:
        return seek(player, now + (key == KEY_DOWN ? -LONG_STEP : LONG_STEP));
    default:
        return 0;
    }
}

/* Follows the keys until the queue is short enough. Returns -1 also to end the conversion. */
static int attend(Player *player, double queue_seconds)
{
    for (;;) {
        for (int key; (key = keyboard_read());)
            if (obey(player, key) < 0)
                return -1;
        draw(player);
        if (player->quitting || player->restarting)
            return -1;
        if (speaker_queued_seconds(&player->speaker) <= queue_seconds)
            return 0;
        if (speaker_wait(&player->speaker) < 0)
            return -1;
    }
}

static void introduce(Player *player)
{
    const char *title = tags_find(&player->tags, text_of("TITLE"));
    player->started = true;
    player->input->tags = NULL;
    chapters_find(&player->chapters, &player->tags);
    if (player->has_keys)
        log_note("%.100s: " KEYS, title ? title : player->input->name);
}

static int write_samples(AudioWriter *base, const float *samples, size_t count)
{
    Player *player = (Player *)base;
    if (!player->started)
        introduce(player);
    if (attend(player, QUEUE_SECONDS) < 0)
        return -1;
    if (player->written >= player->target)
        ring_write(queue_of(&player->speaker), samples, count);
    player->written += (double)count / base->format.rate;
    return 0;
}

static int finish(AudioWriter *base)
{
    return attend((Player *)base, 0);
}

static int play_from_target(Player *player, Job job, Error *error)
{
    Input *input = player->input = input_open(job.input_path, error);
    if (!input)
        return -1;
    player->may_restart = S_ISREG(input->status.st_mode);
    if (player->restarting)
        input_seek(input, 0);
    input->tags = player->started ? NULL : &player->tags;
    job.player = &player->base;
    job.input.span = (Span){
        player->target, player->span.duration > 0 ? span_end(player->span) - player->target : 0};
    job.input.may_pass_end = player->restarting;
    player->written = player->target;
    player->restarting = false;
    convert_stream(&job, input, &(Output){.name = input->name, .error = error, .descriptor = -1});
    input_close(input);
    return error_is_set(error) ? -1 : 0;
}

int play(const Job *job, Error *error)
{
    Player *player = calloc(1, sizeof *player);
    if (!player)
        return FAIL_NO_MEMORY(error);
    /* A wrong name is the likelier mistake, and is found sooner than a missing device. */
    if (strcmp(job->input_path, "-") != 0 && access(job->input_path, R_OK) < 0)
        input_close(input_open(job->input_path, error));
    if (!error_is_set(error) && speaker_open(&player->speaker, &job->settings->audio, error) == 0) {
        player->base =
            (AudioWriter){{player->speaker.rate, 1}, write_samples, finish, audio_writer_keep};
        player->span = job->input.span;
        player->target = player->span.start;
        player->has_keys = keyboard_open();
        while (play_from_target(player, *job, error) == 0 && player->restarting &&
               !player->quitting)
            continue;
        keyboard_close();
        log_status(NULL);
    }
    speaker_close(&player->speaker);
    free(player);
    return error_is_set(error) ? -1 : 0;
}
