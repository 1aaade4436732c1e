/* moss-tts as a voice. Each piece of text gets a fresh prompt and a fresh decoder. */
#include <ctype.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/random.h"
#include "models/moss/codec.h"
#include "models/moss/tts.h"
#include "models/tokenizers/sentencepiece.h"
#include "src/base/threads.h"
#include "src/speech/text/sentences.h"
#include "src/speech/tts/voice.h"
#include "src/store/opening.h"

/*
 * Watches one piece of moss-tts's speech for the ways that it goes wrong: it may run on and repeat
 * itself, fall silent, or stop early. Its publisher's samples take 2 to 4.5 frames a token.
 */

/* Starts as all zeros, but for `tokens`. */
typedef struct {
    int tokens;
    int frames, voiced, silent_run;
    double loudest;
} Guard;

typedef enum { SPEECH_FINE, SPEECH_RAN_ON, SPEECH_STALLED, SPEECH_TOO_SHORT } Verdict;

/* Silence is 30 dB below the loudest frame, but within these limits, since a voice may be quiet. */
#define SILENT_SHARE 1e-3
#define ALWAYS_SILENT 1e-6
#define NEVER_SILENT 1e-5

enum { KEPT_SILENCE = 6, STALLED_SILENCE = 60, SPARE_FRAMES = 25, MOST_FRAMES_PER_TOKEN = 7 };

/* Until this is true, the model's stop token is ignored. */
static bool guard_allows_stop(const Guard *guard)
{
    return guard->frames >= guard->tokens;
}

/* Takes a frame's audio. Returns false if it only draws out a long silence. */
static bool guard_keeps(Guard *guard, const float *samples, size_t count)
{
    double energy = 0;
    for (size_t i = 0; i < count; i++)
        energy += samples[i] * samples[i];
    const double power = energy / (double)count;
    guard->loudest = fmax(guard->loudest, power);
    const bool silent =
        power < fmax(ALWAYS_SILENT, fmin(NEVER_SILENT, SILENT_SHARE * guard->loudest));
    guard->frames++;
    guard->voiced += !silent;
    guard->silent_run = silent ? guard->silent_run + 1 : 0;
    return guard->silent_run <= KEPT_SILENCE;
}

static bool has_run_on(const Guard *guard)
{
    return guard->voiced >= SPARE_FRAMES + MOST_FRAMES_PER_TOKEN * guard->tokens ||
           guard->frames >= MAX_SPOKEN_FRAMES;
}

static bool guard_demands_stop(const Guard *guard)
{
    return has_run_on(guard) || guard->silent_run >= STALLED_SILENCE;
}

/* For a piece that has ended. */
static Verdict guard_verdict(const Guard *guard)
{
    if (has_run_on(guard))
        return SPEECH_RAN_ON;
    if (guard->silent_run >= STALLED_SILENCE)
        return SPEECH_STALLED;
    return 2 * guard->voiced < 3 * guard->tokens ? SPEECH_TOO_SHORT : SPEECH_FINE;
}

/* The voice. */

enum {
    PIECE_TOKENS = 60, /* longer pieces tend to lose their endings */
    BORROWED_FRAMES = 100,
    FEW_WORDS = 4,
    SHORT_GAP_FRAMES = 3,
    LONG_GAP_FRAMES = 5,
    ATTEMPTS = 2,
    MAX_TOKENIZER_BYTES = 16 << 20,
};

typedef struct {
    Voice base;
    Engine engine;
    Arena arena;
    SpeechModel model;
    SpeechState state;
    SentencePiece *tokenizer;
    SpeechcodecModel *codec;
    FairLock access; /* guards `state` and the members after it */
    Delivery *delivery;
    TokenList tokens;
    float samples[MOSS_FRAME_VALUES];
} MossVoice;

static void build(void *context, const Loader *loader, const char *folder)
{
    MossVoice *voice = context;
    Mapping file;
    if (checkpoint_is(loader->file, TYPE_HEADS_BUNDLE))
        error_describe(loader->error,
                       "the bundle lacks the global transformer, so only --network runs it");
    if (!expect_type(loader, TYPE_MOSS_TTS, "", MOSS_TTS) ||
        mapping_open(&file, folder, "tokenizer.model", MAX_TOKENIZER_BYTES, loader->error) < 0)
        return;
    voice->tokenizer = sentencepiece_read(file.bytes, file.size, loader->error);
    mapping_close(&file);
    speech_model_load(&voice->model, loader);
    if (loader_failed(loader))
        return;
    if (sentencepiece_size(voice->tokenizer) > voice->model.heads.text.outputs)
        error_describe(loader->error, "the tokenizer has %d ids, and the model only %d",
                       sentencepiece_size(voice->tokenizer), voice->model.heads.text.outputs);
    speech_state_init(&voice->state, &voice->model, &voice->arena);
    if (voice->arena.failed)
        error_describe(loader->error, "out of memory");
}

/* The model fails to stop more often if the text lacks a capital or final punctuation. */
static int tokenize(MossVoice *voice, Text piece, Error *error)
{
    uint32_t last = 0;
    for (Text rest = piece; rest.size > 0;)
        rest = text_from(rest, utf8_decode(rest, &last));
    const char *mark = is_cjk(last) ? "。"
                       : (last < 0x80 ? isalnum((int)last)
                                      : last >= 0xC0 && last < 0x2000 && !is_sentence_mark(last))
                           ? "."
                           : "";
    char text[4 * MAX_SENTENCE];
    snprintf(text, sizeof text - sizeof "。", "%.*s%s", (int)piece.size, piece.start, mark);
    text[0] = (char)toupper((uint8_t)text[0]);
    voice->tokens.count = 0;
    return sentencepiece_encode(voice->tokenizer, &voice->tokens, text_of(text), false, error);
}

/* Takes as much of `rest` as fits a piece, and leaves its tokens in the voice. */
static int take_piece(MossVoice *voice, Text *rest, Text *piece, Error *error)
{
    for (size_t size = best_cut(*rest, MAX_SENTENCE), shorter;; size = shorter) {
        *piece = text_trimmed((Text){rest->start, size});
        if (tokenize(voice, *piece, error) < 0)
            return -1;
        const int tokens = voice->tokens.count;
        shorter = tokens > PIECE_TOKENS ? best_cut(*rest, size * PIECE_TOKENS / tokens) : size;
        if (shorter == size) {
            *rest = text_trimmed(text_from(*rest, size));
            return tokens <= MAX_PROMPT_TEXT ? 0
                                             : FAIL(error, "one character takes %d tokens", tokens);
        }
    }
}

/* Returns false if the model stops instead. */
static bool draw_frame(MossVoice *voice, Row *frame, int codebooks, const Guard *guard)
{
    float draws[FRAME_DRAWS];
    for (int i = 0; i < FRAME_DRAWS; i++)
        draws[i] = (float)random_fraction(&voice->delivery->random);
    if (draws[0] > speech_heads_begin(&voice->state.heads, speech_hidden(&voice->state)) &&
        guard_allows_stop(guard))
        return false;
    frame->text = ID_SPOKEN_FRAME;
    speech_heads_draw(&voice->state.heads, frame, draws + 1, codebooks);
    return true;
}

static int generate(MossVoice *voice, SpeechcodecDecoder *decoder, Guard *guard,
                    const AudioSink *sink)
{
    SavedVoice *saved_voice = &voice->delivery->saved_voice;
    const bool borrowing = saved_voice->frames == 0;
    saved_voice->codebooks = borrowing ? MOSS_CODEBOOKS : saved_voice->codebooks;
    speech_prompt(
        &voice->state,
        &(Reference){saved_voice->codes, saved_voice->frames, saved_voice->codebooks, false},
        voice->tokens.ids, voice->tokens.count);
    for (Row frame; !guard_demands_stop(guard) && !should_stop(voice->delivery->stopper) &&
                    draw_frame(voice, &frame, saved_voice->codebooks, guard);
         speech_feed_frame(&voice->state, &frame)) {
        uint16_t codes[MOSS_CODEBOOKS];
        for (int i = 0; i < MOSS_CODEBOOKS; i++)
            codes[i] = (uint16_t)frame.codes[i];
        speechcodec_decode(decoder, codes, saved_voice->codebooks, voice->samples);
        if (!guard_keeps(guard, voice->samples, MOSS_FRAME_VALUES))
            continue;
        if (audio_sink_write(sink, voice->samples, MOSS_FRAME, MOSS_CHANNELS) < 0)
            return -1;
        if (borrowing && guard->voiced > 0 && saved_voice->frames < BORROWED_FRAMES)
            memcpy(saved_voice->codes + saved_voice->frames++ * MOSS_CODEBOOKS, codes,
                   sizeof codes);
    }
    return 0;
}

static void report(Verdict verdict, Text piece)
{
    static const char *const troubles[] = {
        [SPEECH_RAN_ON] = "ran on and was stopped, so words may be repeated or cut off",
        [SPEECH_STALLED] = "fell silent and was stopped, so words may be missing",
        [SPEECH_TOO_SHORT] = "ended early, so words may be missing",
    };
    if (verdict == SPEECH_FINE)
        return;
    log_warning("the voice %s", troubles[verdict]);
    log_debug("that was in: %.*s", (int)piece.size, piece.start);
}

static int count_words(Text text)
{
    int words = 1;
    for (size_t i = 0; i < text.size; i++)
        words += text.start[i] == ' ';
    return words;
}

/* What has been played cannot be taken back, so only a piece that stayed silent is tried again. */
static int speak_piece(MossVoice *voice, Text piece, const AudioSink *sink, Error *error)
{
    memset(voice->samples, 0, sizeof voice->samples);
    for (; voice->delivery->gap_frames > 0; voice->delivery->gap_frames--)
        if (audio_sink_write(sink, voice->samples, MOSS_FRAME, MOSS_CHANNELS) < 0)
            return -1;
    Guard guard = {0};
    for (int attempt = 0; attempt < ATTEMPTS && guard.voiced == 0; attempt++) {
        SpeechcodecDecoder *decoder;
        if (speechcodec_decoder_create(&decoder, voice->codec, 0) < 0)
            return FAIL_NO_MEMORY(error);
        guard = (Guard){.tokens = voice->tokens.count};
        const int result = generate(voice, decoder, &guard, sink);
        speechcodec_decoder_destroy(decoder);
        if (result < 0 || check_stopper(voice->delivery->stopper, error) < 0)
            return -1;
    }
    report(guard_verdict(&guard), piece);
    voice->delivery->gap_frames =
        count_words(piece) <= FEW_WORDS ? LONG_GAP_FRAMES : SHORT_GAP_FRAMES;
    return 0;
}

static int speak(Voice *base, Delivery *delivery, Text sentence, const AudioSink *sink,
                 Error *error)
{
    MossVoice *voice = (MossVoice *)base;
    int result = sink->begin(sink->context, base->format);
    while (result == 0 && sentence.size > 0 &&
           (result = fair_lock_take(&voice->access, delivery->stopper, error)) == 0) {
        Text piece;
        voice->delivery = delivery;
        result = take_piece(voice, &sentence, &piece, error);
        if (result == 0 && voice->tokens.count > 0)
            result = speak_piece(voice, piece, sink, error);
        fair_lock_release(&voice->access);
    }
    return result;
}

static void destroy(Voice *base)
{
    MossVoice *voice = (MossVoice *)base;
    free(voice->tokens.ids);
    speechcodec_model_close(voice->codec);
    sentencepiece_destroy(voice->tokenizer);
    arena_release(&voice->arena);
    engine_release(&voice->engine);
    free(voice);
}

Voice *moss_voice_open(const Settings *settings, Error *error)
{
    MossVoice *voice = allocate(sizeof *voice, error);
    if (!voice)
        return NULL;
    voice->base =
        (Voice){MOSS_TTS, settings, {MOSS_RATE, MOSS_CHANNELS}, true, speak, .destroy = destroy};
    voice->access = FAIR_LOCK_FREE;
    const ModelRequest request = {*settings->voice.model ? settings->voice.model : MOSS_TTS,
                                  PRECISION_INT8, build, voice};
    if (open_networks(&voice->engine, settings, request, error) == 0 &&
        open_codec(&voice->codec, settings, saved_voice_codec(settings), error) == 0 &&
        preload_codec(voice->codec, &(Settings){0}, false, true, error) == 0)
        return &voice->base;
    destroy(&voice->base);
    return NULL;
}
