#include <sndfile.h>
#include <string.h>

#include "src/formats/audio/reader.h"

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
    if (total < info->frames || was_shortened(sound))
        input_warn(reader->input, "truncated, or its header states a wrong size; kept %.2f s",
                   reader->seconds);
    return 0;
}

int read_with_sndfile(AudioReader *reader)
{
    if (input_make_seekable(reader->input) < 0)
        return -1;
    SF_INFO info = {0};
    SNDFILE *sound = sf_open_fd(reader->input->descriptor, SFM_READ, &info, SF_FALSE);
    if (!sound)
        return INPUT_FAIL(reader->input, "unknown format, or a damaged header: %s",
                          sf_strerror(NULL));
    const int result = deliver_all(reader, sound, &info);
    sf_close(sound);
    return result;
}
