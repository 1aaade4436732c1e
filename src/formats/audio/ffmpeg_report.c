#include "src/formats/audio/ffmpeg_report.h"

#include <stdio.h>
#include <string.h>

static bool holds_any(const char *line, const char *const *phrases)
{
    for (; *phrases; phrases++)
        if (strstr(line, *phrases))
            return true;
    return false;
}

/* What follows the level's label, or NULL if the line has another level. */
static const char *text_at_level(const char *line, const char *label)
{
    const char *found = strstr(line, label);
    const char *info = strstr(line, "[info] ");
    return found && (!info || found <= info) ? found + strlen(label) : NULL;
}

/* Returns the line's message if it reports lost audio, which ffmpeg's exit status does not. */
static const char *find_complaint(const FfmpegReport *report, const char *line)
{
    /* Pictures are decoded only to learn their size, and the output needs no timestamps. */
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
    return warning && !report->ends_ragged && holds_any(warning, losses) ? warning : NULL;
}

static bool starts_with(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0;
}

static void take_line(FfmpegReport *report, const char *line)
{
    const char *info = text_at_level(line, "[info] "), *complaint = find_complaint(report, line);
    report->opened |= starts_with(info, "Input #0");
    report->mapped |= starts_with(info, "Stream mapping") || starts_with(info, "Output #0");
    if (!report->mapped && starts_with(info, "  Stream #0:") && strstr(info, ": Audio:"))
        report->audio_tracks++;
    if (complaint && !report->complaint[0])
        snprintf(report->complaint, sizeof report->complaint, "%s", complaint);
}

void ffmpeg_report_add(FfmpegReport *report, Bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (text.bytes[i] == '\n') {
            report->line[report->line_size] = '\0';
            report->line_size = 0;
            take_line(report, report->line);
        } else if (report->line_size < FFMPEG_MAX_LINE) {
            report->line[report->line_size++] = (char)(text.bytes[i] < 0x80 ? text.bytes[i] : '?');
        }
    }
}
