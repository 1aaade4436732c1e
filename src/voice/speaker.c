#include "src/voice/speaker.h"

#include <stdlib.h>
#include <string.h>

#include "src/voice/sentences.h"

/* A word or two by themselves tend to make a model run on, so they join the next sentence. */
enum { SHORT_SENTENCE = 12 };

struct Speaker {
    Voice *voice;
    AudioSink sink;
    Error *error;
    bool begun;
    int64_t spoken; /* bytes before `text` */
    size_t held;
    char text[2 * MAX_SENTENCE];
};

Speaker *speaker_create(Voice *voice, AudioSink sink, Error *error)
{
    Speaker *speaker = malloc(sizeof *speaker);
    if (speaker)
        *speaker = (Speaker){.voice = voice, .sink = sink, .error = error};
    else
        error_describe(error, "out of memory");
    return speaker;
}

void speaker_destroy(Speaker *speaker)
{
    free(speaker);
}

static int begin_audio(void *context, AudioFormat format)
{
    Speaker *speaker = context;
    const bool first = !speaker->begun;
    speaker->begun = true;
    return first ? speaker->sink.begin(speaker->sink.context, format) : 0;
}

static int take_audio(void *context, const float *interleaved, size_t frames)
{
    const Speaker *speaker = context;
    return speaker->sink.samples(speaker->sink.context, interleaved, frames);
}

static int speak(Speaker *speaker, Text sentence)
{
    const AudioSink sink = {begin_audio, take_audio, speaker};
    return sentence.size > 0
               ? speaker->voice->speak(speaker->voice, sentence, &sink, speaker->error)
               : 0;
}

static int speak_sentences(Speaker *speaker, bool complete)
{
    Text text = {speaker->text, utf8_valid_size((Text){speaker->text, speaker->held})};
    const size_t unread = speaker->held - text.size;
    if (unread > 0 && (complete || unread >= (size_t)utf8_size(text.start[text.size])))
        return FAIL(speaker->error, "the text is not UTF-8, from byte %lld on",
                    (long long)(speaker->spoken + (int64_t)text.size + 1));
    for (size_t size; (size = sentence_size(text, complete)) > 0; text = text_from(text, size)) {
        if (size < SHORT_SENTENCE && text_trimmed(text_from(text, size)).size > 0) {
            const size_t next = sentence_size(text_from(text, size), complete);
            if (next == 0)
                break;
            size += next;
        }
        if (speak(speaker, text_trimmed((Text){text.start, size})) < 0)
            return -1;
    }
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
    return speak_sentences(speaker, true) < 0 ? -1 : begin_audio(speaker, speaker->voice->format);
}
