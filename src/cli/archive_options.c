#include "src/cli/archive_options.h"

#include <stdlib.h>

#include "src/base/words.h"
#include "src/formats/music/keeper.h"
#include "src/formats/tags/chapters.h"

enum { LEAST_BITRATE = 6000, MOST_BITRATE = 512000 };

static int take_time(double *seconds, double least, const char *name, const char *value,
                     Error *error)
{
    return parse_time(value, seconds) && *seconds >= least
               ? 0
               : FAIL(error, "%s must be a time%s, as in 90.5, 1:30 or 1:02:03, not %s", name,
                      least > 0 ? " above 0" : "", value);
}

static int take_count(int *count, int least, int most, const char *name, const char *value,
                      Error *error)
{
    long long number;
    if (!parse_integer(value, least, most, &number))
        return FAIL(error, "%s must be a whole number from %d to %d, not %s", name, least, most,
                    value);
    *count = (int)number;
    return 0;
}

/* 24k and 24000 are the same, and so is 24, since no rate is that low. */
static int take_bitrate(int *bitrate, const char *value, Error *error)
{
    char *unit;
    const double number = strtod(value, &unit),
                 bits = *unit || number < 1000 ? 1000 * number : number;
    if ((*unit && strcasecmp(unit, "k") != 0) || !(bits >= LEAST_BITRATE && bits <= MOST_BITRATE))
        return FAIL(error, "--output-bitrate must be %dk to %dk, as in 24k or 24000, not %s",
                    LEAST_BITRATE / 1000, MOST_BITRATE / 1000, value);
    *bitrate = (int)bits;
    return 0;
}

static int take_tag(Tags *tags, const char *pair, Error *error)
{
    const char *last = tags->text + tags->size;
    double seconds;
    if (!tags_add_pair(tags, text_of(pair)))
        return tags->overflowed ? FAIL(error, "tags may hold %d bytes in all", MAX_TAG_BYTES)
               : tags->had_picture
                   ? FAIL(error, "tags hold text, not pictures")
                   : FAIL(error, "--tag takes KEY=VALUE, with a key in ASCII, not %.64s", pair);
    const char *value = tag_value(last);
    if (is_chapter_tag(last) && value[-2] <= '9' && *value && !parse_time(value, &seconds))
        return FAIL(error, "a chapter needs a time, as in CHAPTER001=1:30, not %.64s", pair);
    return 0;
}

int take_archive_option(Options *options, const char *name, const char *value, Error *error)
{
    Job *job = &options->job;
    if (strcmp(name, "--start") == 0)
        return take_time(&job->input.span.start, 0, name, value, error);
    if (strcmp(name, "--duration") == 0)
        return take_time(&job->input.span.duration, 0.001, name, value, error);
    if (strcmp(name, "--output-rate") == 0)
        return take_count(&job->output_audio.rate, MIN_RATE, MAX_RATE, name, value, error);
    if (strcmp(name, "--output-channels") == 0)
        return take_count(&job->output_audio.channels, 1, MAX_CHANNELS, name, value, error);
    if (strcmp(name, "--output-bitrate") == 0)
        return take_bitrate(&job->output_bitrate, value, error);
    if (strcmp(name, "--tag") == 0) {
        job->tags = &options->tags;
        return take_tag(&options->tags, value, error);
    }
    job->input.keep_music = true;
    return 0;
}

static int check_bitrate(Job *job, Error *error)
{
    const int format = job->output_format;
    if (!job->output_bitrate || (format >= AUDIO_VORBIS && format <= AUDIO_AAC))
        return 0;
    if (!job->input.keep_music)
        return FAIL(error, "--output-bitrate needs ogg, opus, mp3, m4a or aac as the output, or "
                           "--keep-music; --codebooks sets the rate of speech in a stream");
    job->input.music_bitrate = job->output_bitrate;
    return job->output_bitrate > MOST_MUSIC_BITRATE
               ? FAIL(error, "--keep-music stores at most %dk", MOST_MUSIC_BITRATE / 1000)
               : 0;
}

int check_archive_options(Options *options, Error *error)
{
    Job *job = &options->job;
    const int format = job->output_format;
    if ((job->output_audio.rate || job->output_audio.channels) && format > AUDIO_RAW)
        return FAIL(error, "--output-rate and --output-channels need audio as the output, not %s",
                    format_names[format]);
    if (job->tags && !job_holds_tags(job))
        return FAIL(error, "--tag needs an output that holds tags: spch of version 2, wav, flac, "
                           "ogg, opus, mp3 or m4a");
    if (job->input.keep_music &&
        (!job_holds_music(job) || format >= FORMAT_ACTIVITY || options->ask))
        return FAIL(error, "--keep-music needs spch of version 2, or audio, as the output");
    return check_bitrate(job, error);
}
