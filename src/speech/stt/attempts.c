/*
 * Whisper was trained on windows of 30 s. A shorter one is several times cheaper and nearly always
 * gives the same text, and when it does not, the text repeats itself or is improbable. So audio is
 * tried in a short window, then in the full one, and then in halves or with some randomness.
 */
#include "src/speech/stt/attempts.h"

#include <math.h>

#include "src/base/words.h"
#include "src/speech/stt/coverage.h"

/* OpenAI's thresholds. */
#define NO_SPEECH 0.6f
#define IMPROBABLE (-1.0f)
#define REPETITIVE 2.4f

#define ONLY_SOUND 0.95f /* the probabilities of no speech and of a sound's description, added */
#define CONVINCING (-0.5f)
#define OTHER_LANGUAGE 1.2f /* its lead in probability, summed over neighbouring slices */
#define NO_LEAD 0.1f
#define SURE_OF_LANGUAGE 0.8f
#define SURE_AFTER_SECONDS 3

enum {
    LEAST_POSITIONS = 500,
    SPARE_POSITIONS = 128,
    TRAILING_FRAMES = 3,   /* by which the detector's speech may outlast the last timestamp */
    LONG_LOOP_FRAMES = 40, /* from these lengths on, audio that fails is divided */
    LONG_BLANK_FRAMES = 125,
    SHORT_GAP_FRAMES = 20,
    MOST_REPEATS = 4,
    SLICE_FRAMES = 25, /* whose language is judged apart */
    CUT_REACH = 20,
};

/* A short or doubtful utterance is taken to be in the language of those before it. */
static int detect_language(const Attempts *attempts)
{
    const float *chances = attempts->impression.languages;
    const float seconds = (float)(attempts->segment->frames * FRAME_SECONDS);
    const int own = index_of_largest(chances, MAX_LANGUAGES);
    if (chances[own] > SURE_OF_LANGUAGE && seconds > SURE_AFTER_SECONDS)
        return own;
    float evidence[MAX_LANGUAGES];
    for (int i = 0; i < MAX_LANGUAGES; i++)
        evidence[i] = attempts->listening->evidence[i] + chances[i] * seconds;
    return index_of_largest(evidence, MAX_LANGUAGES);
}

/* Whisper writes a window in one language, and garbles any other. Returns a frame, or 0. */
static int find_change_of_language(Attempts *attempts)
{
    const int frames = attempts->segment->frames, slices = frames / SLICE_FRAMES;
    float leads[MAX_LANGUAGES] = {0}, best = OTHER_LANGUAGE;
    int firsts[MAX_LANGUAGES] = {0}, edge = 0;
    for (int slice = 0; slice < slices && slices > 2; slice++) {
        Impression part;
        decoding_judge(attempts->decoding, slice * frames / slices * FRAME_POSITIONS,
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

static bool listen_in(Attempts *attempts, int positions)
{
    const Segment *segment = attempts->segment;
    if (!decoding_listen(attempts->decoding, segment->samples, (size_t)segment->frames * FRAME,
                         positions, attempts->listening->stopper))
        return false;
    decoding_judge(attempts->decoding, 0, positions, &attempts->impression);
    attempts->request.language =
        attempts->language >= 0 ? attempts->language : detect_language(attempts);
    attempts->request.most_repeats = positions == WHISPER_POSITIONS ? MOST_REPEATS : 0;
    return true;
}

static void write_draft(Attempts *attempts, Draft *draft)
{
    decoding_write(attempts->decoding, &attempts->request, draft);
    draft->no_speech_probability = attempts->impression.no_speech;
}

/* The first token is always a timestamp. */
static bool is_empty(const Draft *draft)
{
    return draft->count < 2;
}

static bool is_repetitive(const Draft *draft)
{
    return draft->ending != DRAFT_COMPLETE || draft->compression_ratio > REPETITIVE;
}

static float sound_score(const Draft *draft)
{
    return draft->no_speech_probability + draft->sound_probability;
}

/* Barred from writing [Music], Whisper writes "Thank you", which is probable enough to pass. */
static bool is_only_sound(const Draft *draft)
{
    return sound_score(draft) > ONLY_SOUND && draft->mean_log_probability < CONVINCING;
}

static bool is_not_speech(const Draft *draft)
{
    return is_only_sound(draft) ||
           (draft->no_speech_probability > NO_SPEECH && draft->mean_log_probability < IMPROBABLE);
}

static bool is_good(const Draft *draft)
{
    return !is_empty(draft) && !is_repetitive(draft) && !is_only_sound(draft) &&
           draft->mean_log_probability >= IMPROBABLE;
}

static bool is_better(const Draft *draft, const Draft *than)
{
    if (is_empty(draft) || is_empty(than))
        return !is_empty(draft);
    return is_repetitive(draft) == is_repetitive(than)
               ? draft->mean_log_probability > than->mean_log_probability
               : is_repetitive(than);
}

/* A prompt can be the cause of the trouble, so these go without it. */
static void try_sampling(Attempts *attempts)
{
    static const float temperatures[] = {0.2f, 0.5f, 0.8f};
    DraftRequest *request = &attempts->request, best = *request;
    request->prompt = NULL;
    for (size_t i = 0; i < COUNT_OF(temperatures) && !is_good(&attempts->draft); i++) {
        Draft draft;
        request->temperature = fmaxf(temperatures[i], attempts->listening->temperature);
        write_draft(attempts, &draft);
        if (is_better(&draft, &attempts->draft)) {
            attempts->draft = draft;
            best = *request;
        }
    }
    decoding_reread(attempts->decoding, &best, &attempts->draft);
}

static int speech_end(const Segment *segment)
{
    int end = segment->frames;
    while (end > 0 && !is_speech(segment->speech[end - 1]))
        end--;
    return (end - TRAILING_FRAMES) * FRAME_POSITIONS;
}

Verdict attempt_all(Attempts *attempts)
{
    const Listening *listening = attempts->listening;
    const Segment *segment = attempts->segment;
    Draft *draft = &attempts->draft;
    attempts->request = (DraftRequest){.prompt = attempts->prompt,
                                       .translate = listening->translate,
                                       .temperature = listening->temperature,
                                       .speech_end = speech_end(segment),
                                       .stopper = listening->stopper};
    const int frames = segment->frames, needed = frames * FRAME_POSITIONS + SPARE_POSITIONS;
    const int fitted = (int)fmin(fmax(needed, LEAST_POSITIONS), WHISPER_POSITIONS);
    if (!listen_in(attempts, fitted))
        return VERDICT_NOTHING;
    if (attempts->may_divide && attempts->language < 0 &&
        (attempts->cut = find_change_of_language(attempts)) > 0)
        return VERDICT_DIVIDE;
    write_draft(attempts, draft);
    /* More often than a word, this is a laugh or the end of a long word. */
    if (attempts->is_gap && frames < SHORT_GAP_FRAMES)
        return is_good(draft) && sound_score(draft) < ONLY_SOUND / 2 ? VERDICT_TEXT
                                                                     : VERDICT_NOTHING;
    if (!is_good(draft) && fitted < WHISPER_POSITIONS) {
        if (!listen_in(attempts, WHISPER_POSITIONS))
            return VERDICT_NOTHING;
        write_draft(attempts, draft);
    }
    if (is_good(draft))
        return VERDICT_TEXT;
    /* Sampling would lose words that really are repeated, and music may hide a few words. */
    const bool blank = is_empty(draft) || is_not_speech(draft);
    if (attempts->may_divide && frames >= (blank ? LONG_BLANK_FRAMES : LONG_LOOP_FRAMES) &&
        (blank || is_repetitive(draft))) {
        attempts->cut = pause_near(segment, frames / 2, frames / 4);
        return VERDICT_DIVIDE;
    }
    if (!is_not_speech(draft))
        try_sampling(attempts);
    return is_empty(draft) || is_not_speech(draft) ? VERDICT_NOTHING : VERDICT_TEXT;
}
