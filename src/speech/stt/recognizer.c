#include "src/speech/stt/recognizer.h"

#include <math.h>
#include <stdlib.h>

#include "src/base/log.h"
#include "src/base/threads.h"
#include "src/base/words.h"
#include "src/speech/stt/alignment.h"
#include "src/store/opening.h"

/*
 * Fallback decoding. Whisper was trained on windows of 30 s. A shorter one is several times cheaper
 * and nearly always gives the same text, and when it does not, the text repeats itself or is
 * improbable. So audio is tried in a short window, then in the full one, and then in halves or at a
 * higher temperature.
 */

typedef enum {
    VERDICT_TEXT,
    VERDICT_NOTHING, /* no speech, or the work was stopped */
    VERDICT_DIVIDE   /* decode the audio before and after `cut` separately */
} Verdict;

/* The caller sets the fields up to `is_gap`. */
typedef struct {
    Decoding *decoding;
    const RecognitionOptions *options;
    const Segment *segment;
    const TokenList *prompt;
    int language;            /* -1 detects it */
    bool may_divide, is_gap; /* a gap is speech that an earlier pass skipped */
    int cut;                 /* a frame */
    WindowScores scores;
    DecodingRequest request;
    Hypothesis hypothesis;
} Attempts;

/* OpenAI's thresholds. */
#define NO_SPEECH 0.6f
#define IMPROBABLE (-1.0f)
#define REPETITIVE 2.4f

#define ONLY_SOUND 0.95f /* P(no speech) + P(sound caption) */
#define CONFIDENT (-0.5f)
#define OTHER_LANGUAGE 1.2f /* its excess probability, summed over consecutive slices */
#define NO_LEAD 0.1f
#define SURE_OF_LANGUAGE 0.8f
#define SURE_AFTER_SECONDS 3

enum {
    LEAST_POSITIONS = 500,
    SPARE_POSITIONS = 128,
    TRAILING_FRAMES = 3,   /* by which speech may outlast the last timestamp */
    LONG_LOOP_FRAMES = 40, /* failed audio this long is split in two */
    LONG_BLANK_FRAMES = 125,
    SHORT_GAP_FRAMES = 20,
    MOST_REPEATS = 4,
    SLICE_FRAMES = 25, /* the unit in which a change of language is sought */
    CUT_REACH = 20,
};

/* For a short or uncertain utterance, the language of earlier ones counts too. */
static int detect_language(const Attempts *attempts)
{
    const float *probabilities = attempts->scores.languages;
    const float seconds = (float)(attempts->segment->frames * FRAME_SECONDS);
    const int own = index_of_largest(probabilities, MAX_LANGUAGES);
    if (probabilities[own] > SURE_OF_LANGUAGE && seconds > SURE_AFTER_SECONDS)
        return own;
    float evidence[MAX_LANGUAGES];
    for (int i = 0; i < MAX_LANGUAGES; i++)
        evidence[i] = attempts->options->evidence[i] + probabilities[i] * seconds;
    return index_of_largest(evidence, MAX_LANGUAGES);
}

/* Whisper garbles all but one language in a window. Returns the frame where it changes, or 0. */
static int find_change_of_language(Attempts *attempts)
{
    const int frames = attempts->segment->frames, slices = frames / SLICE_FRAMES;
    float leads[MAX_LANGUAGES] = {0}, best = OTHER_LANGUAGE;
    int firsts[MAX_LANGUAGES] = {0}, edge = 0;
    for (int slice = 0; slice < slices && slices > 2; slice++) {
        WindowScores part;
        decoding_classify(attempts->decoding, slice * frames / slices * FRAME_POSITIONS,
                          (slice + 1) * frames / slices * FRAME_POSITIONS, &part);
        for (int i = 0; i < MAX_LANGUAGES; i++) {
            firsts[i] = leads[i] > NO_LEAD ? firsts[i] : slice;
            leads[i] = (leads[i] > NO_LEAD ? leads[i] : 0) + part.languages[i] -
                       part.languages[attempts->request.language];
            if (leads[i] > best) {
                best = leads[i];
                edge = firsts[i] > 0 ? firsts[i] : (slice + 1) % slices;
            }
        }
    }
    const int frame = edge ? edge * frames / slices : 0;
    return edge ? pause_near(attempts->segment, frame, CUT_REACH) : 0;
}

static bool encode_window(Attempts *attempts, int positions)
{
    const Segment *segment = attempts->segment;
    if (!decoding_encode(attempts->decoding, segment->samples, (size_t)segment->frames * FRAME,
                         positions, attempts->options->stopper))
        return false;
    decoding_classify(attempts->decoding, 0, positions, &attempts->scores);
    attempts->request.language =
        attempts->language >= 0 ? attempts->language : detect_language(attempts);
    attempts->request.most_repeats = positions == WHISPER_POSITIONS ? MOST_REPEATS : 0;
    return true;
}

static void generate(Attempts *attempts, Hypothesis *hypothesis)
{
    decoding_generate(attempts->decoding, &attempts->request, hypothesis);
    hypothesis->no_speech_probability = attempts->scores.no_speech;
}

/* The first token is always a timestamp. */
static bool is_empty(const Hypothesis *hypothesis)
{
    return hypothesis->count < 2;
}

static bool is_repetitive(const Hypothesis *hypothesis)
{
    return hypothesis->ending != DECODING_COMPLETE || hypothesis->compression_ratio > REPETITIVE;
}

static float sound_score(const Hypothesis *hypothesis)
{
    return hypothesis->no_speech_probability + hypothesis->sound_probability;
}

/* With [Music] suppressed, Whisper writes "Thank you", with a log probability that would pass. */
static bool is_only_sound(const Hypothesis *hypothesis)
{
    return sound_score(hypothesis) > ONLY_SOUND && hypothesis->mean_log_probability < CONFIDENT;
}

static bool is_not_speech(const Hypothesis *hypothesis)
{
    return is_only_sound(hypothesis) || (hypothesis->no_speech_probability > NO_SPEECH &&
                                         hypothesis->mean_log_probability < IMPROBABLE);
}

static bool is_good(const Hypothesis *hypothesis)
{
    return !is_empty(hypothesis) && !is_repetitive(hypothesis) && !is_only_sound(hypothesis) &&
           hypothesis->mean_log_probability >= IMPROBABLE;
}

static bool is_better(const Hypothesis *hypothesis, const Hypothesis *than)
{
    if (is_empty(hypothesis) || is_empty(than))
        return !is_empty(hypothesis);
    return is_repetitive(hypothesis) == is_repetitive(than)
               ? hypothesis->mean_log_probability > than->mean_log_probability
               : is_repetitive(than);
}

/* Temperature fallback. It drops the prompt, which may have caused the failure. */
static void try_sampling(Attempts *attempts)
{
    static const float temperatures[] = {0.2f, 0.5f, 0.8f};
    DecodingRequest *request = &attempts->request, best = *request;
    request->prompt = NULL;
    for (size_t i = 0; i < COUNT_OF(temperatures) && !is_good(&attempts->hypothesis); i++) {
        Hypothesis hypothesis;
        request->temperature = fmaxf(temperatures[i], attempts->options->temperature);
        generate(attempts, &hypothesis);
        if (is_better(&hypothesis, &attempts->hypothesis)) {
            attempts->hypothesis = hypothesis;
            best = *request;
        }
    }
    decoding_restore(attempts->decoding, &best, &attempts->hypothesis);
}

static int speech_end(const Segment *segment)
{
    int end = segment->frames;
    while (end > 0 && !is_speech(segment->speech[end - 1]))
        end--;
    return (end - TRAILING_FRAMES) * FRAME_POSITIONS;
}

/* After VERDICT_TEXT, the hypothesis has text and is still in the decoder's context. */
static Verdict attempt_all(Attempts *attempts)
{
    const RecognitionOptions *options = attempts->options;
    const Segment *segment = attempts->segment;
    Hypothesis *hypothesis = &attempts->hypothesis;
    attempts->request = (DecodingRequest){.prompt = attempts->prompt,
                                          .translate = options->translate,
                                          .temperature = options->temperature,
                                          .speech_end = speech_end(segment),
                                          .stopper = options->stopper};
    const int frames = segment->frames, needed = frames * FRAME_POSITIONS + SPARE_POSITIONS;
    const int fitted = (int)fmin(fmax(needed, LEAST_POSITIONS), WHISPER_POSITIONS);
    if (!encode_window(attempts, fitted))
        return VERDICT_NOTHING;
    if (attempts->may_divide && attempts->language < 0 &&
        (attempts->cut = find_change_of_language(attempts)) > 0)
        return VERDICT_DIVIDE;
    generate(attempts, hypothesis);
    /* A short gap is usually a laugh or the end of a long word, so it gets only one attempt. */
    if (attempts->is_gap && frames < SHORT_GAP_FRAMES)
        return is_good(hypothesis) && sound_score(hypothesis) < ONLY_SOUND / 2 ? VERDICT_TEXT
                                                                               : VERDICT_NOTHING;
    if (!is_good(hypothesis) && fitted < WHISPER_POSITIONS) {
        if (!encode_window(attempts, WHISPER_POSITIONS))
            return VERDICT_NOTHING;
        generate(attempts, hypothesis);
    }
    if (is_good(hypothesis))
        return VERDICT_TEXT;
    /* Splitting comes first: sampling would lose real repetitions, and music may hide words. */
    const bool blank = is_empty(hypothesis) || is_not_speech(hypothesis);
    if (attempts->may_divide && frames >= (blank ? LONG_BLANK_FRAMES : LONG_LOOP_FRAMES) &&
        (blank || is_repetitive(hypothesis))) {
        attempts->cut = pause_near(segment, frames / 2, frames / 4);
        return VERDICT_DIVIDE;
    }
    if (!is_not_speech(hypothesis))
        try_sampling(attempts);
    return is_empty(hypothesis) || is_not_speech(hypothesis) ? VERDICT_NOTHING : VERDICT_TEXT;
}

/* The recognizer decodes an utterance whole, and then any speech that the text skipped. */

enum {
    MOST_DEPTH = 8,    /* of retries within retries */
    WARNED_FRAMES = 12 /* this much speech without words gets a warning */
};

struct Recognizer {
    Name name;
    Engine engine;
    FairLock access; /* guards the fields below, except the read-only vocabulary */
    Decoding decoding;
    Alignment alignment;
};

const char *recognizer_model(const Settings *settings)
{
    static const char *const preferred[] = {WHISPER_BASE, WHISPER_SMALL, WHISPER_TINY};
    Path folder;
    for (size_t i = 0; i < COUNT_OF(preferred) && !*settings->recognizer.model; i++)
        if (find_installed(&folder, settings, catalogue_find(preferred[i])))
            return preferred[i];
    return *settings->recognizer.model ? settings->recognizer.model : NULL;
}

static void build(void *context, const Loader *loader, const char *folder)
{
    Recognizer *recognizer = context;
    alignment_init(&recognizer->alignment, &recognizer->decoding.arena);
    decoding_load(&recognizer->decoding, loader, folder);
}

Recognizer *recognizer_open(const Settings *settings, Error *error)
{
    Recognizer *recognizer = allocate(sizeof *recognizer, error);
    if (!recognizer)
        return NULL;
    recognizer->access = FAIR_LOCK_FREE;
    const char *name = recognizer_model(settings);
    recognizer->name =
        name_format("%s", name && catalogue_find(name) ? catalogue_find(name)->name : TYPE_WHISPER);
    const ModelRequest request = {name ? name : WHISPER_BASE, PRECISION_INT8, build, recognizer};
    if (open_networks(&recognizer->engine, settings, request, error) == 0 &&
        recognizer_check(recognizer,
                         &(RecognitionOptions){.language = settings->recognizer.language},
                         error) == 0)
        return recognizer;
    recognizer_close(recognizer);
    return NULL;
}

void recognizer_close(Recognizer *recognizer)
{
    if (!recognizer)
        return;
    decoding_release(&recognizer->decoding);
    engine_release(&recognizer->engine);
    free(recognizer);
}

const char *recognizer_name(const Recognizer *recognizer)
{
    return recognizer->name.text;
}

const char *recognizer_language(const Recognizer *recognizer, int index)
{
    const Vocabulary *vocabulary = &recognizer->decoding.vocabulary;
    return index < vocabulary->language_count ? vocabulary->languages[index]
           : index == 0                       ? "en"
                                              : NULL;
}

static bool is_detecting(const RecognitionOptions *options)
{
    return !options->language || !*options->language || strcmp(options->language, "auto") == 0;
}

/* The requested language's index, or -1 if it is to be detected or the model lacks it. */
static int language_asked(const Recognizer *recognizer, const RecognitionOptions *options)
{
    return is_detecting(options)
               ? -1
               : vocabulary_language(&recognizer->decoding.vocabulary, options->language);
}

int recognizer_check(const Recognizer *recognizer, const RecognitionOptions *options, Error *error)
{
    if (!is_detecting(options) && language_asked(recognizer, options) < 0)
        return FAIL_FOR(FAULT_INPUT, error,
                        "the recognizer has no language \"%.32s\"; give a code such as en or de",
                        options->language);
    if (options->prompt && check_text(text_of(options->prompt), error) < 0)
        error->fault = FAULT_INPUT;
    return error_is_set(error) ? -1 : 0;
}

const char *spoken_language(const Recognizer *recognizer, const RecognitionOptions *options)
{
    const int best = index_of_largest(options->evidence, MAX_LANGUAGES);
    if (!is_detecting(options))
        return recognizer_language(recognizer, language_asked(recognizer, options));
    return options->evidence[best] > 0 ? recognizer_language(recognizer, best) : NULL;
}

typedef struct {
    Recognizer *recognizer;
    RecognitionOptions *options;
    TokenList prompt;
    PhraseHandler handler;
    Error *error;
    Phrase held; /* until it is known whether it ends a line */
} Utterance;

/* The result of decoding one stretch of audio, while holding the model. */
typedef struct {
    Attempts attempts;
    Verdict verdict;
    Coverage coverage;
} Pass;

/* The position at which each token of a span starts, and at which the last one ends. */
typedef int TokenStarts[MAX_DECODED_TOKENS + 1];

static void time_tokens(Recognizer *recognizer, Pass *pass, TokenStarts *starts)
{
    const Segment *segment = pass->attempts.segment;
    const Hypothesis *hypothesis = &pass->attempts.hypothesis;
    Alignment *alignment = &recognizer->alignment;
    alignment_measure(alignment, &recognizer->decoding, hypothesis,
                      segment->frames * FRAME_POSITIONS);
    coverage_find(&pass->coverage, &recognizer->decoding.vocabulary, hypothesis, alignment,
                  segment);
    for (int i = 0; i < pass->coverage.count; i++) {
        const Span *span = &pass->coverage.spans[i];
        if (span->end == 0)
            continue;
        /* The step after a span attends to the next span, unless it produced a timestamp. */
        const int last =
            span->end - (span->end >= alignment->rows ||
                         (span->end < hypothesis->count &&
                          hypothesis->tokens[span->end] < recognizer->decoding.vocabulary.end));
        starts[i][span->end] = span->to * FRAME_POSITIONS;
        alignment_warp(alignment, span->first, last, span->from * FRAME_POSITIONS,
                       span->to * FRAME_POSITIONS, starts[i]);
    }
}

/*
 * Time warping stretches words over the pauses between them, so each word is trimmed to the frames
 * that the VAD calls speech. This also makes its times relative to the stream.
 */
static void trim_to_speech(Word *word, const Segment *segment)
{
    int from = (int)(word->start / FRAME_SECONDS), to = (int)ceil(word->end / FRAME_SECONDS);
    to = to < segment->frames ? to : segment->frames;
    while (from < to && !is_speech(segment->speech[from]))
        from++;
    while (from < to && !is_speech(segment->speech[to - 1]))
        to--;
    if (from < to) {
        word->start = fmax(word->start, from * FRAME_SECONDS);
        word->end = fmin(word->end, to * FRAME_SECONDS);
    }
    word->start += (double)segment->first_frame * FRAME_SECONDS;
    word->end += (double)segment->first_frame * FRAME_SECONDS;
}

static int flush_phrase(Utterance *utterance, bool ends_line)
{
    Phrase *phrase = &utterance->held;
    phrase->ends_line = ends_line;
    const int result =
        phrase->word_count ? utterance->handler.take(utterance->handler.context, phrase) : 0;
    phrase->word_count = 0;
    return result;
}

static int emit_span(Utterance *utterance, const Attempts *attempts, const Span *span,
                     const int *starts)
{
    const Vocabulary *vocabulary = &utterance->recognizer->decoding.vocabulary;
    const Hypothesis *hypothesis = &attempts->hypothesis;
    for (int i = 0; i < MAX_LANGUAGES; i++)
        utterance->options->evidence[i] +=
            attempts->scores.languages[i] * (float)((span->to - span->from) * FRAME_SECONDS);
    for (int first = span->first, end; first < span->end; first = end + 1) {
        for (end = first; end < span->end && hypothesis->tokens[end] < vocabulary->end;)
            end++;
        Phrase phrase;
        phrase_from_tokens(&phrase, vocabulary, hypothesis, starts, first, end);
        if (phrase.word_count == 0)
            continue;
        phrase.first_frame = attempts->segment->first_frame;
        for (int i = 0; i < phrase.word_count; i++)
            trim_to_speech(&phrase.words[i], attempts->segment);
        if (flush_phrase(utterance, false) < 0)
            return -1;
        utterance->held = phrase;
    }
    return 0;
}

static void warn_of_no_words(const RecognitionOptions *options, const Segment *segment)
{
    if (options->source && count_speech(segment->speech, segment->frames) >= WARNED_FRAMES)
        log_warning("%s: found no words in the sound from %.1f to %.1f s", options->source,
                    (double)segment->first_frame * FRAME_SECONDS,
                    (double)(segment->first_frame + segment->frames) * FRAME_SECONDS);
}

static int run_pass(Utterance *utterance, Pass *pass, TokenStarts *starts)
{
    Recognizer *recognizer = utterance->recognizer;
    const Stopper stopper = utterance->options->stopper;
    if (fair_lock_take(&recognizer->access, stopper, utterance->error) < 0)
        return -1;
    pass->verdict = attempt_all(&pass->attempts);
    if (pass->verdict == VERDICT_TEXT && !should_stop(stopper))
        time_tokens(recognizer, pass, starts);
    fair_lock_release(&recognizer->access);
    const int cut = pass->attempts.cut, frames = pass->attempts.segment->frames;
    if (pass->verdict == VERDICT_DIVIDE)
        pass->coverage = (Coverage){{{.to = cut}, {.from = cut, .to = frames}}, 2};
    return check_stopper(stopper, utterance->error);
}

/* NOLINTNEXTLINE(misc-no-recursion): each level has less audio, and MOST_DEPTH bounds them */
static int recognize_segment(Utterance *utterance, const Segment *segment, int depth, bool is_gap)
{
    Recognizer *recognizer = utterance->recognizer;
    Pass pass = {.attempts = {.decoding = &recognizer->decoding,
                              .options = utterance->options,
                              .segment = segment,
                              .prompt = &utterance->prompt,
                              .language = language_asked(recognizer, utterance->options),
                              .may_divide = depth + 1 < MOST_DEPTH,
                              .is_gap = is_gap},
                 .verdict = VERDICT_NOTHING};
    TokenStarts starts[MAX_SPANS];
    if (depth < MOST_DEPTH && count_speech(segment->speech, segment->frames) > 0 &&
        run_pass(utterance, &pass, starts) < 0)
        return -1;
    if (pass.verdict == VERDICT_NOTHING)
        warn_of_no_words(utterance->options, segment);
    for (int i = 0; i < pass.coverage.count; i++) {
        const Span *span = &pass.coverage.spans[i];
        const Segment part = segment_part(segment, span->from, span->to);
        if ((span->end > 0 ? emit_span(utterance, &pass.attempts, span, starts[i])
                           : recognize_segment(utterance, &part, depth + 1,
                                               pass.verdict == VERDICT_TEXT)) < 0)
            return -1;
    }
    return 0;
}

static int encode_prompt(Utterance *utterance)
{
    const char *prompt = utterance->options->prompt;
    const Text text = text_trimmed(text_of(prompt ? prompt : ""));
    char *spaced;
    if (text.size == 0)
        return 0;
    if (asprintf(&spaced, " %.*s", (int)text.size, text.start) < 0)
        return FAIL_NO_MEMORY(utterance->error);
    const int result = byte_tokenizer_encode(utterance->recognizer->decoding.vocabulary.tokenizer,
                                             &utterance->prompt, text_of(spaced), utterance->error);
    free(spaced);
    return result;
}

int recognize(Recognizer *recognizer, RecognitionOptions *options, const Segment *segment,
              PhraseHandler handler, Error *error)
{
    Utterance utterance = {
        .recognizer = recognizer, .options = options, .handler = handler, .error = error};
    const bool done =
        encode_prompt(&utterance) == 0 && recognize_segment(&utterance, segment, 0, false) == 0;
    free(utterance.prompt.ids);
    return done ? flush_phrase(&utterance, true) : -1;
}
