/* Fuzzes text on its way to a voice. Two bytes choose the language and the size of the chunks. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "src/base/words.h"
#include "src/speech/text/naming.h"
#include "src/speech/text/normalising.h"
#include "src/speech/tts/text_reader.h"
#include "src/speech/tts/wording.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

static int speak(Voice *voice, Delivery *delivery, Text sentence, const AudioSink *sink,
                 Error *error)
{
    (void)delivery, (void)sink, (void)error;
    require(sentence.size > 0 && utf8_valid_size(sentence) == sentence.size);
    for (size_t i = 0; i < sentence.size; i++)
        require((uint8_t)sentence.start[i] >= ' ');
    char *spelled = spell_out(sentence, voice->settings->voice.language);
    require(spelled && utf8_valid_size(text_of(spelled)) == strlen(spelled));
    const Wording wording = word_sentence(text_of(spelled));
    for (const char *at = wording.words; at && *at; at++)
        require(isalpha((uint8_t)*at) || strchr(" ,'.", *at));
    free(wording.words);
    free(spelled);
    for (Spelling spelling = SPELL_NOTHING; spelling <= SPELL_KEYS; spelling++)
        free(name_characters(sentence, (Naming){spelling, PUNCTUATION_ALL, true}, true));
    return 0;
}

static AudioWriter *open_writer(void *output, AudioFormat format)
{
    return audio_writer_create_quietly(
        output, &(AudioSpec){.container = AUDIO_RAW, .encoding = PCM_S16}, format);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const languages[] = {"en", "de", "ru", "hu", "el", "en-GB"};
    static Settings settings;
    if (size < 2)
        return 0;
    settings_init(&settings);
    stpcpy(settings.voice.language, languages[data[0] % COUNT_OF(languages)]);
    Voice voice = {.name = "fuzz", .settings = &settings, .format = {8000, 1}, .speak = speak};
    Error error = {0};
    Output output = {.name = "out", .error = &error, .descriptor = memfd_create("out", 0)};
    const SpeechRequest request = {.open = open_writer, .context = &output};
    TextReader *reader = text_reader_create(&voice, &request, &error);
    for (size_t at = 2, step = data[1] + 1; at < size && !error_is_set(&error); at += step) {
        const Text chunk = {(const char *)data + at, size - at < step ? size - at : step};
        if (text_reader_add_chunk(reader, chunk) == 0 && at % 3 == 0 &&
            !isinf(text_reader_patience(reader)))
            text_reader_flush(reader);
    }
    if (!error_is_set(&error))
        text_reader_finish(reader);
    require(!error_is_set(&error) || error.fault == FAULT_INPUT);
    text_reader_destroy(reader);
    output_close(&output);
    return 0;
}
