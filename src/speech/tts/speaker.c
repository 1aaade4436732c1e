#include "src/speech/tts/speaker.h"

#include <stdlib.h>
#include <string.h>

#include "src/formats/audio/adapter.h"
#include "src/formats/audio/stretcher.h"
#include "src/speech/text/cleaning.h"
#include "src/speech/text/spelling.h"

/* A word or two by themselves tend to make a model run on, so they join the next sentence. */
enum { SHORT_SENTENCE = 12 };

struct Speaker {
    Voice *voice;
    SpeechRequest request;
    Delivery delivery;
    Error *error;
    Cleaner *cleaner;
    Speller *speller; /* NULL if the voice reads digits itself */
    Adapter adapter;
    int64_t spoken; /* bytes before `text` */
    size_t held;
    char text[2 * MAX_SENTENCE];
};

static int prepare(Speaker *speaker, Error *error)
{
    const Voice *voice = speaker->voice;
    const char *talker =
        speaker->request.talker ? speaker->request.talker : voice->settings->voice.name;
    if (*talker && !voice->is_model)
        return FAIL_FOR(FAULT_INPUT, error,
                        "only moss-tts can speak in the voice %s, and %s is speaking", talker,
                        voice->name);
    if (*talker && talker_load(&speaker->delivery.talker, voice->settings, talker, error) < 0)
        return -1;
    speaker->cleaner = cleaner_create();
    speaker->speller = voice->is_model ? speller_create() : NULL;
    return speaker->cleaner && (speaker->speller || !voice->is_model) ? 0 : FAIL_NO_MEMORY(error);
}

Speaker *speaker_create(Voice *voice, const SpeechRequest *request, Error *error)
{
    Speaker *speaker = malloc(sizeof *speaker);
    if (!speaker) {
        error_describe(error, "out of memory");
        return NULL;
    }
    *speaker = (Speaker){.voice = voice,
                         .request = *request,
                         .delivery = {.random = request->seed, .stopper = request->stopper},
                         .error = error,
                         .adapter.error = error};
    if (prepare(speaker, error) == 0)
        return speaker;
    speaker_destroy(speaker);
    return NULL;
}

void speaker_destroy(Speaker *speaker)
{
    if (!speaker)
        return;
    adapter_release(&speaker->adapter);
    if (speaker->adapter.writer)
        speaker->adapter.writer->destroy(speaker->adapter.writer);
    cleaner_destroy(speaker->cleaner);
    speller_destroy(speaker->speller);
    free(speaker);
}

static int open_writer(Speaker *speaker, AudioFormat format)
{
    const SpeechRequest *request = &speaker->request;
    const int pace = request->pace ? request->pace : speaker->voice->settings->voice.rate;
    if (speaker->adapter.writer)
        return 0;
    AudioWriter *writer = request->open(request->context, format);
    speaker->adapter.writer =
        writer && pace != USUAL_PACE
            ? stretcher_create(writer, (float)pace / USUAL_PACE, speaker->error)
            : writer;
    return speaker->adapter.writer ? 0 : -1;
}

static int begin_audio(void *context, AudioFormat format)
{
    Speaker *speaker = context;
    return open_writer(speaker, format) < 0 ? -1 : adapter_begin(&speaker->adapter, format);
}

static int take_audio(void *context, const float *interleaved, size_t frames)
{
    return adapter_push(&((Speaker *)context)->adapter, interleaved, frames);
}

static int speak(Speaker *speaker, Text sentence)
{
    const AudioSink sink = {begin_audio, take_audio, speaker};
    sentence = clean_sentence(speaker->cleaner, sentence);
    if (sentence.size == 0)
        return 0;
    char *spelled = speaker->speller ? spell_out(speaker->speller, sentence) : NULL;
    if (speaker->speller && !spelled)
        return FAIL_NO_MEMORY(speaker->error);
    const int result =
        speaker->voice->speak(speaker->voice, &speaker->delivery,
                              spelled ? text_of(spelled) : sentence, &sink, speaker->error);
    free(spelled);
    return result < 0 ? -1 : adapter_flush(&speaker->adapter);
}

/* Returns 0 if more text is needed. */
static size_t next_size(const Speaker *speaker, Text text, bool complete)
{
    const size_t size = sentence_size(text, complete);
    const size_t clause =
        speaker->request.eager && !speaker->adapter.writer ? clause_size(text) : 0;
    if (clause > 0 && (size == 0 || clause < size))
        return clause;
    if (size == 0 || size >= SHORT_SENTENCE || !speaker->voice->is_model ||
        text_trimmed(text_from(text, size)).size == 0)
        return size;
    const size_t next = sentence_size(text_from(text, size), complete);
    return next > 0 ? size + next : 0;
}

static int speak_sentences(Speaker *speaker, bool complete)
{
    Text text = {speaker->text, utf8_valid_size((Text){speaker->text, speaker->held})};
    const size_t unread = speaker->held - text.size;
    if (unread > 0 && (complete || unread >= (size_t)utf8_size(text.start[text.size])))
        return FAIL_FOR(FAULT_INPUT, speaker->error, "the text is not UTF-8, from byte %lld on",
                        (long long)(speaker->spoken + (int64_t)text.size + 1));
    for (size_t size; (size = next_size(speaker, text, complete)) > 0; text = text_from(text, size))
        if (speak(speaker, text_trimmed((Text){text.start, size})) < 0)
            return -1;
    speaker->spoken += text.start - speaker->text;
    memmove(speaker->text, text.start, speaker->held = text.size + unread);
    return 0;
}

int speaker_add(Speaker *speaker, Text text)
{
    for (size_t size; text.size > 0; text = text_from(text, size)) {
        const size_t room = sizeof speaker->text - speaker->held;
        size = text.size < room ? text.size : room;
        for (size_t i = 0; i < size; i++)
            speaker->text[speaker->held++] = (char)(text.start[i] ? text.start[i] : ' ');
        if (speak_sentences(speaker, false) < 0)
            return -1;
    }
    return 0;
}

int speaker_finish(Speaker *speaker)
{
    return speak_sentences(speaker, true) < 0 || open_writer(speaker, speaker->voice->format) < 0
               ? -1
               : adapter_finish(&speaker->adapter);
}

int speak_text(Voice *voice, const SpeechRequest *request, Text text, Error *error)
{
    Speaker *speaker = speaker_create(voice, request, error);
    const int result = speaker && speaker_add(speaker, text) == 0 ? speaker_finish(speaker) : -1;
    speaker_destroy(speaker);
    return result;
}
