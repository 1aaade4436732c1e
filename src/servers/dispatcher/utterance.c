#include "src/servers/dispatcher/utterance.h"

#include "src/base/json.h"
#include "src/formats/audio/reader.h"
#include "src/servers/control/client.h"
#include "src/speech/text/sentences.h"

/* Marks inside a sentence are placed by this, since cutting there would spoil its melody. */
#define BYTES_PER_SECOND 15.0

enum { PATIENCE_SECONDS = 3600 }; /* the daemon times its voices itself */

typedef struct {
    const UtteranceOptions *options;
    const Mark *next_mark;
    size_t start, end; /* of the sentence */
    AudioReader reader;
    bool paused;
} Utterance;

static void send_marks_up_to(Utterance *utterance, size_t offset)
{
    for (; !utterance->paused && utterance->next_mark->offset <= offset; utterance->next_mark++) {
        const Text name = utterance->next_mark->name;
        printf("700-%.*s\n700 INDEX MARK\n", (int)name.size, name.start);
        utterance->paused = *utterance->options->pause_due && text_starts_with(name, "__spd_");
    }
}

static int begin_audio(void *context, AudioFormat format)
{
    (void)context, (void)format;
    return 0;
}

/* A line feed and the escape itself are escaped, as in HDLC. */
static int send_audio(void *context, const float *samples, size_t frames)
{
    enum { ESCAPE = 0x7D, FLIPPED = 0x20 };
    Utterance *utterance = context;
    const AudioReader *reader = &utterance->reader;
    const double pace =
        json_number_value(json_object_get(utterance->options->request, "rate")) / 100;
    const size_t reached = utterance->start + (size_t)(reader->seconds * pace * BYTES_PER_SECOND);
    send_marks_up_to(utterance, reached < utterance->end ? reached : utterance->end - 1);
    if (utterance->paused || check_stopper(utterance->options->stopper, reader->input->error) < 0)
        return -1;
    uint8_t bytes[sizeof(int16_t[AUDIO_PIECE * MAX_CHANNELS])];
    const size_t count = frames * reader->format.channels;
    pcm_encode(bytes, samples, count, PCM_S16);
    printf("705-bits=16\n705-num_channels=%d\n705-sample_rate=%d\n705-num_samples=%zu\n"
           "705-big_endian=0\n705-AUDIO%c",
           reader->format.channels, reader->format.rate, frames, '\0');
    for (size_t i = 0; i < count * sizeof(int16_t); i++) {
        const bool escaped = bytes[i] == '\n' || bytes[i] == ESCAPE;
        if (escaped)
            putchar(ESCAPE);
        putchar(escaped ? bytes[i] ^ FLIPPED : bytes[i]);
    }
    fputs("\n705 AUDIO\n", stdout);
    return fflush(stdout) == 0 ? 0 : FAIL(reader->input->error, "Speech Dispatcher has gone");
}

/* The daemon answers with a line of JSON, which is empty if WAV follows. */
static int relay_reply(Utterance *utterance, Input *input)
{
    input->quiet = true;
    input->patience = PATIENCE_SECONDS;
    input->stopper = utterance->options->stopper;
    utterance->reader = (AudioReader){.input = input, .sink = {begin_audio, send_audio, utterance}};
    if (input_starts_with(input, "{}\n")) {
        input_skip(input, strlen("{}\n"));
        return read_wav(&utterance->reader);
    }
    const Bytes held = input_peek(input, INPUT_MAX_PEEK);
    json_t *reply = json_loadb((const char *)held.bytes, held.size, 0, NULL);
    const char *refusal = json_member_text(reply, "error").start;
    input_describe_failure(input, "%s", refusal ? refusal : "it did not answer");
    json_decref(reply);
    return -1;
}

static int request_speech(Utterance *utterance, Error *error)
{
    const UtteranceOptions *options = utterance->options;
    const int descriptor = control_send(options->socket, options->request, error);
    Input *input = descriptor < 0 ? NULL : input_adopt(descriptor, "the daemon", error);
    if (input)
        relay_reply(utterance, input);
    input_close(input);
    return error_is_set(error) ? -1 : 0;
}

/* To a screen reader's user, the wrong language is better than silence. */
static int speak_sentence(Utterance *utterance, Text sentence, Error *error)
{
    json_t *request = utterance->options->request;
    json_object_set_new(request, "text", json_stringn(sentence.start, sentence.size));
    if (request_speech(utterance, error) == 0)
        return 0;
    if (error->fault != FAULT_INPUT || utterance->reader.kind ||
        json_object_del(request, "language") < 0)
        return -1;
    log_warning("%s", error->message);
    *error = (Error){0};
    return request_speech(utterance, error);
}

UtteranceEnd utter(const UtteranceOptions *options, const MarkedText *message, Error *error)
{
    const char *language = json_member_text(options->request, "language").start;
    const StopRules *rules = stop_rules(language ? language : "");
    const Text text = {message->text, utf8_valid_size(text_of(message->text))};
    const bool is_prose = !json_object_get(options->request, "spell");
    Utterance utterance = {options, .next_mark = message->marks};
    for (; utterance.start < text.size && !utterance.paused; utterance.start = utterance.end) {
        const Text rest = text_from(text, utterance.start);
        const size_t size =
            is_prose ? sentence_size(rules, rest, true) : best_cut(rest, MAX_SENTENCE);
        utterance.end += size;
        if (speak_sentence(&utterance, (Text){rest.start, size}, error) < 0)
            return error->fault == FAULT_STOPPED ? UTTERANCE_STOPPED : UTTERANCE_FAILED;
        send_marks_up_to(&utterance, utterance.end);
    }
    send_marks_up_to(&utterance, SIZE_MAX - 1);
    return utterance.paused ? UTTERANCE_PAUSED : UTTERANCE_ENDED;
}
