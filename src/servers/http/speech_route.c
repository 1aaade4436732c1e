/* POST /v1/audio/speech, as OpenAI's. */
#include <math.h>
#include <unistd.h>

#include "src/base/words.h"
#include "src/servers/http/routes.h"

enum { PCM_RATE = 24000 };

typedef struct {
    Text text;
    SpeechRequest request;
    AudioContainer container;
    Output *output;
} Speech;

static AudioWriter *open_writer(void *context, AudioFormat format)
{
    const Speech *speech = context;
    const AudioSpec spec = {.container = speech->container, .encoding = PCM_S16};
    return audio_writer_create_quietly(speech->output, &spec,
                                       speech->container == AUDIO_RAW ? (AudioFormat){PCM_RATE, 1}
                                                                      : format);
}

static int speak(Exchange *exchange, void *context, Output *output, Stopper stopper)
{
    Speech *speech = context;
    speech->output = output;
    speech->request.stopper = stopper;
    speech->request.open = open_writer;
    speech->request.context = speech;
    Voice *voice = shared_models_voice(exchange->models, output->error);
    return voice ? speak_text(voice, &speech->request, speech->text, output->error) : -1;
}

/* The request stays in the exchange's fields. */
static int parse_body(Exchange *exchange)
{
    char bytes[MAX_JSON_BYTES];
    json_error_t problem;
    const ssize_t size = pread(exchange->body.descriptor, bytes, sizeof bytes, 0);
    json_decref(exchange->fields);
    exchange->fields =
        json_loadb(bytes, size > 0 ? size : 0, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &problem);
    if (!exchange->fields)
        return REFUSE(exchange, NULL, "the body is not JSON: %s", problem.text);
    return json_is_object(exchange->fields)
               ? 0
               : REFUSE(exchange, NULL, "the body must be a JSON object");
}

static const json_t *member(const Exchange *exchange, const char *name)
{
    const json_t *value = json_object_get(exchange->fields, name);
    return json_is_null(value) ? NULL : value;
}

/* The first of `words` is the default. */
static int choose(Exchange *exchange, const char *name, const char *const *words)
{
    const json_t *value = member(exchange, name);
    const int choice = !value                  ? 0
                       : json_is_string(value) ? word_find(words, json_string_value(value))
                                               : -1;
    return choice >= 0
               ? choice
               : REFUSE(exchange, name, "%s must be %s, not %.64s", name, word_list(words).text,
                        json_is_string(value) ? json_string_value(value) : "a value of that type");
}

static int read_request(Exchange *exchange, Speech *speech)
{
    const json_t *input = member(exchange, "input"), *speed = member(exchange, "speed"),
                 *voice = member(exchange, "voice"), *language = member(exchange, "language");
    voice = json_is_object(voice) ? json_object_get(voice, "id") : voice;
    if (!json_is_string(input))
        return REFUSE(exchange, "input", "input must be the text to speak");
    const double pace = USUAL_PACE * json_number_value(speed);
    if (speed && !(pace >= LEAST_PACE && pace <= MOST_PACE))
        return REFUSE(exchange, "speed", "speed must be a number from 0.25 to 4");
    if (voice && !json_is_string(voice))
        return REFUSE(exchange, "voice", "voice must be a name");
    if (language && !json_is_string(language))
        return REFUSE(exchange, "language", "language must be a code such as de or pt-BR");
    speech->request.language = json_string_value(language);
    speech->text = (Text){json_string_value(input), json_string_length(input)};
    speech->request.pace = (int)lround(pace);
    if (check_spoken_length(speech->text, &exchange->error) < 0)
        exchange->parameter = "input";
    else if (shared_models_choose_voice(exchange->models, json_string_value(voice),
                                        &speech->request.saved_voice, &exchange->error) < 0)
        exchange->parameter = "voice";
    return error_is_set(&exchange->error) ? -1 : 0;
}

/* These state their length in a header that is written last. MP3 can do without it. */
static ReplyPace pace_for(AudioContainer container)
{
    return container == AUDIO_FLAC  ? DELIVER_WHOLE
           : container == AUDIO_MP3 ? DELIVER_WHOLE_IF_QUICK
                                    : DELIVER_AS_MADE;
}

enum MHD_Result serve_speech(Exchange *exchange)
{
    static const char *const formats[] = {"mp3", "opus", "aac", "flac", "wav", "pcm", NULL};
    static const char *const types[] = {"audio/mpeg", "audio/ogg", "audio/aac",
                                        "audio/flac", "audio/wav", "audio/pcm"};
    static const AudioContainer containers[] = {AUDIO_MP3,  AUDIO_OPUS, AUDIO_AAC,
                                                AUDIO_FLAC, AUDIO_WAV,  AUDIO_RAW};
    Speech speech = {0};
    const int format = parse_body(exchange) < 0 || read_request(exchange, &speech) < 0
                           ? -1
                           : choose(exchange, "response_format", formats);
    const int events =
        format < 0 ? -1
                   : choose(exchange, "stream_format", (const char *const[]){"audio", "sse", NULL});
    if (events < 0)
        return reply_failure(exchange, 0);
    speech.container = containers[format];
    return reply_by_task(
        exchange,
        &(TaskPlan){JOB_SPEECH, events ? DELIVER_AUDIO_EVENTS : pace_for(speech.container),
                    events ? "text/event-stream" : types[format], speak, &speech, sizeof speech});
}
