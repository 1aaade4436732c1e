/* Formats that libsndfile reads well. It is shown only one of any joined files at a time. */
#include <sndfile.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "src/formats/audio/reader.h"
#include "src/formats/joins.h"

typedef struct {
    int descriptor;
    sf_count_t start, size, position;
} FilePart;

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
    const sf_count_t left = part->size - part->position;
    const ssize_t got = left > 0 ? pread(part->descriptor, bytes, count < left ? count : left,
                                         part->start + part->position)
                                 : 0;
    part->position += got > 0 ? got : 0;
    return got > 0 ? got : 0;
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

int read_with_sndfile(AudioReader *reader)
{
    Input *input = reader->input;
    const int64_t start = input_make_seekable(input);
    if (start < 0)
        return -1;
    input_seek(input, start);
    FilePart part = {input->descriptor, start, skip_to_mark(input, MARK_FILE, start, INT64_MAX), 0};
    SF_VIRTUAL_IO io = {part_size, part_seek, part_read, NULL, part_tell};
    SF_INFO info = {0};
    SNDFILE *sound = sf_open_virtual(&io, SFM_READ, &info, &part);
    if (!sound)
        return read_range_with_ffmpeg(reader, start, start + part.size);
    const int result = deliver_all(reader, sound, &info);
    /* AU states no size for the whole file, so libsndfile cannot notice what follows. */
    const int container = info.format & SF_FORMAT_TYPEMASK;
    if (container == SF_FORMAT_AU && part.position < part.size)
        input_seek(input, start + part.position);
    sf_close(sound);
    return result;
}
