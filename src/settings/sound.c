#include "src/settings/sound.h"

Sound sound_for_stream(const Settings *settings, int version)
{
    if (settings->codec.sound != SOUND_AUTO)
        return settings->codec.sound;
    return version == 1 ? SOUND_REFERENCE : SOUND_NATURAL;
}

unsigned sound_model_flags(Sound sound)
{
    return (sound == SOUND_REFERENCE ? 0 : SPEECHCODEC_WITH_NATURAL) |
           (sound == SOUND_NATURAL ? SPEECHCODEC_NO_REFERENCE : 0);
}

unsigned sound_decoder_flags(const Settings *settings, Sound sound, const SpeechcodecModel *model,
                             int rate)
{
    const unsigned flags = settings->codec.conceal ? SPEECHCODEC_CONCEAL_REPEAT : 0;
    if (sound == SOUND_REFERENCE || !speechcodec_model_get(model, SPEECHCODEC_HAS_NATURAL))
        return flags;
    return flags | SPEECHCODEC_NATURAL |
           (rate > speechcodec_model_get(model, SPEECHCODEC_RATE) ? SPEECHCODEC_FULL_BAND : 0);
}

int sound_check(const Settings *settings, const SpeechcodecModel *model, Error *error)
{
    if (settings->codec.sound != SOUND_NATURAL ||
        speechcodec_model_get(model, SPEECHCODEC_HAS_NATURAL))
        return 0;
    /* Only the built-in family has heads, and only it can be given one. */
    return FAIL_FOR(FAULT_INPUT, error, "the model %s has no natural decoder; %suse --sound auto",
                    speechcodec_model_name(model),
                    speechcodec_model_get(model, SPEECHCODEC_HAS_HEADS)
                        ? "train one with scripts/train --natural, or "
                        : "");
}
