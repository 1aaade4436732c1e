/* What --file and --info were asked to do. */
#ifndef CONVERT_JOB_H
#define CONVERT_JOB_H

#include "src/formats/audio/writer.h"
#include "src/formats/detect.h"
#include "src/speech/stt/transcriber.h"
#include "src/store/opening.h"

/* The audio formats come first, as in AudioContainer. */
typedef enum {
    FORMAT_SPCH = AUDIO_RAW + 1,
    FORMAT_NPY,
    FORMAT_PACKETS,
    FORMAT_KISS,
    FORMAT_PNG,
    FORMAT_ACTIVITY,
    FORMAT_TRANSCRIPT /* plus a TranscriptForm */
} OutputFormat;

static inline bool is_coded_format(int format)
{
    return format >= FORMAT_SPCH && format <= FORMAT_KISS;
}

/* Its codes do not say which model they are of. */
static inline bool is_bare_format(int format)
{
    return format == FORMAT_NPY || format == FORMAT_PACKETS;
}

#define CODEC_FORMAT_NAMES                                                                         \
    "wav", "flac", "ogg", "opus", "mp3", "m4a", "aac", "raw", "spch", "npy", "packets", "kiss",    \
        "png", "activity"

/* Indexed by format, and ended by NULL. They are also the files' extensions. */
extern const char *const format_names[];

/* A count of 0 means the whole tree. */
typedef struct {
    unsigned index, count;
} Shard;

typedef struct {
    const char *input_path, *output_path;
    const Settings *settings;
    /* Whether these came from the command line, in which case they also apply to coded input. */
    bool model_chosen, codebooks_chosen, denoise_chosen, music_chosen;
    InputOptions input;
    int output_format; /* an AudioContainer or an OutputFormat */
    PcmEncoding sample_format;
    AudioFormat output_audio; /* what is 0 stays as the source's */
    int output_bitrate;       /* 0 for the default */
    const Tags *tags;         /* changes to the source's, or NULL */
    bool strips_tags;         /* none of the source's is copied */
    bool *warned;             /* is set if the input gave a warning; may be NULL */
    AudioWriter *player;      /* takes the audio instead of the output, unless it is NULL */
    bool plays_uncoded;       /* audio reaches the player as it is */
    double loss;              /* the chance that a frame is lost */
    uint64_t seed;
    bool is_tree, threads_chosen, is_one_of_many;
    Shard shard;
    /*
     * A server passes in the models that it keeps loaded. Any that are NULL are opened as needed.
     */
    const SpeechcodecModel *codec; /* codec.model */
    RecognitionModels recognition;
    Stopper stopper;
    int most_seconds; /* of audio; 0 for no limit */
} Job;

/* Recognizers make fewer errors after the reference decoder, and nobody hears what they hear. */
static inline unsigned job_decoder_flags(const Job *job)
{
    const bool heard = job->output_format < FORMAT_ACTIVITY;
    return decoder_flags(job->settings) |
           (!heard && job->settings->codec.sound == SOUND_AUTO ? SPEECHCODEC_REFERENCE : 0);
}

/* Opus, and a second channel. */
static inline bool job_holds_extras(const Job *job)
{
    return job->output_format == FORMAT_SPCH || !is_coded_format(job->output_format);
}

static inline bool job_keeps_music_unasked(const Job *job)
{
    return job->output_format <= FORMAT_SPCH;
}

static inline unsigned job_recorder_flags(const Job *job)
{
    return encoder_flags(job->settings, false) | (job_holds_extras(job) ? 0 : SPEECHCODEC_MIX);
}

static inline bool job_holds_tags(const Job *job)
{
    return job->output_format == FORMAT_SPCH || (job->output_format < AUDIO_AAC && !job->player);
}

/* For a job whose output is audio. */
static inline AudioSpec job_audio_spec(const Job *job)
{
    return (AudioSpec){.container = job->output_format,
                       .encoding = job->sample_format,
                       .format = job->output_audio,
                       .bitrate = job->output_bitrate,
                       .tags = job->tags};
}

/* The name of the model that the job codes with, or if `bare` the one that bare codes are of. */
const char *job_model(const Job *job, bool bare);
/* The source of frames for an input, less its sink. Its model is NULL on failure. */
CodeSource job_source(const Job *job, const Detection *detection, Input *input, Codecs *codecs);
/* The writer for a job whose output is codes. Returns NULL on failure. */
FrameSink *job_coded_sink(const Job *job, Output *output);

int convert_file(const Job *job, Error *error);
/* Both paths are folders. A file that fails is logged, and the others are still converted. */
int convert_tree(const Job *job, Error *error);
/* As convert_file(), on open streams. `input` and `output` must share one Error. */
int convert_stream(const Job *job, Input *input, Output *output);
/* Prints to standard output. */
int describe_file(const Job *job, Error *error);

#endif
