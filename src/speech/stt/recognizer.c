/* An utterance is decoded whole. Any speech in it that the text skipped is then decoded alone. */
#include "src/speech/stt/recognizer.h"

#include <math.h>
#include <stdlib.h>

#include "src/base/log.h"
#include "src/base/threads.h"
#include "src/base/words.h"
#include "src/speech/stt/attempts.h"
#include "src/speech/stt/coverage.h"
#include "src/speech/stt/phrasing.h"
#include "src/store/opening.h"

enum {
    MOST_DEPTH = 8,    /* of retries within retries */
    WARNED_FRAMES = 12 /* of speech that gives no words */
};

struct Recognizer {
    Name name;
    Engine engine;
    Turn turn; /* for the rest, but for the vocabulary, which never changes */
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
    Recognizer *recognizer = calloc(1, sizeof *recognizer);
    if (!recognizer) {
        error_describe(error, "out of memory");
        return NULL;
    }
    recognizer->turn = TURN_FREE;
    const char *name = recognizer_model(settings);
    recognizer->name =
        name_format("%s", name && catalogue_find(name) ? catalogue_find(name)->name : TYPE_WHISPER);
    const ModelRequest request = {name ? name : WHISPER_BASE, PRECISION_INT8, build, recognizer};
    if (open_networks(&recognizer->engine, settings, request, error) == 0 &&
        recognizer_check(recognizer, &(Listening){.language = settings->recognizer.language},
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

static bool is_detecting(const Listening *listening)
{
    return !listening->language || !*listening->language ||
           strcmp(listening->language, "auto") == 0;
}

/* Returns -1 if it is to be detected, or the model lacks it. */
static int language_asked(const Recognizer *recognizer, const Listening *listening)
{
    return is_detecting(listening)
               ? -1
               : vocabulary_language(&recognizer->decoding.vocabulary, listening->language);
}

int recognizer_check(const Recognizer *recognizer, const Listening *listening, Error *error)
{
    if (!is_detecting(listening) && language_asked(recognizer, listening) < 0)
        return FAIL_FOR(FAULT_INPUT, error,
                        "the recognizer has no language \"%.32s\"; give a code such as en or de",
                        listening->language);
    if (listening->prompt && check_text(text_of(listening->prompt), error) < 0)
        error->fault = FAULT_INPUT;
    return error_is_set(error) ? -1 : 0;
}

const char *language_heard(const Recognizer *recognizer, const Listening *listening)
{
    const int best = index_of_largest(listening->evidence, MAX_LANGUAGES);
    if (!is_detecting(listening))
        return recognizer_language(recognizer, language_asked(recognizer, listening));
    return listening->evidence[best] > 0 ? recognizer_language(recognizer, best) : NULL;
}

typedef struct {
    Recognizer *recognizer;
    Listening *listening;
    TokenList prompt;
    PhraseHandler handler;
    Error *error;
    Phrase held; /* until it is known whether it ends a line */
} Utterance;

/* What one turn with the model makes of a stretch of audio. */
typedef struct {
    Attempts attempts;
    Verdict verdict;
    Coverage coverage;
} Pass;

/* The position at which each token of a span starts, and at which the last one ends. */
typedef int TokenStarts[MAX_DRAFT_TOKENS + 1];

static void time_tokens(Recognizer *recognizer, Pass *pass, TokenStarts *starts)
{
    const Segment *segment = pass->attempts.segment;
    const Draft *draft = &pass->attempts.draft;
    Alignment *alignment = &recognizer->alignment;
    alignment_measure(alignment, &recognizer->decoding, draft, segment->frames * FRAME_POSITIONS);
    coverage_find(&pass->coverage, &recognizer->decoding.vocabulary, draft, alignment, segment);
    for (int i = 0; i < pass->coverage.count; i++) {
        const Span *span = &pass->coverage.spans[i];
        if (span->end == 0)
            continue;
        /* The step after a span has turned to the next one, unless it chose a timestamp. */
        const int last =
            span->end - (span->end >= alignment->rows ||
                         (span->end < draft->count &&
                          draft->tokens[span->end] < recognizer->decoding.vocabulary.end));
        starts[i][span->end] = span->to * FRAME_POSITIONS;
        alignment_warp(alignment, span->first, last, span->from * FRAME_POSITIONS,
                       span->to * FRAME_POSITIONS, starts[i]);
    }
}

/* Warping gives every pause to some word. The detector takes it back. */
static void place_word(Word *word, const Segment *segment)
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

static int release_phrase(Utterance *utterance, bool ends_line)
{
    Phrase *phrase = &utterance->held;
    phrase->ends_line = ends_line;
    const int result =
        phrase->word_count ? utterance->handler.take(utterance->handler.context, phrase) : 0;
    phrase->word_count = 0;
    return result;
}

static int give_span(Utterance *utterance, const Attempts *attempts, const Span *span,
                     const int *starts)
{
    const Vocabulary *vocabulary = &utterance->recognizer->decoding.vocabulary;
    const Draft *draft = &attempts->draft;
    for (int i = 0; i < MAX_LANGUAGES; i++)
        utterance->listening->evidence[i] +=
            attempts->impression.languages[i] * (float)((span->to - span->from) * FRAME_SECONDS);
    for (int first = span->first, end; first < span->end; first = end + 1) {
        for (end = first; end < span->end && draft->tokens[end] < vocabulary->end;)
            end++;
        Phrase phrase;
        phrase_spell(&phrase, vocabulary, draft, starts, first, end);
        if (phrase.word_count == 0)
            continue;
        phrase.first_frame = attempts->segment->first_frame;
        for (int i = 0; i < phrase.word_count; i++)
            place_word(&phrase.words[i], attempts->segment);
        if (release_phrase(utterance, false) < 0)
            return -1;
        utterance->held = phrase;
    }
    return 0;
}

static void warn_of_no_words(const Listening *listening, const Segment *segment)
{
    if (listening->source && count_speech(segment->speech, segment->frames) >= WARNED_FRAMES)
        log_warning("%s: found no words in the sound from %.1f to %.1f s", listening->source,
                    (double)segment->first_frame * FRAME_SECONDS,
                    (double)(segment->first_frame + segment->frames) * FRAME_SECONDS);
}

static int run_pass(Utterance *utterance, Pass *pass, TokenStarts *starts)
{
    Recognizer *recognizer = utterance->recognizer;
    const Stopper stopper = utterance->listening->stopper;
    if (turn_take(&recognizer->turn, stopper, utterance->error) < 0)
        return -1;
    pass->verdict = attempt_all(&pass->attempts);
    if (pass->verdict == VERDICT_TEXT && !should_stop(stopper))
        time_tokens(recognizer, pass, starts);
    turn_leave(&recognizer->turn);
    const int cut = pass->attempts.cut, frames = pass->attempts.segment->frames;
    if (pass->verdict == VERDICT_DIVIDE)
        pass->coverage = (Coverage){{{.to = cut}, {.from = cut, .to = frames}}, 2};
    return check_stopper(stopper, utterance->error);
}

/* NOLINTNEXTLINE(misc-no-recursion): each level has less audio, and MOST_DEPTH bounds them */
static int hear(Utterance *utterance, const Segment *segment, int depth, bool is_gap)
{
    Recognizer *recognizer = utterance->recognizer;
    Pass pass = {.attempts = {.decoding = &recognizer->decoding,
                              .listening = utterance->listening,
                              .segment = segment,
                              .prompt = &utterance->prompt,
                              .language = language_asked(recognizer, utterance->listening),
                              .may_divide = depth + 1 < MOST_DEPTH,
                              .is_gap = is_gap},
                 .verdict = VERDICT_NOTHING};
    TokenStarts starts[MAX_SPANS];
    if (depth < MOST_DEPTH && count_speech(segment->speech, segment->frames) > 0 &&
        run_pass(utterance, &pass, starts) < 0)
        return -1;
    if (pass.verdict == VERDICT_NOTHING)
        warn_of_no_words(utterance->listening, segment);
    for (int i = 0; i < pass.coverage.count; i++) {
        const Span *span = &pass.coverage.spans[i];
        const Segment part = segment_part(segment, span->from, span->to);
        if ((span->end > 0 ? give_span(utterance, &pass.attempts, span, starts[i])
                           : hear(utterance, &part, depth + 1, pass.verdict == VERDICT_TEXT)) < 0)
            return -1;
    }
    return 0;
}

static int encode_prompt(Utterance *utterance)
{
    const char *prompt = utterance->listening->prompt;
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

int recognize(Recognizer *recognizer, Listening *listening, const Segment *segment,
              PhraseHandler handler, Error *error)
{
    Utterance utterance = {
        .recognizer = recognizer, .listening = listening, .handler = handler, .error = error};
    const bool heard = encode_prompt(&utterance) == 0 && hear(&utterance, segment, 0, false) == 0;
    free(utterance.prompt.ids);
    return heard ? release_phrase(&utterance, true) : -1;
}
