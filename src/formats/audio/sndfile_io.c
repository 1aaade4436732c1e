/* Also reads the formats that libsndfile handles well, one concatenated file at a time. */
#include "src/formats/audio/sndfile_io.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "dsp/bytes.h"
#include "src/formats/audio/reader.h"
#include "src/formats/joins.h"
#include "src/formats/tags/metadata.h"

static sf_count_t part_size(void *context)
{
    return ((FilePart *)context)->size;
}

static sf_count_t part_tell(void *context)
{
    return ((FilePart *)context)->position;
}

static sf_count_t part_seek(sf_count_t offset, int whence, void *context)
{
    FilePart *part = context;
    const sf_count_t base = whence == SEEK_CUR   ? part->position
                            : whence == SEEK_END ? part->size
                                                 : 0;
    return offset < -base || offset > INT64_MAX - base ? -1 : (part->position = base + offset);
}

static sf_count_t part_read(void *bytes, sf_count_t count, void *context)
{
    FilePart *part = context;
    sf_count_t got = count < part->size - part->position ? count : part->size - part->position;
    if (got > 0 && part->bytes)
        memcpy(bytes, part->bytes + part->position, got);
    else if (got > 0)
        got = pread(part->descriptor, bytes, got, part->start + part->position);
    part->position += got > 0 ? got : 0;
    return got > 0 ? got : 0;
}

SNDFILE *part_open(FilePart *part, SF_INFO *info, sf_vio_write put)
{
    SF_VIRTUAL_IO io = {part_size, part_seek, put ? NULL : part_read, put, part_tell};
    return sf_open_virtual(&io, put ? SFM_WRITE : SFM_READ, info, part);
}

static const char *kind_of(const SF_INFO *info)
{
    SF_FORMAT_INFO format = {.format = info->format & SF_FORMAT_TYPEMASK};
    switch (format.format) {
    case SF_FORMAT_AIFF:
        return "aiff";
    case SF_FORMAT_AU:
        return "au";
    default:
        return sf_command(NULL, SFC_GET_FORMAT_INFO, &format, sizeof format) == 0 ? format.name
                                                                                  : "audio";
    }
}

/* libsndfile shortens a size that is too large, and says so only in its log. */
static bool was_shortened(SNDFILE *sound)
{
    char log[4096] = "";
    sf_command(sound, SFC_GET_LOG_INFO, log, sizeof log - 1);
    return strstr(log, "(should be") != NULL;
}

static void take_strings(Tags *tags, SNDFILE *sound)
{
    static const char *const keys[] = {
        [SF_STR_TITLE] = "TITLE",     [SF_STR_COPYRIGHT] = "COPYRIGHT",
        [SF_STR_ARTIST] = "ARTIST",   [SF_STR_COMMENT] = "COMMENT",
        [SF_STR_DATE] = "DATE",       [SF_STR_ALBUM] = "ALBUM",
        [SF_STR_LICENSE] = "LICENSE", [SF_STR_TRACKNUMBER] = "TRACKNUMBER",
        [SF_STR_GENRE] = "GENRE"};
    for (int type = SF_STR_FIRST; tags && type <= SF_STR_GENRE; type++) {
        const char *value = keys[type] ? sf_get_string(sound, type) : NULL;
        if (value)
            add_tag_once(tags, text_of(keys[type]), text_of(value));
    }
}

static int deliver_all(AudioReader *reader, SNDFILE *sound, const SF_INFO *info)
{
    if (reader_begin(reader, kind_of(info), info->samplerate, info->channels) < 0)
        return -1;
    float samples[AUDIO_PIECE * MAX_CHANNELS];
    sf_count_t total = 0;
    for (sf_count_t got; (got = sf_readf_float(sound, samples, AUDIO_PIECE)) > 0; total += got)
        if (reader_deliver(reader, samples, got) < 0)
            return -1;
    if (total < info->frames || was_shortened(sound)) {
        reader->lost_any = true;
        input_warn(reader->input, "truncated, or its header states a wrong size; kept %.2f s",
                   reader->seconds);
    }
    return 0;
}

static uint64_t end_of_caf_chunks(const FilePart *part)
{
    enum { FILE_HEADER = 8, CHUNK_HEADER = 12 };
    int64_t at = FILE_HEADER;
    for (uint8_t chunk[CHUNK_HEADER];
         at + CHUNK_HEADER <= part->size &&
         pread(part->descriptor, chunk, sizeof chunk, part->start + at) == sizeof chunk &&
         is_four_letter_name(chunk);) {
        if (get_be(chunk + 4, 8) > (uint64_t)part->size)
            return UINT64_MAX;
        at += CHUNK_HEADER + (int64_t)get_be(chunk + 4, 8);
    }
    return at;
}

/* libsndfile ignores what follows an AU or CAF file, so leave that for the next reader. */
static void trim_to_stated_size(FilePart *part)
{
    uint8_t header[12] = {0};
    part_read(header, sizeof header, part);
    part->position = 0;
    uint64_t (*get)(const uint8_t *, int) = header[0] == '.' ? get_be : get_le;
    const bool is_au = memcmp(header, ".snd", 4) == 0 || memcmp(header, "dns.", 4) == 0;
    const uint64_t size = is_au && get(header + 8, 4) != UINT32_MAX
                              ? get(header + 4, 4) + get(header + 8, 4)
                          : memcmp(header, "caff", 4) == 0 ? end_of_caf_chunks(part)
                                                           : UINT64_MAX;
    if (size >= sizeof header && size < (uint64_t)part->size)
        part->size = (sf_count_t)size;
}

int read_with_sndfile(AudioReader *reader)
{
    Input *input = reader->input;
    const int64_t start = input_make_seekable(input);
    if (start < 0)
        return -1;
    input_seek(input, start);
    if (input_starts_with(input, "FORM"))
        chunks_peek_tags(input, MARK_SIZE, true, 0);
    FilePart part = {input->descriptor, start,
                     .size = skip_to_mark(input, MARK_FILE, start, INT64_MAX)};
    trim_to_stated_size(&part);
    input_seek(input, start + part.size);
    SF_INFO info = {0};
    SNDFILE *sound = part_open(&part, &info, NULL);
    if (!sound)
        return read_range_with_ffmpeg(reader, start, start + part.size);
    take_strings(input->tags, sound);
    const int result = deliver_all(reader, sound, &info);
    sf_close(sound);
    return result;
}
