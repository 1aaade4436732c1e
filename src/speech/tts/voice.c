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
    Voice *voice = espeak_voice_open(settings, settings->voice.language, USUAL_PACE, &(Error){0});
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

static Voice *open_kind(const Settings *settings, Error *error)
{
    const char *model = settings->voice.model;
    const VoiceKind kind = choose_kind(settings);
    if (kind == VOICE_COMMAND)
        return command_voice_open(settings, settings->voice.command, settings->voice.language,
                                  error);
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

Voice *voice_open(const Settings *settings, Error *error)
{
    const char *path = settings->voice.dictionary;
    Dictionary *dictionary = *path ? dictionary_load(path, error) : NULL;
    Voice *voice = dictionary || !*path ? open_kind(settings, error) : NULL;
    if (!voice) {
        dictionary_destroy(dictionary);
        return NULL;
    }
    voice->dictionary = dictionary;
    if (dictionary && !voice->talker && dictionary_count_phonemes(dictionary) > 0)
        log_warning("voice.dictionary: only the built-in voice takes phonemes, so %s gets those "
                    "words as they are written",
                    voice->name);
    if (voice->talker && !language_is(settings->voice.language, "en"))
        log_warning("the built-in voice reads all text as English, though voice.language is %.32s",
                    settings->voice.language);
    return voice;
}

bool voice_speaks(const Voice *voice, const char *language)
{
    LanguageTag own = language_tag(voice->talker ? "en" : voice->settings->voice.language);
    own.text[strcspn(own.text, "-+")] = '\0';
    return language_is(language, own.text);
}

bool voice_is_named(const Voice *voice, const char *name)
{
    return voice->talker && strcasecmp(voice->talker, name) == 0;
}

void voice_close(Voice *voice)
{
    if (!voice)
        return;
    dictionary_destroy(voice->dictionary);
    voice->destroy(voice);
}
