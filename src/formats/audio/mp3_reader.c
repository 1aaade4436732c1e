/* MPEG audio. libsndfile stops at a guessed length when a file has no length tag. */
#include <mpg123.h>

#include "src/formats/audio/reader.h"
#include "src/formats/joins.h"
#include "src/formats/tags/metadata.h"

typedef struct {
    AudioReader *reader;
    mpg123_handle *handle;
    int64_t next_offset; /* where the next frame should start */
    int64_t bytes, frames, delivered;
    /* The length in the first frame; libmpg123 later replaces it with what it found. */
    int64_t stated;
    bool damaged;
} Mp3;

/* The size of the MPEG layer II or III frame whose header is at `bytes`, or 0. */
static size_t mpeg_frame_size(const uint8_t *bytes)
{
    static const short kilobits[3][16] = {
        {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
        {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320},
        {0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384},
    };
    static const int rates[4] = {44100, 48000, 32000}, divisors[4] = {4, 0, 2, 1};
    const int divisor = divisors[bytes[1] >> 3 & 3], layer = 4 - (bytes[1] >> 1 & 3),
              rate = rates[bytes[2] >> 2 & 3];
    if (bytes[0] != 0xFF || bytes[1] < 0xE0 || !divisor || !rate || (layer != 2 && layer != 3))
        return 0;
    const int speed = kilobits[divisor > 1 ? 0 : 4 - layer][bytes[2] >> 4];
    return speed ? (layer == 3 && divisor > 1 ? 72000 : 144000) * speed / (rate / divisor) +
                       (bytes[2] >> 1 & 1)
                 : 0;
}

/* Raw samples can look like one frame header, but rarely like several in a row. */
bool mp3_frames_at(Input *input, size_t offset, int wanted)
{
    for (int found = 0; found < wanted; found++) {
        const Bytes held = input_peek(input, offset + 4);
        if (held.size < offset + 4)
            return found >= 2 && held.size == offset;
        const size_t size = mpeg_frame_size(held.bytes + offset);
        if (size == 0)
            return false;
        offset += size;
    }
    return true;
}

static ssize_t read_bytes(void *context, void *bytes, size_t size)
{
    return (ssize_t)input_read(context, bytes,
                               bytes_before_mark(context, MARK_FILE | MARK_APE_TAG, -1, 1, size));
}

static int open_decoder(Mp3 *mp3)
{
    mpg123_handle *handle = mp3->handle;
    const long flags =
        MPG123_QUIET | MPG123_GAPLESS | MPG123_FORCE_FLOAT | MPG123_SEEKBUFFER | MPG123_NO_PEEK_END;
    if (mpg123_param(handle, MPG123_FLAGS, flags, 0) ||
        mpg123_param(handle, MPG123_RESYNC_LIMIT, -1, 0) ||
        mpg123_replace_reader_handle(handle, read_bytes, NULL, NULL) ||
        mpg123_open_handle(handle, mp3->reader->input))
        return INPUT_FAIL(mp3->reader->input, "cannot start the MP3 decoder: %s",
                          mpg123_strerror(handle));
    return 0;
}

static int change_format(Mp3 *mp3)
{
    long rate = 0;
    int channels = 0, encoding;
    mpg123_getformat(mp3->handle, &rate, &channels, &encoding);
    return reader_begin(mp3->reader, "mp3", rate, channels);
}

/* Frames carry no time, so a gap is measured in bytes, by the mean size of a frame. */
static int fill_any_gap(Mp3 *mp3)
{
    struct mpg123_frameinfo info = {0};
    mpg123_info(mp3->handle, &info);
    const int64_t offset = mpg123_framepos(mp3->handle), skipped = offset - mp3->next_offset;
    const bool after_tag = mpg123_meta_check(mp3->handle) & MPG123_NEW_ID3;
    mpg123_meta_free(mp3->handle);
    const int64_t missing =
        mp3->bytes && !after_tag ? (skipped * mp3->frames + mp3->bytes / 2) / mp3->bytes : 0;
    mp3->next_offset = offset + info.framesize;
    mp3->bytes += info.framesize;
    mp3->frames++;
    if (missing <= 0)
        return 0;
    mp3->damaged = true;
    mp3->delivered += missing * mpg123_spf(mp3->handle);
    return reader_fill_gap(mp3->reader, missing * mpg123_spf(mp3->handle));
}

/* Trims the encoder's end padding, which libmpg123 no longer does after a gap. */
static size_t without_padding(const Mp3 *mp3, size_t frames)
{
    const int64_t length = mpg123_length(mp3->handle), room = length - mp3->delivered;
    if (!mp3->damaged || length <= 0 || room >= (int64_t)frames ||
        room < -2 * (int64_t)mpg123_spf(mp3->handle))
        return frames;
    return room > 0 ? (size_t)room : 0;
}

static int decode_all(Mp3 *mp3)
{
    AudioReader *reader = mp3->reader;
    const int64_t start = reader->input->position;
    int status;
    while ((status = mpg123_framebyframe_next(mp3->handle)) == MPG123_OK ||
           status == MPG123_NEW_FORMAT) {
        if ((status == MPG123_NEW_FORMAT || !reader->kind) && change_format(mp3) < 0)
            return -1;
        if (mp3->frames == 0)
            mp3->stated = mpg123_length(mp3->handle);
        unsigned char *audio = NULL;
        size_t size = 0;
        off_t index;
        if (fill_any_gap(mp3) < 0)
            return -1;
        mpg123_framebyframe_decode(mp3->handle, &index, &audio, &size);
        const size_t frames = size / sizeof(float) / reader->format.channels;
        if (reader_deliver(reader, (const float *)audio, without_padding(mp3, frames)) < 0)
            return -1;
        mp3->delivered += (int64_t)frames;
    }
    if (!reader->kind)
        return INPUT_FAIL(reader->input,
                          "unknown format: it starts like MP3, but holds no MP3 audio");
    if (status != MPG123_DONE || mp3->delivered + mpg123_spf(mp3->handle) < mp3->stated)
        reader_warn_cut(reader);
    else if (!(mpg123_meta_check(mp3->handle) & MPG123_NEW_ID3))
        reader_warn_ignored(reader, reader->input->position - start - mp3->next_offset);
    return 0;
}

int read_mp3(AudioReader *reader)
{
    Mp3 mp3 = {.reader = reader, .handle = mpg123_new(NULL, NULL)};
    if (!mp3.handle)
        return FAIL_NO_MEMORY(reader->input->error);
    if (reader->seconds == 0)
        id3_take_version_1(reader->input);
    const int result = open_decoder(&mp3) < 0 ? -1 : decode_all(&mp3);
    mpg123_delete(mp3.handle);
    return result;
}
