/* Reads other formats with ffmpeg. Concatenated files get a run each, as it stops after one. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dsp/bytes.h"
#include "src/base/path.h"
#include "src/base/words.h"
#include "src/codec/speechcodec.h"
#include "src/formats/audio/ffmpeg.h"
#include "src/formats/joins.h"
#include "src/formats/tags/metadata.h"

static void take_chapter_line(Ffmetadata *list, const char *line)
{
    const char *value = tag_value(line);
    if (strncmp(line, "TIMEBASE=", 9) == 0) {
        char *slash;
        const double above = strtod(value, &slash);
        list->time_base = *slash ? above / fmax(1, strtod(slash + 1, NULL)) : 0;
    } else if (strncmp(line, "START=", 6) == 0) {
        chapter_add_time(list->tags, list->chapters,
                         fmax(0, strtod(value, NULL) * list->time_base));
    } else if (strncmp(line, "title=", 6) == 0) {
        chapter_add_name(list->tags, list->chapters, text_of(value));
    }
}

static void take_line(Ffmetadata *list, const char *line)
{
    /* The key of an MP4 tag that ffmpeg has no name for may start with a bracket too. */
    if (line[0] == '[' && !strchr(line, '=')) {
        list->in_section = true;
        list->chapters += strcmp(line, "[CHAPTER]") == 0;
    }
    if (line[0] == ';' || !strchr(line, '='))
        return;
    const char *known = translate_tag(tag_key(line), NAME_FFMPEG, NAME_VORBIS);
    if (list->chapters)
        take_chapter_line(list, line);
    else if (!list->in_section)
        tags_add(list->tags, known ? text_of(known) : tag_key(line), text_of(tag_value(line)));
}

int ffmetadata_take(void *ffmetadata, Bytes text)
{
    Ffmetadata *list = ffmetadata;
    for (size_t i = 0; i < text.size; i++) {
        const char letter = (char)text.bytes[i];
        if (letter == '\n' && !list->escaped) {
            list->line[list->size] = '\0';
            list->size = 0;
            take_line(list, list->line);
        } else if ((letter != '\\' || list->escaped) && list->size + 1 < sizeof list->line) {
            list->line[list->size++] = letter;
        }
        list->escaped = letter == '\\' && !list->escaped;
    }
    return 0;
}

#define RAW_ADVICE "Bare samples need --raw, and bare frames --input-format packets"

/*
 * Only demuxers of self-contained files: none of these opens another file or an address. That
 * leaves out playlists (hls, dash, concat), and headerless codecs, which noise can match.
 */
static const char demuxers[] =
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,codec2,dsf,dss,dts,dv,eac3,flv,iff,ilbc,ircam,loas,"
    "matroska,mov,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nut,ogg,oma,qcp,rm,shn,tak,truehd,tta,voc,"
    "w64,wav,wtv,wv";

enum {
    CHANNELS_AT = 22,
    RATE_AT = 24,
    FIRST_CHUNK_END = 36,
    CHUNK_HEADER = 8,
    BASE_RUN_LIMIT = 50
};

/* Both return how many of the held bytes they used, or -1. */
static int take_header(FfmpegDecoder *decoder)
{
    const uint8_t *held = decoder->held, *data = memmem(held, decoder->held_size, "data", 4);
    if (!data || data < held + FIRST_CHUNK_END || data + CHUNK_HEADER > held + decoder->held_size)
        return decoder->held_size < FFMPEG_HELD
                   ? 0
                   : FAIL(decoder->reader->input->error, "ffmpeg wrote something other than audio");
    decoder->begun = true;
    return reader_begin(decoder->reader, decoder->kind, (int64_t)get_le(held + RATE_AT, 4),
                        (int64_t)get_le(held + CHANNELS_AT, 2)) < 0
               ? -1
               : (int)(data + CHUNK_HEADER - held);
}

/*
 * Fills the gaps that are due with silence. Returns how many of `frames` come before the next one.
 * ffmpeg starts the filter anew when the format changes, which is no gap.
 */
static int follow_clock(FfmpegDecoder *decoder, int frames)
{
    const FfmpegReport *report = &decoder->ffmpeg.report;
    const double rate = decoder->reader->format.rate;
    for (; decoder->jumps_passed < report->clock_values / 2; decoder->jumps_passed++) {
        const ClockJump jump = report->jumps[decoder->jumps_passed % FFMPEG_MAX_JUMPS];
        if (jump.decoded == 0 && decoder->jumps_passed > 0)
            decoder->origin = jump.lead - decoder->lead;
        const double ahead =
                         round((decoder->origin + jump.decoded) * rate) - (double)decoder->frames,
                     gap = jump.lead - decoder->origin - decoder->lead;
        if (ahead > 0)
            return (int)fmin(ahead, frames);
        if (!(gap >= FFMPEG_SMALLEST_GAP))
            continue;
        decoder->lead += gap;
        if (reader_fill_pause(decoder->reader, gap) < 0)
            return -1;
    }
    return frames;
}

static int take_samples(FfmpegDecoder *decoder)
{
    float samples[FFMPEG_HELD / sizeof(float)];
    const size_t channels = decoder->reader->format.channels;
    const int held = (int)(decoder->held_size / sizeof(float) / channels),
              frames = held > 0 ? follow_clock(decoder, held) : 0;
    if (frames < 0)
        return -1;
    pcm_decode(samples, decoder->held, frames * channels, PCM_F32);
    decoder->delivered |= frames > 0;
    decoder->frames += frames;
    return reader_deliver(decoder->reader, samples, frames) < 0
               ? -1
               : (int)(frames * channels * sizeof(float));
}

int ffmpeg_decoder_take(void *context, Bytes output)
{
    FfmpegDecoder *decoder = context;
    for (int used = 1; output.size > 0 || used > 0;) {
        const size_t room = FFMPEG_HELD - decoder->held_size,
                     size = output.size < room ? output.size : room;
        memcpy(decoder->held + decoder->held_size, output.bytes, size);
        decoder->held_size += size;
        output = (Bytes){output.bytes + size, output.size - size};
        if ((used = (decoder->begun ? take_samples : take_header)(decoder)) < 0)
            return -1;
        decoder->held_size -= used;
        memmove(decoder->held, decoder->held + used, decoder->held_size);
    }
    return 0;
}

static int take_picture(void *stream, Bytes bytes)
{
    return ftell(stream) <= SPEECHCODEC_MAX_PICTURE_SIZE &&
                   fwrite(bytes.bytes, bytes.size, 1, stream) == 1
               ? 0
               : -1;
}

/* An attached picture is a video stream that does not move. ffmpeg fails if there are several. */
static void read_picture(Input *input, const char *protocols, const char *address, int file)
{
    /* clang-format off */
    const char *const arguments[] = {
        FFMPEG_COMMAND, "-threads", "1",
        "-protocol_whitelist", protocols, "-format_whitelist", demuxers, "-i", address,
        "-map", "0:v", "-map", "-0:V", "-c", "copy", "-f", "data", "pipe:1", NULL};
    /* clang-format on */
    char *data = NULL;
    size_t size = 0;
    Error ignored = {0};
    FILE *stream = file >= 0 ? open_memstream(&data, &size) : NULL;
    Ffmpeg ffmpeg = {
        .take = take_picture, .context = stream, .stopper = input->stopper, .error = &ignored};
    if (stream && ffmpeg_start(&ffmpeg, arguments, file, -1) == 0)
        ffmpeg_finish(&ffmpeg);
    ffmpeg_close(&ffmpeg);
    if (stream)
        fclose(stream);
    cover_offer(input->tags, FRONT_COVER, text_of(""), text_of(""),
                (Bytes){(uint8_t *)data, ffmpeg.succeeded ? size : 0});
    free(data);
}

/*
 * Tags need a separate run, because ffmpeg lists chapters only on exit. For a pipe, that run gets
 * the bytes already buffered. Errors are ignored, since decoding will meet and report them too.
 */
static void read_tags(Input *input, const char *kind, const char *protocols, const char *address,
                      int file)
{
    const bool in_track = strcmp(kind, "ogg") == 0;
    /* clang-format off */
    const char *const arguments[] = {
        FFMPEG_COMMAND, "-threads", "1", "-probesize", "32",
        "-protocol_whitelist", protocols, "-format_whitelist", demuxers,
        /* MP4's less usual tags, such as the narrator, come only on request. */
        strcmp(kind, "mp4") == 0 ? "-export_all" : "-threads", "1", "-i", address,
        "-map_metadata", in_track ? "0:s:a:0" : "0", "-bitexact", "-f", "ffmetadata", "pipe:1", NULL};
    /* clang-format on */
    Ffmetadata list = {.tags = input->tags};
    Error ignored = {0};
    Ffmpeg ffmpeg = {
        .take = ffmetadata_take, .context = &list, .stopper = input->stopper, .error = &ignored};
    if (ffmpeg_start(&ffmpeg, arguments, file, -1) == 0 &&
        (file >= 0 || ffmpeg_feed(&ffmpeg, input_peek(input, 0)) == 0))
        ffmpeg_finish(&ffmpeg);
    ffmpeg_close(&ffmpeg);
    if (ffmpeg.report.has_picture)
        read_picture(input, protocols, address, file);
}

/* ffmpeg never gets the input's name, which it could mistake for an option or a protocol. */
static int start_decoder(FfmpegDecoder *decoder, const char *protocols, const char *address,
                         int file)
{
    /* clang-format off */
    const char *const arguments[] = {
        FFMPEG_COMMAND, "-threads", "1",
        "-protocol_whitelist", protocols, "-format_whitelist", demuxers, "-i", address,
        "-vn", "-sn", "-dn", "-map_metadata", "-1", "-map_chapters", "-1", "-bitexact",
        "-af", FFMPEG_CLOCK_FILTER,
        "-c:a", "pcm_f32le", "-f", "wav", "pipe:1", NULL};
    /* clang-format on */
    Input *input = decoder->reader->input;
    /* Runs are limited: starting ffmpeg is slow, and a few bytes can look like a new file. */
    if (++decoder->reader->ffmpeg_runs > BASE_RUN_LIMIT + decoder->reader->seconds / 2)
        return FAIL_FOR(FAULT_SIZE, input->error, "%s: joins more than %d very short files",
                        input->name, BASE_RUN_LIMIT);
    if (input->tags && decoder->reader->ffmpeg_runs == 1 && strcmp(decoder->kind, "wav") != 0)
        read_tags(input, decoder->kind, protocols, address, file);
    decoder->ffmpeg = (Ffmpeg){.take = ffmpeg_decoder_take,
                               .context = decoder,
                               .stopper = input->stopper,
                               .error = input->error};
    if (ffmpeg_start(&decoder->ffmpeg, arguments, file, -1) == 0)
        return 0;
    return decoder->name
               ? INPUT_FAIL(input, "reading %s needs %s", decoder->name, ffmpeg_start_problem())
               : INPUT_FAIL(input,
                            "unknown format: not WAV, FLAC, Ogg, MP3, AIFF, AU, CAF, spch or npy. "
                            "Others need %s. " RAW_ADVICE,
                            ffmpeg_start_problem());
}

int ffmpeg_decoder_start(FfmpegDecoder *decoder)
{
    return start_decoder(decoder, "pipe", "pipe:0", -1);
}

static int fail_without_audio(const FfmpegDecoder *decoder)
{
    Input *input = decoder->reader->input;
    const FfmpegReport *report = &decoder->ffmpeg.report;
    const char *name = decoder->name ? decoder->name : "audio";
    if (!report->opened && !decoder->name)
        return INPUT_FAIL(
            input,
            "unknown format: neither speechd nor ffmpeg finds a recording in it. " RAW_ADVICE);
    if (report->opened && report->audio_tracks == 0)
        return FAIL_FOR(FAULT_NO_AUDIO, input->error, "%s: has no audio track", input->name);
    if (decoder->ffmpeg.succeeded && !report->problem[0])
        return INPUT_FAIL(input, "ffmpeg reads it as %s, but finds no samples", name);
    return INPUT_FAIL(input,
                      "cannot read it as %s: it is damaged, truncated or of a kind that ffmpeg "
                      "lacks; ffmpeg says: %s",
                      name, ffmpeg_error_text(&decoder->ffmpeg));
}

int ffmpeg_decoder_finish(FfmpegDecoder *decoder)
{
    AudioReader *reader = decoder->reader;
    Ffmpeg *ffmpeg = &decoder->ffmpeg;
    if (ffmpeg_finish(ffmpeg) < 0)
        return -1;
    const bool whole = ffmpeg->succeeded && !ffmpeg->report.problem[0];
    if (!decoder->delivered)
        return fail_without_audio(decoder);
    /* The rest of the file may well be intact. */
    if (ffmpeg->was_killed || (!whole && !ffmpeg->report.problem[0]))
        return FAIL(ffmpeg->error, "%s: ffmpeg ended after %.2f s of it", reader->input->name,
                    reader->seconds);
    if (!whole)
        input_warn(reader->input, "damaged or truncated; kept %.2f s; ffmpeg says: %s",
                   reader->seconds, ffmpeg->report.problem);
    if (ffmpeg->report.audio_tracks > 1)
        input_warn(reader->input, "has %d audio tracks; only the default one is read",
                   ffmpeg->report.audio_tracks);
    return 0;
}

enum { TS_PACKET = 188, M2TS_PACKET = 192, TS_SYNC = 0x47, BOX_HEADER = 8, PIECE = 1 << 16 };

typedef struct {
    size_t offset;
    const char *magic;
    size_t size;
    const char *kind, *name;
} KnownFormat;

#define MAGIC(text) text, sizeof(text) - 1

static const char mp4[] = "mp4";

/* Recognised by magic number, so that any MP3 frames inside are not mistaken for an MP3 file. */
static const KnownFormat known_formats[] = {
    {4, MAGIC("ftyp"), mp4, "MP4 or M4A"},
    {4, MAGIC("moov"), mp4, "QuickTime"},
    {4, MAGIC("mdat"), mp4, "QuickTime"},
    {4, MAGIC("wide"), mp4, "QuickTime"},
    {0, MAGIC("\x1A\x45\xDF\xA3"), "matroska", "WebM or Matroska"},
    {0, MAGIC("\xFF\xF1"), "aac", "AAC"},
    {0, MAGIC("\xFF\xF9"), "aac", "AAC"},
    {0, MAGIC("#!AMR"), "amr", "AMR"},
    {0, MAGIC("\x30\x26\xB2\x75"), "asf", "WMA or WMV"},
    {0, MAGIC("wvpk"), "wavpack", "WavPack"},
    {8, MAGIC("AVI "), "avi", "AVI"},
    {0, MAGIC("FLV\1"), "flv", "FLV"},
    {0, MAGIC("\0\0\1\xBA"), "mpeg", "MPEG video"},
    {0, MAGIC("nut/multi"), "nut", "NUT"},
};
static const KnownFormat transport_stream = {.kind = "mpegts", .name = "MPEG-TS"},
                         ogg = {.kind = "ogg", .name = "this codec in Ogg"},
                         unknown = {.kind = "other"};

static bool is_transport_stream(Input *input, size_t first, size_t step)
{
    for (size_t at = first; at < 4 * step; at += step) {
        const Bytes held = input_peek(input, at + 1);
        if (held.size <= at || held.bytes[at] != TS_SYNC)
            return false;
    }
    return true;
}

static const KnownFormat *identify(Input *input)
{
    const Bytes held = input_peek(input, MARK_SIZE);
    for (const KnownFormat *each = known_formats; each < known_formats + COUNT_OF(known_formats);
         each++)
        if (held.size >= each->offset + each->size &&
            memcmp(held.bytes + each->offset, each->magic, each->size) == 0)
            return each;
    if (is_transport_stream(input, 0, TS_PACKET) || is_transport_stream(input, 4, M2TS_PACKET))
        return &transport_stream;
    return input_starts_with(input, "OggS") ? &ogg : &unknown;
}

bool is_for_ffmpeg(Input *input)
{
    return identify(input) != &unknown;
}

/*
 * The signatures that end this file. Only another Matroska file ends Matroska, which may hold
 * attachments. A format with no signature needs none: ffmpeg resynchronises, or reports an error.
 */
static unsigned marks_that_end(Input *input)
{
    const unsigned own = mark_ahead(input);
    return own == MARK_OTHER_FILE ? MARK_FILE : own & MARK_MATROSKA;
}

/* An MP4 file is a sequence of boxes. It ends after the last, or at the next file's ftyp. */
static int64_t end_of_boxes(const Input *input, int64_t start)
{
    const int64_t end = input->status.st_size;
    int64_t at = start;
    for (uint8_t box[2 * BOX_HEADER] = {0};
         pread(input->descriptor, box, sizeof box, at) >= BOX_HEADER;) {
        const uint64_t size = get_be(box, 4) == 1 ? get_be(box + BOX_HEADER, 8) : get_be(box, 4);
        const bool media = memcmp(box + 4, "mdat", 4) == 0 || memcmp(box + 4, "moo", 3) == 0;
        if (at > start && (!is_four_letter_name(box + 4) || memcmp(box + 4, "ftyp", 4) == 0))
            return at;
        if (size < BOX_HEADER || size > (uint64_t)(end - at))
            return media || at == start ? end : at;
        at += (int64_t)size;
    }
    return at > start ? at : end;
}

static int decode_range(FfmpegDecoder *decoder, int64_t start, int64_t end)
{
    Input *input = decoder->reader->input;
    char address[128];
    snprintf(address, sizeof address, "subfile,,start,%" PRId64 ",end,%" PRId64 ",,:/dev/stdin",
             start, end);
    const int result = start_decoder(decoder, "subfile,file", address, input->descriptor) < 0
                           ? -1
                           : ffmpeg_decoder_finish(decoder);
    ffmpeg_close(&decoder->ffmpeg);
    input_seek(input, end);
    return result;
}

int read_range_with_ffmpeg(AudioReader *reader, int64_t start, int64_t end)
{
    FfmpegDecoder decoder = {
        .reader = reader, .kind = "other", .name = "this kind of AIFF, AU, CAF or Wave64"};
    return decode_range(&decoder, start, end);
}

/* ffmpeg opens the file anew, which an inherited descriptor does not always allow. */
static bool can_reopen(const Input *input)
{
    return access(path_format("/proc/self/fd/%d", input->descriptor).text, R_OK) == 0;
}

static int decode_file(FfmpegDecoder *decoder)
{
    Input *input = decoder->reader->input;
    const unsigned marks = marks_that_end(input);
    const int64_t start = can_reopen(input) ? input_make_seekable(input) : input_spool(input);
    if (start < 0)
        return -1;
    input_seek(input, start);
    const int64_t end = decoder->kind == mp4 ? end_of_boxes(input, start)
                        : marks              ? start + skip_to_mark(input, marks, start, INT64_MAX)
                                             : input->status.st_size;
    return decode_range(decoder, start, end);
}

static int feed_all(FfmpegDecoder *decoder)
{
    Input *input = decoder->reader->input;
    Ffmpeg *ffmpeg = &decoder->ffmpeg;
    /* In a pipe, ffmpeg takes the trailing tag of WavPack and similar formats for damage. */
    const unsigned marks = mark_ahead(input) ? marks_that_end(input) : MARK_APE_TAG;
    const int64_t start = input->position;
    for (size_t size; ffmpeg->ends[FFMPEG_IN] >= 0 &&
                      (size = bytes_before_mark(input, marks, start, 1, PIECE)) > 0;) {
        if (ffmpeg_feed(ffmpeg, (Bytes){input_peek(input, 0).bytes, size}) < 0)
            return -1;
        input_skip(input, (int64_t)size);
        if (ffmpeg_await(ffmpeg, input) < 0)
            return -1;
    }
    return ffmpeg_decoder_finish(decoder);
}

int read_with_ffmpeg(AudioReader *reader)
{
    const KnownFormat *format = identify(reader->input);
    FfmpegDecoder decoder = {.reader = reader, .kind = format->kind, .name = format->name};
    /* MP4 may keep its index at the end. */
    if (S_ISREG(reader->input->status.st_mode) || format->kind == mp4)
        return decode_file(&decoder);
    const int result = ffmpeg_decoder_start(&decoder) < 0 ? -1 : feed_all(&decoder);
    ffmpeg_close(&decoder.ffmpeg);
    return result;
}
