#include "src/speech/tts/voice.h"

#include "models/weights/checkpoint.h"
#include "src/speech/text/sentences.h"
#include "src/store/opening.h"

typedef enum { VOICE_COMMAND, VOICE_SERVER, VOICE_BUILTIN, VOICE_MOSS, VOICE_ESPEAK } VoiceKind;

static bool has_moss(const Settings *settings)
{
    Path folder;
    return find_installed(&folder, settings, catalogue_find(MOSS_TTS)) &&
           find_model(&folder, settings, saved_voice_codec(settings), &(Error){0}) == 0;
}

static VoiceKind choose_kind(const Settings *settings)
{
    const VoiceSettings *voice = &settings->voice;
    if (*voice->command)
        return VOICE_COMMAND;
    if (*voice->url)
        return VOICE_SERVER;
    if (*voice->model)
        return is_builtin(voice->model) || folder_has(voice->model, VOICE_FILE) ? VOICE_BUILTIN
                                                                                : VOICE_MOSS;
    if (*voice->name)
        return strcasecmp(voice->name, BUILTIN_TALKER) == 0 &&
                       !saved_voice_exists(settings, voice->name)
                   ? VOICE_BUILTIN
                   : VOICE_MOSS;
    if (has_moss(settings))
        return VOICE_MOSS;
    return language_is(voice->language, "en") ? VOICE_BUILTIN : VOICE_ESPEAK;
}

bool voice_is_builtin(const Settings *settings)
{
    return choose_kind(settings) == VOICE_BUILTIN;
}

static Voice *open_espeak(const Settings *settings, Error *error)
{
    Voice *voice = command_voice_open(settings, ESPEAK_COMMAND, &(Error){0});
    if (voice) {
        log_note("speaking with espeak-ng, since the built-in voice knows only English");
    } else {
        error_blame(error, FAULT_ABSENT);
        error_describe(error,
                       "there is no voice for the language %.32s; install espeak-ng, set "
                       "voice.command, or run: %s " MOSS_TTS,
                       settings->voice.language, fetch_command());
    }
    return voice;
}

Voice *voice_open(const Settings *settings, Error *error)
{
    const char *model = settings->voice.model;
    const VoiceKind kind = choose_kind(settings);
    if (kind == VOICE_COMMAND)
        return command_voice_open(settings, settings->voice.command, error);
    if (kind == VOICE_SERVER)
        return remote_voice_open(settings, error);
    if (kind == VOICE_BUILTIN)
        return builtin_voice_open(settings, *model ? model : NEWEST_MODEL, error);
    if (kind == VOICE_ESPEAK)
        return open_espeak(settings, error);
    Voice *voice = moss_voice_open(settings, error);
    if (voice && !*model)
        log_note("speaking with " MOSS_TTS);
    return voice;
}

bool voice_is_named(const Voice *voice, const char *name)
{
    return voice->talker && strcasecmp(voice->talker, name) == 0;
}

void voice_close(Voice *voice)
{
    if (voice)
        voice->destroy(voice);
}
