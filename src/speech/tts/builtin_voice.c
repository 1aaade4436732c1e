/* The built-in voice, or one that was trained from it: text to codes, and codes to audio. */
#include <stdlib.h>

#include "models/base/embedded.h"
#include "models/weights/safetensors.h"
#include "src/speech/text/sounds.h"
#include "src/speech/tts/pronouncing.h"
#include "src/speech/tts/voice.h"
#include "src/store/opening.h"

#define SPOKEN_MODEL "builtin-1" /* whose codes every voice of this kind gives */

EMBED_FILE(voice_bytes, "models/builtin/" VOICE_FILE);

enum {
    FULL_BAND_RATE = 3 * SPEECH_RATE,
    GAP_FRAMES = 3, /* between sentences */
    BOOST = 150,    /* from the codes' level to about -16 LUFS */
};

typedef struct {
    Voice base;
    Engine engine;
    VoiceModel model;
    SpeechcodecModel *codec;
    unsigned decoder_flags;
} BuiltinVoice;

/* One sentence's working memory, so that threads need no lock. */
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
} SentenceJob;

static int play(SentenceJob *job, int count)
{
    return audio_sink_write(job->sink, job->samples, count, 1);
}

static int deliver(SentenceJob *job, const SpeechcodecFrame *frame)
{
    FrameSink *sink = job->delivery->codes;
    if (check_stopper(job->delivery->stopper, job->error) < 0)
        return -1;
    return sink
               ? sink->frame(sink, frame)
               : play(job, speechcodec_decode(job->decoder, frame->codes, CODEBOOKS, job->samples));
}

static int synthesise(SentenceJob *job, const Wording *wording)
{
    Delivery *delivery = job->delivery;
    SpeechcodecFrame frame = {.codebooks = CODEBOOKS};
    silent_frame(frame.codes);
    for (; delivery->gap_frames > 0; delivery->gap_frames--)
        if (deliver(job, &frame) < 0)
            return -1;
    while (pronouncer_next(&job->pronouncer, &job->phonemes)) {
        generator_begin(&job->generator, &job->phonemes, (float)delivery->pace / USUAL_PACE,
                        (float)delivery->pitch / USUAL_PITCH, &delivery->random);
        while (generator_next(&job->generator, frame.codes))
            if (deliver(job, &frame) < 0)
                return -1;
    }
    delivery->gap_frames = wording->is_unfinished ? 0 : GAP_FRAMES * USUAL_PACE / delivery->pace;
    return job->decoder ? play(job, speechcodec_decode_finish(job->decoder, job->samples)) : 0;
}

/* Prints a line of words, and a line of their phonemes with a bar between words. */
static int list_phonemes(SentenceJob *job, FILE *out)
{
    const PhonemeString *phonemes = &job->phonemes;
    for (job->pronouncer.said = out; pronouncer_next(&job->pronouncer, &job->phonemes);
         fputc('\n', out)) {
        const char *joint = "\n";
        for (const Phoneme *token = phonemes->tokens; token < phonemes->tokens + phonemes->count;
             token++) {
            if (symbol_of(*token) <= SYMBOL_END)
                continue;
            fputs(joint, out);
            print_phoneme(out, *token);
            joint = *token & WORD_END ? " | " : " ";
        }
    }
    return 0;
}

static int speak_words(const BuiltinVoice *voice, Delivery *delivery, const Wording *wording,
                       const AudioSink *sink, Error *error)
{
    SentenceJob job = {.delivery = delivery, .sink = sink, .error = error};
    pronouncer_init(&job.pronouncer, &voice->model, voice->base.dictionary, wording, &job.arena);
    generator_init(&job.generator, &voice->model, &job.arena);
    if (!delivery->codes)
        speechcodec_decoder_create(&job.decoder, voice->codec, voice->decoder_flags);
    const int result = job.arena.failed || !(delivery->codes || job.decoder) ? FAIL_NO_MEMORY(error)
                       : delivery->listing ? list_phonemes(&job, delivery->listing)
                                           : synthesise(&job, wording);
    speechcodec_decoder_destroy(job.decoder);
    arena_release(&job.arena);
    return result;
}

static int speak(Voice *base, Delivery *delivery, Text sentence, const AudioSink *sink,
                 Error *error)
{
    if (!delivery->codes && !delivery->listing && sink->begin(sink->context, base->format) < 0)
        return -1;
    const Wording wording = word_sentence(sentence);
    if (!wording.words)
        return FAIL_NO_MEMORY(error);
    if (wording.unreadable) {
        log_warning("the built-in voice cannot read U+%04X, and says \"unreadable\" for it",
                    wording.unreadable);
        log_debug("that was in: %.*s", (int)sentence.size, sentence.start);
    }
    const int result = speak_words((BuiltinVoice *)base, delivery, &wording, sink, error);
    free(wording.words);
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
    const Embedded embedded = EMBEDDED(voice_bytes);
    const Builtin *spoken = builtin_named(SPOKEN_MODEL);
    EngineOptions options = engine_options(voice->base.settings);
    options.threads = 1;
    Checkpoint file = {0}, codec = {0};
    Error cause = {0};
    if ((is_builtin(name) ? safetensors_read_builtin(&file, embedded, &cause)
                          : safetensors_open(&file, name, VOICE_FILE, &cause)) == 0 &&
        safetensors_read_builtin(&codec, spoken->files[FILE_MODEL], &cause) == 0) {
        const Loader loader = loader_begin(&voice->engine, &file, options, PRECISION_INT8, &cause);
        voice_model_load(&voice->model, &loader, &codec, spoken->id);
    }
    checkpoint_close(&file);
    checkpoint_close(&codec);
    embedded_evict(embedded);
    embedded_evict(spoken->files[FILE_MODEL]);
    return error_is_set(&cause) ? FAIL(error, "model %s: %s", name, cause.message) : 0;
}

Voice *builtin_voice_open(const Settings *settings, const char *name, Error *error)
{
    BuiltinVoice *voice = allocate(sizeof *voice, error);
    if (!voice)
        return NULL;
    const bool full_band = settings->codec.sound != SOUND_REFERENCE;
    const int rate = full_band ? FULL_BAND_RATE : SPEECH_RATE;
    voice->base = (Voice){"builtin",
                          settings,
                          {rate, 1},
                          true,
                          speak,
                          destroy,
                          .talker = voice->model.name,
                          .words = {lexicon_has, &voice->model.lexicon},
                          .boost = BOOST};
    if (open_codec(&voice->codec, settings, SPOKEN_MODEL, error) < 0 ||
        load(voice, name, error) < 0) {
        destroy(&voice->base);
        return NULL;
    }
    voice->base.codec = voice->codec;
    voice->decoder_flags = decoder_flags(settings) | (full_band ? SPEECHCODEC_FULL_BAND : 0);
    return &voice->base;
}
