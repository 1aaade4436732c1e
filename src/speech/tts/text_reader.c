#include "src/speech/tts/text_reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "src/speech/stt/languages.h"
#include "src/speech/text/normalising.h"
#include "src/speech/tts/loudness.h"
#include "src/speech/tts/wording.h"

#define PAUSE_SECONDS 0.5
#define DOUBTFUL_PAUSE_SECONDS 1.5

/* A word or two by themselves tend to make moss-tts run on, so they join the next sentence. */
enum { SHORT_SENTENCE = 12 };

struct TextReader {
    Voice *voice;
    Voice *stand_in; /* is `voice`, if the request's language called for another */
    LanguageTag language;
    SpeechRequest request;
    Delivery delivery;
    Error *error;
    const StopRules *rules;
    EscapeState escape;
    Cleaner *cleaner;
    Amplifier amplifier;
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

static int refuse_language(const TextReader *reader, const char *reason)
{
    *reader->error = (Error){0};
    return FAIL_FOR(FAULT_INPUT, reader->error, "no voice speaks the language %s: %s",
                    reader->language.text, reason);
}

/* Also takes a name or a code of three letters. Returns false for what is no language tag. */
static bool parse_language(LanguageTag *tag, const char *typed)
{
    const char *code = language_code(typed);
    *tag = language_tag(typed);
    if (code && strcspn(tag->text, "-") > 2 && !language_is(typed, "yue cmn"))
        *tag = language_tag(code);
    const size_t letters = strspn(tag->text, "abcdefghijklmnopqrstuvwxyz");
    return letters >= 2 && letters <= 3 &&
           !tag->text[strspn(tag->text, "abcdefghijklmnopqrstuvwxyz0123456789-")];
}

/* A client that names a server's talker or a saved voice knows what that speaks. */
static int choose_language(TextReader *reader)
{
    const Voice *voice = reader->voice;
    const char *wanted = reader->request.language, *talker = reader->request.saved_voice;
    reader->language = language_tag(voice->settings->voice.language);
    if (!wanted || !*wanted)
        return 0;
    if (!parse_language(&reader->language, wanted))
        return FAIL_FOR(FAULT_INPUT, reader->error,
                        "the language must be a code such as de or pt-BR, not %.32s",
                        reader->language.text);
    if (voice_speaks(voice, reader->language.text) || (talker && !voice->talker))
        return 0;
    if (talker)
        return FAIL_FOR(FAULT_INPUT, reader->error, "the voice %s speaks only English, not %s",
                        voice->talker, reader->language.text);
    reader->voice = reader->stand_in =
        espeak_voice_open(voice->settings, reader->language.text, USUAL_PACE, &(Error){0});
    return reader->voice ? 0 : refuse_language(reader, "install espeak-ng");
}

static int prepare(TextReader *reader, Error *error)
{
    if (choose_language(reader) < 0 || (!reader->stand_in && choose_talker(reader, error) < 0))
        return -1;
    reader->cleaner = cleaner_create(reader->voice->words);
    reader->rules = stop_rules(reader->language.text);
    return reader->cleaner ? 0 : FAIL_NO_MEMORY(error);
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
                     .pitch = request->pitch ? request->pitch : USUAL_PITCH,
                     .codes = request->codes,
                     .listing = request->listing},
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
    voice_close(reader->stand_in);
    free(reader);
}

/* A voice without a codec gets its pitch by being played faster, and then stretched back. */
static int resampled_pitch(const TextReader *reader)
{
    return reader->voice->codec ? USUAL_PITCH : reader->delivery.pitch;
}

static int open_writer(TextReader *reader, AudioFormat format)
{
    const SpeechRequest *request = &reader->request;
    const int pace = reader->voice->codec ? USUAL_PACE : reader->delivery.pace,
              pitch = resampled_pitch(reader);
    if (reader->adapter.writer)
        return 0;
    AudioWriter *writer = request->open(request->context, format);
    reader->adapter.writer =
        writer && pace != pitch
            ? stretcher_create(writer, (float)pace / (float)pitch, reader->error)
            : writer;
    return reader->adapter.writer ? 0 : -1;
}

static int begin_audio(void *context, AudioFormat format)
{
    TextReader *reader = context;
    const AudioFormat played = {format.rate * resampled_pitch(reader) / USUAL_PITCH,
                                format.channels};
    return open_writer(reader, format) < 0
               ? -1
               : adapter_begin(&reader->adapter, is_valid_format(played) ? played : format);
}

static int take_audio(void *context, const float *interleaved, size_t frames)
{
    return adapter_push(&((TextReader *)context)->adapter, interleaved, frames);
}

static int synthesise(TextReader *reader, Voice *voice, Text sentence)
{
    Amplifier *amplifier = &reader->amplifier;
    const AudioSink sink = {amplifier_begin, amplifier_push, amplifier};
    const int percents =
        voice->settings->voice.volume * (100 - reader->request.softening) * (100 + voice->boost);
    amplifier->next = (AudioSink){begin_audio, take_audio, reader};
    amplifier->gain = (float)percents / 1e6f;
    if (reader->request.listing && !voice->talker) {
        fprintf(reader->request.listing, "%.*s\n(%s chooses its own sounds)\n", (int)sentence.size,
                sentence.start, voice->name);
        return 0;
    }
    if (voice->speak(voice, &reader->delivery, sentence, &sink, reader->error) == 0)
        return amplifier_flush(amplifier) < 0 ? -1 : adapter_flush(&reader->adapter);
    const bool never_spoke =
        reader->stand_in && !amplifier->channels && reader->error->fault == FAULT_OURS;
    return never_spoke ? refuse_language(reader, "espeak-ng does not know it") : -1;
}

/* Applies the dictionary, and writes out what a model cannot read. */
static int speak_clean(TextReader *reader, Voice *voice, Text sentence)
{
    const bool spells =
        voice->talker ||
        (voice->is_model && language_is(reader->language.text, "en") && may_be_english(sentence));
    char *respelled =
        voice->dictionary ? dictionary_apply(voice->dictionary, sentence, voice->talker) : NULL;
    sentence = respelled ? text_of(respelled) : sentence;
    char *spelled = spells ? spell_out(sentence, reader->language.text) : NULL;
    const int result = (voice->dictionary && !respelled) || (spells && !spelled)
                           ? FAIL_NO_MEMORY(reader->error)
                           : synthesise(reader, voice, spelled ? text_of(spelled) : sentence);
    free(respelled);
    free(spelled);
    return result;
}

/* Returns NULL unless the built-in voice cannot read the sentence's script, and espeak-ng can. */
static Voice *open_for_script(const TextReader *reader, Text sentence)
{
    const char *language =
        reader->voice->talker && !reader->request.codes ? foreign_language(sentence) : NULL;
    Voice *espeak = language ? espeak_voice_open(reader->voice->settings, language,
                                                 reader->delivery.pace, &(Error){0})
                             : NULL;
    if (espeak)
        log_warning("the built-in voice reads only Latin letters, so espeak-ng's \"%s\" speaks a "
                    "sentence (voice.language can choose another)",
                    language);
    return espeak;
}

static int speak(TextReader *reader, Text sentence)
{
    sentence = clean_sentence(reader->cleaner, sentence);
    if (sentence.size == 0)
        return 0;
    Voice *espeak = open_for_script(reader, sentence);
    const int result = speak_clean(reader, espeak ? espeak : reader->voice, sentence);
    voice_close(espeak);
    return result;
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
    if (reader->request.codes || reader->request.listing)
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
