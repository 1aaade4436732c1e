/*
 * AAC, bare or in M4A, by the ffmpeg program. An M4A file is made in a temporary file, so that its
 * index can come first. On a pipe it is fragmented MP4.
 */
#include <stdio.h>
#include <stdlib.h>

#include "src/base/words.h"
#include "src/formats/audio/ffmpeg.h"
#include "src/formats/audio/writer.h"
#include "src/formats/tags/metadata.h"

typedef struct {
    AudioWriter base;
    Output *output;
    Output spool;
    Ffmpeg ffmpeg;
    const char *brand;
    int64_t samples;
    Tags tags; /* those that fit */
} FfmpegWriter;

static int pass_on(void *context, Bytes bytes)
{
    return output_write(((FfmpegWriter *)context)->output, bytes.bytes, bytes.size);
}

static int end_encoder(FfmpegWriter *writer)
{
    if (ffmpeg_finish(&writer->ffmpeg) < 0)
        return -1;
    return writer->ffmpeg.succeeded && !writer->ffmpeg.report.problem[0]
               ? 0
               : FAIL(writer->output->error, "%s: cannot encode; ffmpeg says: %s",
                      writer->output->name, ffmpeg_error_text(&writer->ffmpeg));
}

static int write_samples(AudioWriter *base, const float *interleaved, size_t frames)
{
    FfmpegWriter *writer = (FfmpegWriter *)base;
    uint8_t bytes[sizeof(float[AUDIO_PIECE * MAX_CHANNELS])];
    const size_t count = frames * base->format.channels;
    pcm_encode(bytes, interleaved, count, PCM_S24);
    writer->samples += (int64_t)frames;
    if (ffmpeg_feed(&writer->ffmpeg, (Bytes){bytes, count * pcm_size(PCM_S24)}) < 0)
        return -1;
    if (writer->ffmpeg.ends[FFMPEG_IN] >= 0)
        return 0;
    end_encoder(writer);
    return FAIL(writer->output->error, "%s: cannot encode: ffmpeg ended early",
                writer->output->name);
}

/* In ffmpeg's metadata format, as an address that holds its own data. Returns NULL on failure. */
static char *list_chapters(const Chapters *chapters, double seconds)
{
    char *text = NULL;
    size_t size;
    FILE *list = open_memstream(&text, &size);
    if (!list)
        return NULL;
    fputs("data:text/plain,;FFMETADATA1", list);
    for (const Chapter *each = chapters->all; each < chapters->all + chapters->count; each++) {
        const double end = each + 1 < chapters->all + chapters->count ? each[1].seconds : seconds;
        fprintf(list, "\n[CHAPTER]\nTIMEBASE=1/1000\nSTART=%lld\nEND=%lld\ntitle=",
                llround(1000 * each->seconds), llround(1000 * fmax(each->seconds, end)));
        for (const char *at = each->name; at && *at; at++)
            fprintf(list, strchr("=;#\\\n\r", *at) ? "\\%c" : "%c", *at);
    }
    fputc('\n', list);
    fclose(list);
    return text;
}

/* The last chapter's end is known only now, and players drop one without a length. So the file is
 * copied with the chapters anew. */
static int mend_chapters(FfmpegWriter *writer)
{
    Chapters chapters;
    chapters_find(&chapters, &writer->tags);
    if (chapters.count == 0 || writer->spool.descriptor < 0)
        return 0;
    Error *error = writer->output->error;
    char *list = list_chapters(&chapters, (double)writer->samples / writer->base.format.rate);
    /* clang-format off */
    const char *const arguments[] = {
        FFMPEG_COMMAND, "-f", "mov", "-i", "file:/dev/stdin", "-f", "ffmetadata", "-i", list,
        "-map", "0:a", "-map", "0:v?", "-map_chapters", "1", "-c", "copy", "-bitexact", "-y",
        "-f", "ipod", "-movflags", "faststart", "-brand", writer->brand, "file:/dev/stdout", NULL};
    /* clang-format on */
    Output first = writer->spool;
    ffmpeg_close(&writer->ffmpeg);
    writer->ffmpeg =
        (Ffmpeg){.ends = {-1, -1, -1}, .stopper = writer->output->stopper, .error = error};
    int result = !list ? FAIL_NO_MEMORY(error) : output_open_spool(&writer->spool, error);
    if (result == 0 &&
        ffmpeg_start(&writer->ffmpeg, arguments, first.descriptor, writer->spool.descriptor) < 0)
        result = FAIL(error, "writing the chapters needs %s", ffmpeg_start_problem());
    if (list)
        output_close(&first);
    free(list);
    return result < 0 ? -1 : end_encoder(writer);
}

static int finish(AudioWriter *base)
{
    FfmpegWriter *writer = (FfmpegWriter *)base;
    /* Without a sample, the result would have no track, and no player would open it. */
    if ((!writer->samples && write_samples(base, (const float[MAX_CHANNELS]){0}, 1) < 0) ||
        end_encoder(writer) < 0 || mend_chapters(writer) < 0)
        return -1;
    struct stat spooled = {0};
    fstat(writer->spool.descriptor, &spooled);
    writer->spool.written = spooled.st_size;
    return output_copy_spool(writer->output, &writer->spool);
}

static void destroy(AudioWriter *base)
{
    FfmpegWriter *writer = (FfmpegWriter *)base;
    ffmpeg_close(&writer->ffmpeg);
    output_close(&writer->spool);
    free(writer);
}

/* ADTS has no configuration for seven channels. */
static AudioFormat nearest_format(AudioFormat wanted)
{
    static const int rates[] = {8000,  11025, 12000, 16000, 22050, 24000, 32000,
                                44100, 48000, 64000, 88200, 96000, 0};
    return (AudioFormat){nearest_rate(rates, wanted.rate),
                         wanted.channels == 7 ? 6 : wanted.channels};
}

/* Those that ffmpeg takes from ID3 and that MP4 has a name for. */
static bool fits_m4a(const char *tag)
{
    static const char *const keys[] = {"TITLE",       "ARTIST",      "ALBUM",    "ALBUMARTIST",
                                       "DATE",        "GENRE",       "COMMENT",  "DESCRIPTION",
                                       "TRACKNUMBER", "DISCNUMBER",  "COMPOSER", "COPYRIGHT",
                                       "GROUPING",    "COMPILATION", "SYNOPSIS", "KEYWORDS"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (text_is(tag_key(tag), keys[i]))
            return true;
    return is_chapter_tag(tag) && !memmem(tag, tag_key(tag).size, "URL", 3);
}

/* MP4's chapters follow one another from time 0, so a late first one needs another before it. */
static void fit_tags(Tags *fitted, const Tags *tags, Output *output)
{
    Chapters chapters;
    chapters_find(&chapters, tags);
    if (chapters.count > 0 && chapters.all[0].seconds > 0) {
        chapter_add_time(fitted, 0, 0);
        chapter_add_name(fitted, 0, text_of("Start"));
    }
    for (const char *tag = NULL; (tag = tags_next(tags, tag));) {
        if (fits_m4a(tag)) {
            tags_add_pair(fitted, text_of(tag));
        } else if (!is_about_encoding(tag)) {
            log_warning("%s: the tag %.*s is left out, since M4A has no place for it", output->name,
                        (int)tag_key(tag).size, tag);
            output->lacks_something = true;
        }
    }
}

/* Passes the format, the tags and the chapters to ffmpeg as a WAV header. */
static int send_header(FfmpegWriter *writer, const Tags *tags, Cover *cover)
{
    uint8_t *header = allocate(MAX_WAV_HEADER + id3_picture_room(cover), writer->output->error);
    if (!header)
        return -1;
    fit_tags(&writer->tags, tags, writer->output);
    writer->tags.cover = cover;
    const AudioSpec spec = {.encoding = PCM_S24, .tags = &writer->tags};
    const size_t size = wav_stream_header(header, &spec, writer->base.format);
    const int result = ffmpeg_feed(&writer->ffmpeg, (Bytes){header, size});
    free(header);
    return result;
}

/* MP4 takes JPEG and PNG, and ffmpeg writes them only into a file that has an index. */
static Cover *choose_cover(const Tags *tags, Output *output, bool indexed)
{
    const Cover *cover = cover_of(tags);
    if (!cover)
        return NULL;
    if (indexed &&
        word_find((const char *const[]){"image/jpeg", "image/png", NULL}, cover->media_type) >= 0)
        return tags->cover;
    log_warning("%s: the picture is left out, since M4A holds only JPEG or PNG, and none on a pipe",
                output->name);
    output->lacks_something = true;
    return NULL;
}

static int default_bitrate(AudioFormat format)
{
    return (format.rate <= 16000 ? 6000 : 8000) * (format.channels + 5);
}

static int start(AudioWriter *base, Output *output, const AudioSpec *spec)
{
    FfmpegWriter *writer = (FfmpegWriter *)base;
    base->format = nearest_format(base->format);
    writer->output = output;
    writer->spool.descriptor = -1;
    const bool bare = spec->container == AUDIO_AAC, indexed = !bare && output->seekable;
    if (indexed && output_open_spool(&writer->spool, output->error) < 0)
        return -1;
    const char *dot = strrchr(output->name, '.');
    writer->brand = dot && strcasecmp(dot, ".m4b") == 0 ? "M4B " : "M4A ";
    Cover *cover = choose_cover(spec->tags, output, indexed);
    char bitrate[16];
    snprintf(bitrate, sizeof bitrate, "%d",
             spec->bitrate ? spec->bitrate : default_bitrate(base->format));
    /* clang-format off */
    const char *const arguments[] = {
        FFMPEG_COMMAND, "-probesize", cover ? "20M" : "32",
        "-ignore_length", "1", "-f", "wav", "-i", "pipe:0", "-map", "0", "-c:v", "copy",
        "-c:a", "aac", "-b:a", bitrate, "-bitexact", "-y", "-f", bare ? "adts" : "ipod",
        bare ? "-flush_packets" : "-movflags", bare ? "1" : indexed ? "faststart" : "delay_moov+default_base_moof",
        "-frag_duration", bare || indexed ? "0" : "1000000", "-brand", writer->brand,
        indexed ? "file:/dev/stdout" : "pipe:1", NULL};
    /* clang-format on */
    writer->ffmpeg = (Ffmpeg){
        .take = pass_on, .context = writer, .stopper = output->stopper, .error = output->error};
    writer->ffmpeg.report.allow_partial_packet = true;
    return ffmpeg_start(&writer->ffmpeg, arguments, -1, writer->spool.descriptor) < 0
               ? FAIL_FOR(FAULT_INPUT, output->error, "writing %s needs %s", bare ? "aac" : "m4a",
                          ffmpeg_start_problem())
               : send_header(writer, spec->tags, cover);
}

const WriterType ffmpeg_writer = {
    sizeof(FfmpegWriter), start, {.write = write_samples, finish, destroy}};
