/* The built-in voice, or one that was trained from it: text to codes, and codes to audio. */
#include <stdlib.h>

#include "models/pulse/builtin.h"
#include "models/weights/safetensors.h"
#include "src/base/embedded.h"
#include "src/settings/sound.h"
#include "src/speech/tts/pronouncing.h"
#include "src/speech/tts/voice.h"
#include "src/store/opening.h"

EMBED_FILE(voice_bytes, "models/builtin/" VOICE_FILE);

enum {
    FULL_BAND_RATE = 3 * SPEECH_RATE,
    GAP_FRAMES = 3, /* between sentences */
    ESPEAK_WORDS_PER_MINUTE = 175,
};

typedef struct {
    Voice base;
    Engine engine;
    VoiceModel model;
    SpeechcodecModel *codec;
    unsigned decoder_flags;
} BuiltinVoice;

/* One sentence's working memory, so that threads need not take turns. */
typedef struct {
    Delivery *delivery;
    const AudioSink *sink;
    Error *error;
    Arena arena;
    Pronouncer pronouncer;
    PhonemeString phonemes;
    CodeGenerator generator;
    SpeechcodecDecoder *decoder; /* NULL if the codes are the result */
    float samples[FRAME * FULL_BAND_RATE / SPEECH_RATE];
} Recital;

static int play(Recital *recital, int count)
{
    for (int start = 0; start < count; start += AUDIO_PIECE)
        if (recital->sink->samples(recital->sink->context, recital->samples + start,
                                   count - start < AUDIO_PIECE ? count - start : AUDIO_PIECE) < 0)
            return -1;
    return 0;
}

static int deliver(Recital *recital, const uint16_t *codes)
{
    FrameSink *sink = recital->delivery->codes;
    if (check_stopper(recital->delivery->stopper, recital->error) < 0)
        return -1;
    return sink ? sink->frame(sink, codes)
                : play(recital,
                       speechcodec_decode(recital->decoder, codes, CODEBOOKS, recital->samples));
}

static int recite(Recital *recital, const Wording *wording)
{
    Delivery *delivery = recital->delivery;
    uint16_t codes[CODEBOOKS];
    silent_frame(codes);
    for (; delivery->gap_frames > 0; delivery->gap_frames--)
        if (deliver(recital, codes) < 0)
            return -1;
    while (pronouncer_next(&recital->pronouncer, &recital->phonemes)) {
        generator_begin(&recital->generator, &recital->phonemes, (float)delivery->pace / USUAL_PACE,
                        &delivery->random);
        while (generator_next(&recital->generator, codes))
            if (deliver(recital, codes) < 0)
                return -1;
    }
    delivery->gap_frames = wording->is_unfinished ? 0 : GAP_FRAMES * USUAL_PACE / delivery->pace;
    return recital->decoder
               ? play(recital, speechcodec_decode_finish(recital->decoder, recital->samples))
               : 0;
}

static int speak_words(const BuiltinVoice *voice, Delivery *delivery, const Wording *wording,
                       const AudioSink *sink, Error *error)
{
    Recital recital = {.delivery = delivery, .sink = sink, .error = error};
    pronouncer_init(&recital.pronouncer, &voice->model, wording, &recital.arena);
    generator_init(&recital.generator, &voice->model, &recital.arena);
    if (!delivery->codes)
        speechcodec_decoder_create(&recital.decoder, voice->codec, voice->decoder_flags);
    const int result = recital.arena.failed || !(delivery->codes || recital.decoder)
                           ? FAIL_NO_MEMORY(error)
                           : recite(&recital, wording);
    speechcodec_decoder_destroy(recital.decoder);
    arena_release(&recital.arena);
    return result;
}

/* Returns NULL if the sentence is ours to speak, or espeak-ng cannot take it over. */
static Voice *open_stand_in(const Voice *voice, const Delivery *delivery, Text sentence)
{
    const char *language = foreign_language(sentence);
    if (!language || delivery->codes)
        return NULL;
    char command[64];
    snprintf(command, sizeof command, ESPEAK_COMMAND " -v %s -s %d", language,
             ESPEAK_WORDS_PER_MINUTE * delivery->pace / USUAL_PACE);
    Voice *espeak = command_voice_open(voice->settings, command, &(Error){0});
    if (espeak)
        log_warning("the built-in voice reads only Latin letters, so espeak-ng's \"%s\" speaks "
                    "(voice.language can choose another): %.*s",
                    language, (int)sentence.size, sentence.start);
    return espeak;
}

static int speak_english(const BuiltinVoice *voice, Delivery *delivery, Text sentence,
                         const AudioSink *sink, Error *error)
{
    const Wording wording = word_sentence(sentence);
    if (!wording.words)
        return FAIL_NO_MEMORY(error);
    if (wording.unreadable)
        log_warning("the built-in voice cannot read U+%04X, and says \"unreadable\" for it, "
                    "in: %.*s",
                    wording.unreadable, (int)sentence.size, sentence.start);
    const int result = speak_words(voice, delivery, &wording, sink, error);
    free(wording.words);
    return result;
}

static int speak(Voice *base, Delivery *delivery, Text sentence, const AudioSink *sink,
                 Error *error)
{
    if (!delivery->codes && sink->begin(sink->context, base->format) < 0)
        return -1;
    Voice *stand_in = open_stand_in(base, delivery, sentence);
    const int result = stand_in
                           ? stand_in->speak(stand_in, delivery, sentence, sink, error)
                           : speak_english((BuiltinVoice *)base, delivery, sentence, sink, error);
    voice_close(stand_in);
    return result;
}

static void destroy(Voice *base)
{
    BuiltinVoice *voice = (BuiltinVoice *)base;
    speechcodec_model_close(voice->codec);
    engine_release(&voice->engine);
    free(voice);
}

/* Its products are too small to share between threads. */
static int load(BuiltinVoice *voice, const char *name, Error *error)
{
    const Mapping embedded = {(const uint8_t *)voice_bytes, EMBEDDED_SIZE(voice_bytes)};
    EngineOptions options = engine_options(voice->base.settings);
    options.threads = 1;
    Checkpoint file = {0};
    Error cause = {0};
    if ((is_builtin(name) ? safetensors_read_builtin(&file, &embedded, &cause)
                          : safetensors_open(&file, name, VOICE_FILE, &cause)) == 0) {
        const Loader loader = loader_begin(&voice->engine, &file, options, PRECISION_INT8, &cause);
        voice_model_load(&voice->model, &loader);
    }
    checkpoint_close(&file);
    builtin_evict(&embedded);
    return error_is_set(&cause) ? FAIL(error, "model %s: %s", name, cause.message) : 0;
}

Voice *builtin_voice_open(const Settings *settings, const char *name, Error *error)
{
    BuiltinVoice *voice = calloc(1, sizeof *voice);
    if (!voice) {
        error_describe(error, "out of memory");
        return NULL;
    }
    const Sound sound = sound_for_stream(settings, 0);
    const int rate = sound == SOUND_NATURAL ? FULL_BAND_RATE : SPEECH_RATE;
    voice->base =
        (Voice){"builtin", settings, {rate, 1}, true, speak, destroy, .talker = voice->model.name};
    if (open_codec(&voice->codec, settings, FIRST_MODEL,
                   SPEECHCODEC_NO_ENCODER | sound_model_flags(sound), error) < 0 ||
        load(voice, name, error) < 0) {
        destroy(&voice->base);
        return NULL;
    }
    voice->base.codec = voice->codec;
    voice->decoder_flags = sound_decoder_flags(settings, sound, voice->codec, rate);
    return &voice->base;
}
