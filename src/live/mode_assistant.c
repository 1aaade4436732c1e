/* mode = "assistant": the audio loop segments the microphone, and another thread answers. */
#include <stdlib.h>

#include "src/base/threads.h"
#include "src/live/barge_in.h"
#include "src/live/mode.h"
#include "src/live/speech_queue.h"
#include "src/speech/dialogue.h"
#include "src/speech/shared_models.h"

#define ROOM_SECONDS 0.1 /* for a room's echo to fade */
#define ECHO_SHARE 0.8

enum {
    BLOCK = SPEECH_RATE / BARGE_BLOCKS_PER_SECOND,
    TALKING_FRAMES = 3,
    ECHO_FRAMES = 8, /* speech this soon after the voice may be its echo */
    MAX_SAMPLES = MAX_SEGMENT_FRAMES * FRAME,
};

typedef struct {
    Cue cue;
    bool may_be_echo;
    size_t count; /* 0 for none */
    float speech[MAX_SEGMENT_FRAMES];
    float samples[MAX_SAMPLES]; /* last, since only the used part is copied */
} Question;

typedef struct {
    SharedModels *models;
    SpeechQueue *speech;

    /* Used only by the audio loop. */
    Segmenter *segmenter;
    Barge barge;
    int block_samples;
    double block_energy;
    int64_t heard, last_ignored; /* in samples */
    int64_t interruptions;

    /* Used only by the assistant's thread. */
    Dialogue *dialogue;
    RecognitionModels recognition;
    Question current;
    pthread_t thread;
    bool started;

    pthread_mutex_t lock; /* guards the fields below */
    pthread_cond_t asked;
    Question waiting;
    Excerpt question, answer;
    bool thinking;
    int64_t turns;
} Assistant;

/* A segment is appended to a question that is still waiting, or replaces it if both do not fit. */
static int take_segment(void *context, const Segment *segment)
{
    Assistant *assistant = context;
    Question *waiting = &assistant->waiting;
    const size_t count = (size_t)segment->frames * FRAME;
    pthread_mutex_lock(&assistant->lock);
    waiting->count = waiting->count + count <= MAX_SAMPLES ? waiting->count : 0;
    memcpy(waiting->samples + waiting->count, segment->samples, count * sizeof(float));
    memcpy(waiting->speech + waiting->count / FRAME, segment->speech,
           segment->frames * sizeof(float));
    waiting->count += count;
    waiting->cue = speech_queue_cue(assistant->speech,
                                    (Stopper){shared_models_is_closing, assistant->models}, NULL);
    waiting->may_be_echo = assistant->last_ignored > 0 &&
                           (segment->first_frame - ECHO_FRAMES) * FRAME < assistant->last_ignored;
    pthread_cond_signal(&assistant->asked);
    pthread_mutex_unlock(&assistant->lock);
    return 0;
}

/* What is played is heard at most `round_trip` seconds later. */
static void check_barge_in(Assistant *assistant, double round_trip)
{
    const int run = segmenter_speech_run(assistant->segmenter);
    const BargeVerdict verdict =
        barge_step(&assistant->barge,
                   (BargeBlock){(float)(assistant->block_energy / BLOCK),
                                speech_queue_is_sounding(assistant->speech), run > 0,
                                (int)((round_trip + ROOM_SECONDS) * BARGE_BLOCKS_PER_SECOND)});
    if (verdict == BARGE_IGNORE) {
        segmenter_forget(assistant->segmenter);
        assistant->last_ignored = assistant->heard;
    }
    /* If the user goes on talking, the pending answer is cancelled. */
    if (verdict == BARGE_INTERRUPT || (verdict == BARGE_LISTEN && run >= TALKING_FRAMES))
        speech_queue_stop(assistant->speech);
    speech_queue_hold(assistant->speech, verdict == BARGE_PAUSE);
    assistant->interruptions += verdict == BARGE_INTERRUPT;
}

static void hear(Live *live, const float *samples, size_t count)
{
    Assistant *assistant = live->state;
    segmenter_push(assistant->segmenter, samples, count);
    live->meters->speech = segmenter_activity(assistant->segmenter);
    for (size_t i = 0; i < count; i++) {
        assistant->heard++;
        assistant->block_energy += samples[i] * samples[i];
        if (++assistant->block_samples < BLOCK)
            continue;
        check_barge_in(assistant, devices_round_trip(live->devices));
        assistant->block_samples = 0;
        assistant->block_energy = 0;
    }
}

/*
 * Whether `heard` mostly repeats the words of `said`. This catches our own echo when the speaker's
 * latency is far above what its device reports.
 */
static bool repeats(const char *heard, const char *said)
{
    int words = 0, found = 0;
    for (size_t size; *heard; heard += size + (heard[size] != '\0')) {
        char word[32];
        size = strcspn(heard, " .,!?;:\"");
        snprintf(word, sizeof word, "%.*s", (int)size, heard);
        words += size > 0;
        found += size > 0 && strcasestr(said, word);
    }
    return found >= ECHO_SHARE * words;
}

static void note_turn(Assistant *assistant, const char *question, const Excerpt *answer)
{
    pthread_mutex_lock(&assistant->lock);
    if (question) {
        assistant->question.text[0] = '\0';
        excerpt_add(&assistant->question, text_of(question));
        assistant->turns++;
    }
    assistant->answer = *answer;
    pthread_mutex_unlock(&assistant->lock);
}

static int add_phrase(void *context, Phrase *phrase)
{
    char *heard = context;
    const size_t size = strlen(heard);
    if (size + 1 + strlen(phrase->text) < MAX_PHRASE_TEXT)
        stpcpy(stpcpy(heard + size, size ? phrase->space : ""), phrase->text);
    return 0;
}

static int answer(Assistant *assistant, Question *question, Error *error)
{
    const Segment segment = {0, (int)(question->count / FRAME), question->samples,
                             question->speech};
    char heard[MAX_PHRASE_TEXT] = "";
    if (recognize(assistant->recognition.recognizer, &assistant->recognition.options, &segment,
                  (PhraseHandler){add_phrase, heard}, error) < 0)
        return -1;
    if (!*heard || (question->may_be_echo && repeats(heard, assistant->answer.text)))
        return 0;
    Excerpt said = {""};
    note_turn(assistant, heard, &said);
    question->cue.error = error;
    const SpeechRequest request = {.eager = true,
                                   .stopper = {cue_is_cancelled, &question->cue},
                                   .open = cue_open_writer,
                                   .context = &question->cue};
    TextReader *reader = dialogue_ask(assistant->dialogue, text_of(heard), error) < 0
                             ? NULL
                             : text_reader_create(assistant->models->voice, &request, error);
    int result =
        reader ? speak_reply(assistant->dialogue, reader, request.stopper, &said, error) : -1;
    note_turn(assistant, NULL, &said);
    result = result < 0 ? -1 : text_reader_finish(reader);
    text_reader_destroy(reader);
    return result;
}

/* Waits for a question. Returns false when the models are closing. */
static bool next_question(Assistant *assistant)
{
    Question *waiting = &assistant->waiting;
    pthread_mutex_lock(&assistant->lock);
    assistant->thinking = false;
    while (waiting->count == 0 && !assistant->models->closing)
        pthread_cond_wait(&assistant->asked, &assistant->lock);
    memcpy(&assistant->current, waiting,
           offsetof(Question, samples) + waiting->count * sizeof(float));
    waiting->count = 0;
    assistant->thinking = true;
    pthread_mutex_unlock(&assistant->lock);
    return !assistant->models->closing;
}

static void *answer_questions(void *context)
{
    Assistant *assistant = context;
    while (next_question(assistant)) {
        Error error = {0};
        if (answer(assistant, &assistant->current, &error) < 0 && error.fault != FAULT_STOPPED)
            log_warning("assistant: %s", error.message);
    }
    return NULL;
}

static int prepare(Assistant *assistant, Error *error)
{
    const Settings *settings = &assistant->models->settings;
    const int pause_frames = (int)lround(settings->assistant.pause_ms / (1000 * FRAME_SECONDS));
    if (shared_models_recognition(assistant->models, &assistant->recognition, error) < 0 ||
        !(assistant->dialogue = dialogue_open(settings, SPOKEN_PROMPT, 0, error)))
        return -1;
    assistant->recognition.options.stopper = (Stopper){shared_models_is_closing, assistant->models};
    assistant->segmenter =
        segmenter_create(assistant->recognition.detector, pause_frames, take_segment, assistant);
    if (!assistant->segmenter)
        return FAIL_NO_MEMORY(error);
    assistant->started = thread_start(&assistant->thread, answer_questions, assistant, error) == 0;
    return assistant->started ? 0 : -1;
}

/* `models->closing` must be set first, which is what ends the thread. */
static void destroy(void *state)
{
    Assistant *assistant = state;
    pthread_mutex_lock(&assistant->lock);
    pthread_cond_signal(&assistant->asked);
    pthread_mutex_unlock(&assistant->lock);
    if (assistant->started)
        pthread_join(assistant->thread, NULL);
    segmenter_destroy(assistant->segmenter);
    dialogue_close(assistant->dialogue);
    free(assistant);
}

static int load(void *context, Error *error)
{
    Live *live = context;
    Assistant *assistant = allocate(sizeof *assistant, error);
    if (!assistant)
        return -1;
    assistant->models = live->models;
    assistant->speech = live->speech;
    pthread_mutex_init(&assistant->lock, NULL);
    pthread_cond_init(&assistant->asked, NULL);
    if (prepare(assistant, error) < 0) {
        destroy(assistant);
        return -1;
    }
    live->state = assistant;
    return 0;
}

static json_t *report(const Live *live, bool with_words)
{
    Assistant *assistant = live->state;
    pthread_mutex_lock(&assistant->lock);
    const char *state = speech_queue_is_sounding(assistant->speech) ? "speaking"
                        : assistant->thinking                       ? "thinking"
                                                                    : "listening";
    json_t *status =
        json_pack("{ss sI sI ss* ss*}", "state", state, "turns", (json_int_t)assistant->turns,
                  "interruptions", (json_int_t)assistant->interruptions, "question",
                  with_words ? assistant->question.text : NULL, "answer",
                  with_words ? assistant->answer.text : NULL);
    pthread_mutex_unlock(&assistant->lock);
    return status;
}

/* The assistant's threads inherit the low priority, so that they never hold up the audio loop. */
static int create(Live *live, const Live *running, Error *error)
{
    if (!running || running->models != live->models)
        return run_at_low_priority(load, live, error);
    live->state = running->state;
    return 0;
}

static DeviceUse device_use(const Live *live)
{
    (void)live;
    return (DeviceUse){{SPEECH_RATE, SPEECH_RATE}, {SPOKEN_RATE, SPOKEN_RATE}, true};
}

const Mode mode_assistant = {.name = "assistant",
                             .assists = true,
                             .create = create,
                             .destroy = destroy,
                             .device_use = device_use,
                             .hear = hear,
                             .status = report};
