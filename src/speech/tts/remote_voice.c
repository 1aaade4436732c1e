/* A server with OpenAI's speech route as a voice. It gets a request for each sentence. */
#include <stdlib.h>

#include "src/speech/remote/call.h"
#include "src/speech/tts/piped_speech.h"
#include "src/speech/tts/voice.h"

enum { USUAL_RATE = 24000, LEAST_BYTES_PER_SECOND = 100 };

typedef struct {
    Voice base;
    ApiEndpoint endpoint;
} RemoteVoice;

static int speak(Voice *base, Delivery *delivery, Text sentence, const AudioSink *sink,
                 Error *error)
{
    const VoiceSettings *settings = &base->settings->voice;
    json_t *request = json_pack("{ss ss ss% ss}", "model", base->name, "voice",
                                *delivery->talker ? delivery->talker : "alloy", "input",
                                sentence.start, sentence.size, "response_format", "wav");
    PipedSpeech speech = {.sink = sink, .stopper = delivery->stopper};
    Error problem = {0};
    RemoteCall call;
    if (call_begin(&call, &((RemoteVoice *)base)->endpoint, request, &problem) == 0) {
        call.reply->patience = settings->timeout_s;
        call.reply->least_rate = LEAST_BYTES_PER_SECOND;
        read_piped_speech(&speech, call.reply);
        call_end(&call, &problem);
    }
    if (speech.sink_failed || check_stopper(delivery->stopper, error) < 0)
        return -1;
    if (speech.reader.seconds == 0)
        error_describe(&problem, "its reply holds no audio");
    return error_is_set(&problem) ? FAIL(error, "the server of voice.url: %s", problem.message) : 0;
}

static void destroy(Voice *base)
{
    free(base);
}

Voice *remote_voice_open(const Settings *settings, Error *error)
{
    RemoteVoice *voice = malloc(sizeof *voice);
    if (voice && endpoint_init(&voice->endpoint, "voice", settings->voice.url, "/audio/speech",
                               settings->voice.key_file, error) == 0) {
        voice->base = (Voice){.name = *settings->voice.model ? settings->voice.model : "tts-1",
                              .settings = settings,
                              .format = {USUAL_RATE, 1},
                              .is_remote = true,
                              .speak = speak,
                              .destroy = destroy};
        return &voice->base;
    }
    error_describe(error, "out of memory");
    free(voice);
    return NULL;
}
