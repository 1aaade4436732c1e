/* Which of a model's decoders plays, as flags for the library. */
#ifndef SETTINGS_SOUND_H
#define SETTINGS_SOUND_H

#include "src/settings/settings.h"

/* Never SOUND_AUTO. `version` is that of the .spch stream that the codes are from, or 0. */
Sound sound_for_stream(const Settings *settings, int version);

/* The model flags that load only the decoder for `sound`, or both decoders for SOUND_AUTO. */
unsigned sound_model_flags(Sound sound);
/* Falls back to the reference decoder if the model has no natural one. `rate` is the output's. */
unsigned sound_decoder_flags(const Settings *settings, Sound sound, const SpeechcodecModel *model,
                             int rate);

/* Fails if codec.sound asks for a decoder that the model lacks. */
int sound_check(const Settings *settings, const SpeechcodecModel *model, Error *error);

#endif
