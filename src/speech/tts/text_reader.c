#include "src/speech/tts/text_reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "src/speech/text/cleaning.h"
#include "src/speech/text/normalising.h"

#define PAUSE_SECONDS 0.5
#define DOUBTFUL_PAUSE_SECONDS 1.5

/* A word or two by themselves tend to make moss-tts run on, so they join the next sentence. */
enum { SHORT_SENTENCE = 12 };

struct TextReader {
    Voice *voice;
    SpeechRequest request;
    Delivery delivery;
    Error *error;
    const StopRules *rules;
    EscapeState escape;
    Cleaner *cleaner;
    Speller *speller; /* NULL if the voice reads digits itself */
    Adapter adapter;
    int64_t spoken; /* bytes that are no longer in `text` */
    size_t held;
    char text[2 * MAX_SENTENCE];
};

static int choose_talker(TextReader *reader, Error *error)
{
    const Voice *voice = reader->voice;
    const char *saved_voice =
        reader->request.saved_voice ? reader->request.saved_voice : voice->settings->voice.name;
    reader->delivery.talker = saved_voice;
    if (!*saved_voice || voice->is_remote || voice_is_named(voice, saved_voice))
        return 0;
    if (!voice_clones(voice))
        return FAIL_FOR(FAULT_INPUT, error,
                        "only moss-tts can speak in the voice %s, and %s is speaking", saved_voice,
                        voice->talker ? voice->talker : voice->name);
    return saved_voice_load(&reader->delivery.saved_voice, voice->settings, saved_voice, error);
}

static int prepare(TextReader *reader, Error *error)
{
    const Voice *voice = reader->voice;
    if (choose_talker(reader, error) < 0)
        return -1;
    reader->cleaner = cleaner_create();
    reader->rules = stop_rules(voice->settings->voice.language);
    const bool spells =
        voice->talker || (voice->is_model && language_is(voice->settings->voice.language, "en"));
    reader->speller = spells ? speller_create() : NULL;
    return reader->cleaner && (reader->speller || !spells) ? 0 : FAIL_NO_MEMORY(error);
}

TextReader *text_reader_create(Voice *voice, const SpeechRequest *request, Error *error)
{
    TextReader *reader = allocate(sizeof *reader, error);
    if (!reader)
        return NULL;
    *reader = (TextReader){
        .voice = voice,
        .request = *request,
        .delivery = {.random = request->seed,
                     .stopper = request->stopper,
                     .pace = request->pace ? request->pace : voice->settings->voice.rate,
                     .codes = request->codes},
        .error = error,
        .adapter.error = error};
    if (prepare(reader, error) == 0)
        return reader;
    text_reader_destroy(reader);
    return NULL;
}

void text_reader_destroy(TextReader *reader)
{
    if (!reader)
        return;
    adapter_release(&reader->adapter);
    if (reader->adapter.writer)
        reader->adapter.writer->destroy(reader->adapter.writer);
    cleaner_destroy(reader->cleaner);
    speller_destroy(reader->speller);
    free(reader);
}

static int open_writer(TextReader *reader, AudioFormat format)
{
    const SpeechRequest *request = &reader->request;
    const int pace = reader->voice->codec ? USUAL_PACE : reader->delivery.pace;
    if (reader->adapter.writer)
        return 0;
    AudioWriter *writer = request->open(request->context, format);
    reader->adapter.writer = writer && pace != USUAL_PACE
                                 ? stretcher_create(writer, (float)pace / USUAL_PACE, reader->error)
                                 : writer;
    return reader->adapter.writer ? 0 : -1;
}

static int begin_audio(void *context, AudioFormat format)
{
    TextReader *reader = context;
    return open_writer(reader, format) < 0 ? -1 : adapter_begin(&reader->adapter, format);
}

static int take_audio(void *context, const float *interleaved, size_t frames)
{
    return adapter_push(&((TextReader *)context)->adapter, interleaved, frames);
}

static int speak(TextReader *reader, Text sentence)
{
    const AudioSink sink = {begin_audio, take_audio, reader};
    sentence = clean_sentence(reader->cleaner, sentence);
    if (sentence.size == 0)
        return 0;
    char *spelled = reader->speller ? spell_out(reader->speller, sentence) : NULL;
    if (reader->speller && !spelled)
        return FAIL_NO_MEMORY(reader->error);
    const int result =
        reader->voice->speak(reader->voice, &reader->delivery,
                             spelled ? text_of(spelled) : sentence, &sink, reader->error);
    free(spelled);
    return result < 0 ? -1 : adapter_flush(&reader->adapter);
}

/* Returns 0 if more text is needed. */
static size_t next_size(const TextReader *reader, Text text, bool complete)
{
    const size_t size = sentence_size(reader->rules, text, complete);
    const size_t clause = reader->request.eager && !reader->adapter.writer ? clause_size(text) : 0;
    if (clause > 0 && (size == 0 || clause < size))
        return clause;
    if (size == 0 || size >= SHORT_SENTENCE || !voice_clones(reader->voice) ||
        text_trimmed(text_from(text, size)).size == 0)
        return size;
    const size_t next = sentence_size(reader->rules, text_from(text, size), complete);
    return next > 0 ? size + next : 0;
}

static Text held_text(const TextReader *reader)
{
    return (Text){reader->text, utf8_valid_size((Text){reader->text, reader->held})};
}

static int speak_held(TextReader *reader, size_t size)
{
    const int result = speak(reader, text_trimmed((Text){reader->text, size}));
    reader->spoken += (int64_t)size;
    memmove(reader->text, reader->text + size, reader->held -= size);
    return result;
}

static int speak_sentences(TextReader *reader, bool complete)
{
    const Text text = held_text(reader);
    const size_t unread = reader->held - text.size;
    if (unread > 0 && (complete || unread >= (size_t)utf8_size(text.start[text.size])))
        return FAIL_FOR(FAULT_INPUT, reader->error, "the text is not UTF-8, from byte %lld on",
                        (long long)(reader->spoken + (int64_t)text.size + 1));
    for (size_t size; (size = next_size(reader, held_text(reader), complete)) > 0;)
        if (speak_held(reader, size) < 0)
            return -1;
    return 0;
}

static int add_plain(TextReader *reader, Text text)
{
    for (size_t size; text.size > 0; text = text_from(text, size)) {
        const size_t room = sizeof reader->text - reader->held;
        size = text.size < room ? text.size : room;
        for (size_t i = 0; i < size; i++)
            reader->text[reader->held++] = (char)(text.start[i] ? text.start[i] : ' ');
        if (speak_sentences(reader, false) < 0)
            return -1;
    }
    return 0;
}

int text_reader_add(TextReader *reader, Text text)
{
    while (text.size > 0) {
        const size_t before = text.size;
        const Text shown = escapes_skip(&reader->escape, &text);
        reader->spoken += (int64_t)(before - text.size - shown.size);
        if (add_plain(reader, shown) < 0)
            return -1;
    }
    return 0;
}

int text_reader_add_chunk(TextReader *reader, Text text)
{
    const bool spaced = reader->escape == ESCAPE_NONE && lacks_space(held_text(reader), text);
    reader->spoken -= spaced;
    return spaced && add_plain(reader, text_of(" ")) < 0 ? -1 : text_reader_add(reader, text);
}

double text_reader_patience(const TextReader *reader)
{
    const Text text = held_text(reader);
    const SentenceEnding ending = sentence_ending(reader->rules, text);
    if (ending == SENTENCE_MAY_END)
        return DOUBTFUL_PAUSE_SECONDS;
    return ending == SENTENCE_ENDED || sentence_size(reader->rules, text, false) > 0 ? PAUSE_SECONDS
                                                                                     : INFINITY;
}

int text_reader_flush(TextReader *reader)
{
    const Text text = held_text(reader);
    return speak_held(reader, sentence_ending(reader->rules, text) == SENTENCE_OPEN
                                  ? sentence_size(reader->rules, text, false)
                                  : text.size);
}

int text_reader_finish(TextReader *reader)
{
    if (speak_sentences(reader, true) < 0)
        return -1;
    if (reader->request.codes)
        return 0;
    return open_writer(reader, reader->voice->format) < 0 ? -1 : adapter_finish(&reader->adapter);
}

int speak_text(Voice *voice, const SpeechRequest *request, Text text, Error *error)
{
    TextReader *reader = text_reader_create(voice, request, error);
    const int result =
        reader && text_reader_add(reader, text) == 0 ? text_reader_finish(reader) : -1;
    text_reader_destroy(reader);
    return result;
}
