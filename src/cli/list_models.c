/* speechd --list-models: a name, what the model is, and where it is, with tabs between. */
#include "src/cli/commands.h"
#include "src/speech/tts/voice.h"
#include "src/store/opening.h"

static int print_codec(const Settings *settings, const char *name, const char *origin, Error *error)
{
    SpeechcodecModel *model;
    if (open_codec(&model, settings, name, error) < 0)
        return -1;
    printf("%s\tcodec, %d Hz %s, %d to %d codebooks\t%s\n", speechcodec_model_name(model),
           speechcodec_model_get(model, SPEECHCODEC_RATE),
           speechcodec_model_get(model, SPEECHCODEC_CHANNELS) == 1 ? "mono" : "stereo",
           speechcodec_model_get(model, SPEECHCODEC_FEWEST_CODEBOOKS),
           speechcodec_model_get(model, SPEECHCODEC_MOST_CODEBOOKS), origin);
    speechcodec_model_close(model);
    return 0;
}

static void print_voice(void *context, const char *name, const char *path)
{
    (void)context;
    printf("%s\tsaved voice, for " MOSS_TTS "\t%s\n", name, path);
}

int list_models(const Settings *settings, Error *error)
{
    for (int i = 0; i < BUILTINS; i++)
        if (print_codec(settings, builtins[i].name, "built in", error) < 0)
            return -1;
    puts(BUILTIN_TALKER "\tvoice, US English\tbuilt in");
    for (const PublishedModel *model = catalogue; model->name; model++) {
        Path folder;
        const bool installed = find_installed(&folder, settings, model);
        printf("%s\t%s\t%s\n", model->name, model->summary,
               installed ? folder.text : "not installed");
    }
    saved_voices_list(settings, print_voice, NULL);
    const char *chosen = settings->codec.model;
    return is_builtin(chosen) || catalogue_find(chosen)
               ? 0
               : print_codec(settings, chosen, chosen, error);
}
