#include "src/formats/audio/ffmpeg.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "src/base/child.h"
#include "src/base/threads.h"
#include "src/base/words.h"

static bool holds_any(const char *line, const char *const *phrases)
{
    for (; *phrases; phrases++)
        if (strstr(line, *phrases))
            return true;
    return false;
}

/* What follows the level's label, or NULL if the line has another level or continues a tag. */
static const char *text_at_level(const char *line, const char *label)
{
    const char *found = strstr(line, label);
    const char *info = strstr(line, "[info] ");
    return line[0] == '[' && found && (!info || found <= info) ? found + strlen(label) : NULL;
}

/* Returns the line's message if it reports lost audio, which ffmpeg's exit status does not. */
static const char *find_problem(const FfmpegReport *report, const char *line)
{
    /* Video and timestamp errors do not affect the audio. */
    static const char *const harmless[] = {"[h264 @",  "[hevc @", "[mpeg2video @", "[mpeg4 @",
                                           "[mjpeg @", "[png @",  "[vp9 @",        "[NULL @",
                                           "monoton",  NULL};
    static const char *const losses[] = {"corrupt", "beyond end",           "partial file",
                                         "truncat", "changing packet size", "misdetection",
                                         NULL};
    const char *error = text_at_level(line, "[error] "), *fatal = text_at_level(line, "[fatal] "),
               *warning = text_at_level(line, "[warning] ");
    if (holds_any(line, harmless))
        return NULL;
    if (error || fatal)
        return error ? error : fatal;
    return warning && !report->allow_partial_packet && holds_any(warning, losses) ? warning : NULL;
}

/* FFMPEG_CLOCK_FILTER logs each value as a bare number. */
static void take_clock_value(FfmpegReport *report, const char *text)
{
    char *end;
    const double value = strtod(text, &end);
    if (end == text || *end || !isfinite(value))
        return;
    ClockJump *jump = &report->jumps[report->clock_values / 2 % FFMPEG_MAX_JUMPS];
    *(report->clock_values++ % 2 ? &jump->lead : &jump->decoded) = value;
}

static void take_log_line(FfmpegReport *report, const char *line)
{
    const char *info = text_at_level(line, "[info] "), *problem = find_problem(report, line);
    report->opened |= has_prefix(info, "Input #0");
    report->mapped |= has_prefix(info, "Stream mapping") || has_prefix(info, "Output #0");
    if (!report->mapped && has_prefix(info, "  Stream #0:") && strstr(info, ": Audio:"))
        report->audio_tracks++;
    report->has_picture |= has_prefix(info, "  Stream #0:") && strstr(info, "(attached pic)");
    if (info && report->mapped)
        take_clock_value(report, info);
    if (problem && !report->problem[0])
        snprintf(report->problem, sizeof report->problem, "%s", problem);
}

void ffmpeg_report_add(FfmpegReport *report, Bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (text.bytes[i] == '\n') {
            report->line[report->line_size] = '\0';
            report->line_size = 0;
            take_log_line(report, report->line);
        } else if (report->line_size < FFMPEG_MAX_LINE) {
            report->line[report->line_size++] = (char)(text.bytes[i] < 0x80 ? text.bytes[i] : '?');
        }
    }
}

enum { TIMEOUT_SECONDS = 120, EXIT_SECONDS = 10, PIECE = 16384, CAUGHT_SIGNAL_STATUS = 255 };

static void close_end(Ffmpeg *ffmpeg, int stream)
{
    if (ffmpeg->ends[stream] >= 0)
        close(ffmpeg->ends[stream]);
    ffmpeg->ends[stream] = -1;
}

/* Uses sockets rather than pipes, because MSG_NOSIGNAL prevents SIGPIPE. */
int ffmpeg_start(Ffmpeg *ffmpeg, const char *const *arguments, int input, int output)
{
    int theirs[FFMPEG_STREAMS] = {input, output, -1};
    bool ready = true;
    for (int i = 0; i < FFMPEG_STREAMS; i++) {
        int pair[2] = {-1, theirs[i]};
        ready = ready &&
                (theirs[i] >= 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0);
        ffmpeg->ends[i] = pair[0];
        theirs[i] = pair[1];
    }
    ffmpeg->child = ready ? child_spawn((char *const *)arguments, theirs, CHILD_SHIELDED) : -1;
    const int cause = errno;
    for (int i = 0; i < FFMPEG_STREAMS; i++) {
        if (ffmpeg->ends[i] >= 0)
            close(theirs[i]);
        if (ffmpeg->child < 0)
            close_end(ffmpeg, i);
    }
    errno = cause;
    return ffmpeg->child < 0 ? -1 : 0;
}

const char *ffmpeg_start_problem(void)
{
    return errno == ENOENT ? "the ffmpeg program; install ffmpeg"
                           : "the ffmpeg program, which cannot be started";
}

const char *ffmpeg_error_text(const Ffmpeg *ffmpeg)
{
    return ffmpeg->report.problem[0] ? ffmpeg->report.problem : "it ended without a reason";
}

static size_t receive(Ffmpeg *ffmpeg, int stream, uint8_t bytes[PIECE])
{
    const ssize_t size = recv(ffmpeg->ends[stream], bytes, PIECE, MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        close_end(ffmpeg, stream);
    return size > 0 ? (size_t)size : 0;
}

/* The log is drained between receiving samples and using them, since it tells of their gaps. */
static int receive_all(Ffmpeg *ffmpeg)
{
    uint8_t output[PIECE], log[PIECE];
    const size_t size = receive(ffmpeg, FFMPEG_OUT, output);
    for (size_t logged; (logged = receive(ffmpeg, FFMPEG_LOG, log)) > 0;)
        ffmpeg_report_add(&ffmpeg->report, (Bytes){log, logged});
    return size > 0 ? ffmpeg->take(ffmpeg->context, (Bytes){output, size}) : 0;
}

/* Waits briefly for ffmpeg's output, or for `other`. Returns 1 on a timeout. */
static int poll_streams(Ffmpeg *ffmpeg, struct pollfd other)
{
    struct pollfd streams[FFMPEG_STREAMS] = {
        other, {ffmpeg->ends[FFMPEG_OUT], POLLIN, 0}, {ffmpeg->ends[FFMPEG_LOG], POLLIN, 0}};
    const int ready = poll(streams, FFMPEG_STREAMS, STOP_CHECK_MS);
    if (ready > 0 && receive_all(ffmpeg) < 0)
        return -1;
    return check_stopper(ffmpeg->stopper, ffmpeg->error) < 0 ? -1 : ready <= 0;
}

/* Counts polls rather than time, so that being suspended does not cause a timeout. */
static int poll_with_timeout(Ffmpeg *ffmpeg, struct pollfd other)
{
    for (int waits = 0; waits < TIMEOUT_SECONDS * 1000 / STOP_CHECK_MS; waits++) {
        const int result = poll_streams(ffmpeg, other);
        if (result <= 0)
            return result;
    }
    return FAIL(ffmpeg->error, "ffmpeg did nothing for %d s", TIMEOUT_SECONDS);
}

int ffmpeg_feed(Ffmpeg *ffmpeg, Bytes bytes)
{
    while (bytes.size > 0 && ffmpeg->ends[FFMPEG_IN] >= 0) {
        if (poll_with_timeout(ffmpeg, (struct pollfd){ffmpeg->ends[FFMPEG_IN], POLLOUT, 0}) < 0)
            return -1;
        const ssize_t sent =
            send(ffmpeg->ends[FFMPEG_IN], bytes.bytes, bytes.size, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent >= 0)
            bytes = (Bytes){bytes.bytes + sent, bytes.size - sent};
        else if (errno != EAGAIN)
            close_end(ffmpeg, FFMPEG_IN);
    }
    return 0;
}

int ffmpeg_await(Ffmpeg *ffmpeg, const Input *input)
{
    enum { HELD_BACK = 16 }; /* the reader holds back what may be the start of a signature */
    while (input_would_block(input, HELD_BACK) && ffmpeg->ends[FFMPEG_LOG] >= 0)
        if (poll_streams(ffmpeg, (struct pollfd){input->descriptor, POLLIN, 0}) < 0)
            return -1;
    if (ffmpeg->ends[FFMPEG_LOG] < 0)
        close_end(ffmpeg, FFMPEG_IN);
    return 0;
}

int ffmpeg_finish(Ffmpeg *ffmpeg)
{
    close_end(ffmpeg, FFMPEG_IN);
    while (ffmpeg->ends[FFMPEG_OUT] >= 0 || ffmpeg->ends[FFMPEG_LOG] >= 0)
        if (poll_with_timeout(ffmpeg, (struct pollfd){.fd = -1}) < 0)
            return -1;
    const int status = child_exit_status(ffmpeg->child, EXIT_SECONDS);
    ffmpeg->succeeded = status == 0;
    ffmpeg->was_killed = status < 0 || status == CAUGHT_SIGNAL_STATUS;
    ffmpeg->child = 0;
    return 0;
}

void ffmpeg_close(Ffmpeg *ffmpeg)
{
    if (ffmpeg->child <= 0)
        return;
    child_finish(ffmpeg->child, 0);
    ffmpeg->child = 0;
    for (int i = 0; i < FFMPEG_STREAMS; i++)
        close_end(ffmpeg, i);
}
