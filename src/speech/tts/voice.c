#include "src/speech/tts/voice.h"

#include "src/store/store.h"

static bool has_moss(const Settings *settings)
{
    Path folder;
    return find_installed(&folder, settings, catalogue_find(MOSS_TTS)) &&
           find_model(&folder, settings, saved_voice_codec(settings), &(Error){0}) == 0;
}

Voice *voice_open(const Settings *settings, Error *error)
{
    if (*settings->voice.command)
        return command_voice_open(settings, settings->voice.command, error);
    if (*settings->voice.model)
        return moss_voice_open(settings, error);
    const bool moss = *settings->voice.name || has_moss(settings);
    Voice *voice = moss ? moss_voice_open(settings, error)
                        : command_voice_open(settings, "espeak-ng --stdout", &(Error){0});
    if (voice) {
        log_note("speaking with %s",
                 moss ? MOSS_TTS : "espeak-ng, since " MOSS_TTS " is not installed");
    } else {
        error_blame(error, FAULT_ABSENT);
        error_describe(error,
                       "there is no voice; install espeak-ng, set voice.command, or run: "
                       "%s " MOSS_TTS,
                       fetch_command());
    }
    return voice;
}

void voice_close(Voice *voice)
{
    if (voice)
        voice->destroy(voice);
}
