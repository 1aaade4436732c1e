/* Whose voice moss-tts speaks in: a clip's codes, which can be saved in the store by name. */
#ifndef SPEECH_TTS_SAVED_VOICES_H
#define SPEECH_TTS_SAVED_VOICES_H

#include "models/moss/tts.h"
#include "src/settings/settings.h"

typedef struct {
    uint16_t codes[MAX_REFERENCE_FRAMES * MOSS_CODEBOOKS];
    int frames, codebooks;
} SavedVoice;

/* The codec that moss-tts speaks through: codec.model if it is of that family, else moss-nano. */
const char *saved_voice_codec(const Settings *settings);

/* `name` is a saved voice, or else a file of audio or of codes. */
int saved_voice_load(SavedVoice *voice, const Settings *settings, const char *name, Error *error);
bool saved_voice_exists(const Settings *settings, const char *name);
int saved_voice_save(const Settings *settings, const char *name, const char *clip, Error *error);

typedef void (*SavedVoiceVisitor)(void *context, const char *name, const char *path);

/* Calls `visit` for each saved voice, in order. */
void saved_voices_list(const Settings *settings, SavedVoiceVisitor visit, void *context);

#endif
