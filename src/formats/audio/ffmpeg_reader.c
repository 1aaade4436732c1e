/* The formats that are left to ffmpeg. It gets one file at a time, since it stops at a join. */
#include <string.h>
#include <unistd.h>

#include "src/base/words.h"
#include "src/formats/audio/ffmpeg_decoder.h"
#include "src/formats/joins.h"

enum { TS_PACKET = 188, M2TS_PACKET = 192, TS_SYNC = 0x47, BOX_HEADER = 8, PIECE = 1 << 16 };

typedef struct {
    size_t offset;
    const char *magic;
    size_t size;
    const char *kind, *name;
} Foreign;

#define MAGIC(text) text, sizeof(text) - 1

static const char mp4[] = "mp4";

/* Recognised by their magic, or MP3 frames inside them would be taken for a damaged MP3 file. */
static const Foreign foreigners[] = {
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
static const Foreign transport_stream = {.kind = "mpegts", .name = "MPEG-TS"},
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

static const Foreign *identify(Input *input)
{
    const Bytes held = input_peek(input, MARK_SIZE);
    for (const Foreign *each = foreigners; each < foreigners + COUNT_OF(foreigners); each++)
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
 * Which marks end this file. Matroska may have files attached. Formats without magic resynchronise
 * after a join, or report an error.
 */
static unsigned marks_that_end(Input *input)
{
    const unsigned own = mark_ahead(input);
    return own == MARK_OTHER_FILE ? MARK_FILE : own & MARK_MATROSKA;
}

/* An MP4 file is a sequence of boxes. It ends where they do, or where a new file's begin. */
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
    const int result =
        ffmpeg_decoder_start_range(decoder, start, end) < 0 ? -1 : ffmpeg_decoder_finish(decoder);
    ffmpeg_close(&decoder->ffmpeg);
    input_seek(decoder->reader->input, end);
    return result;
}

int read_range_with_ffmpeg(AudioReader *reader, int64_t start, int64_t end)
{
    FfmpegDecoder decoder = {
        .reader = reader, .kind = "other", .name = "this kind of AIFF, AU, CAF or Wave64"};
    return decode_range(&decoder, start, end);
}

static int decode_file(FfmpegDecoder *decoder)
{
    Input *input = decoder->reader->input;
    const unsigned marks = marks_that_end(input);
    const int64_t start = input_make_seekable(input);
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
    const Foreign *foreign = identify(reader->input);
    FfmpegDecoder decoder = {.reader = reader, .kind = foreign->kind, .name = foreign->name};
    /* MP4 may keep its index at the end. */
    if (S_ISREG(reader->input->status.st_mode) || foreign->kind == mp4)
        return decode_file(&decoder);
    const int result = ffmpeg_decoder_start(&decoder) < 0 ? -1 : feed_all(&decoder);
    ffmpeg_close(&decoder.ffmpeg);
    return result;
}
