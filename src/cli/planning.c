/* Checks that a command line's options fit together, and completes the job from them. */
#include <stdbool.h>
#include <string.h>

#include "src/base/words.h"
#include "src/cli/options.h"

/* Formats that speechd cannot write, each with the most similar one that it can. */
static const struct {
    const char *extension, *nearest;
} substitutes[] = {
    {"mp4", "m4a"},   {"mov", "m4a"},  {"3gp", "m4a"},  {"wma", "mp3"},
    {"webm", "opus"}, {"mkv", "opus"}, {"mka", "opus"}, {"amr", "opus"},
    {"aif", "wav"},   {"aiff", "wav"}, {"au", "wav"},   {"caf", "wav"},
    {"pcm", "raw"},   {"jpg", "png"},  {"npz", "npy"},  {"speech", "spch"},
};

/* Letters in the wrong order count as one typo. */
static int count_typos(const char *typed, const char *known)
{
    const size_t size = strlen(typed);
    const bool shuffled =
        size == strlen(known) && strspn(typed, known) == size && strspn(known, typed) == size;
    return shuffled ? 1 : word_distance(typed, known);
}

static const char *nearest_format(const char *extension)
{
    for (size_t i = 0; i < COUNT_OF(substitutes); i++)
        if (strcasecmp(extension, substitutes[i].extension) == 0)
            return substitutes[i].nearest;
    const char *nearest = format_names[0];
    for (const char *const *name = format_names; *name; name++)
        if (count_typos(extension, *name) < count_typos(extension, nearest))
            nearest = *name;
    return nearest;
}

/* A name without an extension gets WAV. */
static int format_by_extension(const char *path, Error *error)
{
    const char *name = basename(path), *dot = strrchr(name, '.');
    const int format = !dot || !dot[1] || strcasecmp(dot, ".wave") == 0 ? AUDIO_WAV
                       : strcasecmp(dot, ".oga") == 0                   ? AUDIO_VORBIS
                       : strcasecmp(dot, ".m4b") == 0                   ? AUDIO_M4A
                                                      : word_find(format_names, dot + 1);
    if (format < 0 && dot > name)
        return FAIL(
            error,
            "%s: speechd writes no format called %s; the nearest is %s, and --format chooses one",
            path, dot + 1, nearest_format(dot + 1));
    return format < 0 ? AUDIO_WAV : format;
}

/* --model sets whichever of the command's model settings matches the model's kind. */
static const char *key_for_model(const Options *options, ModelKind kind)
{
    const Command command = options->command;
    const bool assists =
        options->ask || command == COMMAND_DAEMON || command == COMMAND_CHECK_CONFIG;
    const bool speaks = command == COMMAND_SAY || command == COMMAND_SAVE_VOICE;
    const bool transcribes =
        command == COMMAND_FILE && options->job.output_format >= FORMAT_TRANSCRIPT;
    if (command == COMMAND_CHAT || (assists && kind == MODEL_LANGUAGE))
        return "assistant.model";
    if ((speaks && kind != MODEL_CODEC) || (assists && kind == MODEL_VOICE))
        return "voice.model";
    return (assists || transcribes) && kind == MODEL_RECOGNIZER ? "recognizer.model"
                                                                : "codec.model";
}

static void route_options(Options *options)
{
    for (int i = 0; i < options->origin.override_count; i++) {
        Override *override = &options->origin.overrides[i];
        if (strcmp(override->option, "--language") == 0 && options->command == COMMAND_SAY)
            snprintf(override->key, sizeof override->key, "voice.language");
        if (strcmp(override->option, "--model") == 0)
            snprintf(override->key, sizeof override->key, "%s",
                     key_for_model(options, kind_of_model(expand_home(override->value).text)));
    }
}

static int check_tree(Options *options, Error *error)
{
    Job *job = &options->job;
    job->is_tree = options->command == COMMAND_FILE && !options->ask &&
                   strcmp(job->input_path, "-") != 0 && is_folder(job->input_path);
    job->threads_chosen = is_overridden(&options->origin, "codec.threads");
    if (job->is_tree && (!options->format_given || strcmp(job->output_path, "-") == 0))
        return FAIL(error, "%s is a folder, so give a folder for the results and --format",
                    job->input_path);
    return job->shard.count && !job->is_tree
               ? FAIL(error, "--shard divides a folder, and %s is none", job->input_path)
               : 0;
}

static int check_bitrate(Job *job, Error *error)
{
    const int format = job->output_format;
    if (!job->output_bitrate || (format >= AUDIO_VORBIS && format <= AUDIO_AAC))
        return 0;
    if (!job->input.keep_music || (!job->music_chosen && format != FORMAT_SPCH))
        return FAIL(error, "--output-bitrate needs ogg, opus, mp3, m4a or aac as the output, or "
                           "music to be kept; --codebooks sets the rate of speech in a stream");
    job->input.music_bitrate = job->output_bitrate;
    return job->output_bitrate > SPEECHCODEC_MAX_OPUS_BITRATE
               ? FAIL(error, "--keep-music stores at most %dk", SPEECHCODEC_MAX_OPUS_BITRATE / 1000)
               : 0;
}

static int check_archive_options(Options *options, Error *error)
{
    Job *job = &options->job;
    const int format = job->output_format;
    if ((job->output_audio.rate || job->output_audio.channels) && format > AUDIO_RAW)
        return FAIL(error, "--output-rate and --output-channels need audio as the output, not %s",
                    format_names[format]);
    if (job->tags && !job_holds_tags(job))
        return FAIL(error, "--tag needs an output that holds tags: spch, wav, flac, ogg, "
                           "opus, mp3 or m4a");
    if (job->input.keep_music &&
        (!job_holds_extras(job) || format >= FORMAT_ACTIVITY || options->ask))
        return FAIL(error, "--keep-music needs spch or audio as the output");
    if (!job->music_chosen)
        job->input.keep_music =
            job_keeps_music_unasked(job) && !options->ask && options->command == COMMAND_FILE;
    return check_bitrate(job, error);
}

int plan_job(Options *options, Error *error)
{
    Job *job = &options->job;
    if (check_tree(options, error) < 0)
        return -1;
    const bool exports = options->command == COMMAND_FILE || options->command == COMMAND_SAY;
    if (exports && !options->format_given &&
        (job->output_format = format_by_extension(job->output_path, error)) < 0)
        return -1;
    route_options(options);
    job->model_chosen = is_overridden(&options->origin, "codec.model");
    job->codebooks_chosen = is_overridden(&options->origin, "codec.codebooks");
    if (job->denoise_chosen && job->output_format >= FORMAT_ACTIVITY)
        return FAIL(error, "--denoise acts when coding, and %s is made without coding",
                    format_names[job->output_format]);
    if ((options->command == COMMAND_SAY || options->ask) && job->output_format >= FORMAT_SPCH &&
        !is_coded_format(job->output_format))
        return FAIL(error, "speaking writes audio or codes, not %s; pipe it into speechd --file",
                    format_names[job->output_format]);
    if (job->loss > 0 && job->output_format >= FORMAT_SPCH && job->output_format != FORMAT_PNG)
        return FAIL(error, "--loss acts when decoding, so it needs audio or png as the output");
    if (options->transcript_option && job->output_format < FORMAT_TRANSCRIPT)
        return FAIL(error, "%s needs a transcript as the output: txt, srt, vtt or json",
                    options->transcript_option);
    if (job->input.mono && job->recognition.options.channels == CHANNELS_SPLIT)
        return FAIL(error, "--mono and --split-channels cannot be combined");
    if (job->output_format == AUDIO_FLAC && job->sample_format == PCM_F32)
        return FAIL(error, "flac cannot hold f32 samples; use s24");
    if (options->command == COMMAND_PLAY && options->format_given)
        return FAIL(error, "--play writes nothing, so it takes no --format");
    job->plays_uncoded = options->command == COMMAND_PLAY && !job->model_chosen &&
                         !job->codebooks_chosen && !job->denoise_chosen && !job->input.keep_music &&
                         job->loss == 0;
    return check_archive_options(options, error);
}
