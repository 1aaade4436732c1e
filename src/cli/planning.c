#include "src/cli/planning.h"

#include <string.h>

#include "src/cli/archive_options.h"
#include "src/cli/extension.h"
#include "src/store/store.h"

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

static int complete_job(Options *options, Error *error)
{
    Job *job = &options->job;
    if (!options->format_given)
        job->output_format = format_by_extension(
            job->output_path, options->command == COMMAND_FILE || options->command == COMMAND_SAY);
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
    if (job->stream_version && job->output_format != FORMAT_SPCH)
        return FAIL(error, "--stream-version needs spch as the output");
    if (job->output_format == AUDIO_FLAC && job->sample_format == PCM_F32)
        return FAIL(error, "flac cannot hold f32 samples; use s24");
    if (options->command == COMMAND_PLAY && options->format_given)
        return FAIL(error, "--play writes nothing, so it takes no --format");
    job->plays_uncoded = options->command == COMMAND_PLAY && !job->model_chosen &&
                         !job->codebooks_chosen && !job->denoise_chosen && !job->input.keep_music &&
                         job->loss == 0;
    return check_archive_options(options, error);
}

int plan_job(Options *options, Error *error)
{
    return check_tree(options, error) < 0 ? -1 : complete_job(options, error);
}
