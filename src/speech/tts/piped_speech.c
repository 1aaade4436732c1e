#include "src/speech/tts/piped_speech.h"

#include "src/formats/detect.h"

enum { MOST_SECONDS = 600 };

static int begin(void *context, AudioFormat format)
{
    PipedSpeech *speech = context;
    speech->sink_failed = speech->sink->begin(speech->sink->context, format) < 0;
    return speech->sink_failed ? -1 : 0;
}

static int relay(void *context, const float *interleaved, size_t frames)
{
    PipedSpeech *speech = context;
    Input *input = speech->reader.input;
    if (speech->reader.seconds > MOST_SECONDS)
        return INPUT_FAIL(input, "one sentence lasts more than %d s", MOST_SECONDS);
    if (check_stopper(speech->stopper, input->error) < 0)
        return -1;
    speech->sink_failed = speech->sink->samples(speech->sink->context, interleaved, frames) < 0;
    return speech->sink_failed ? -1 : 0;
}

bool read_piped_speech(PipedSpeech *speech, Input *input)
{
    Detection detection;
    input->quiet = true;
    input->stopper = speech->stopper;
    speech->reader = (AudioReader){.input = input, .sink = {begin, relay, speech}};
    if (input_peek(input, 1).size > 0 && detect_input(&detection, input, &(InputOptions){0}) == 0) {
        if (detection.read_audio)
            read_detected_audio(&detection, &speech->reader, &(InputOptions){0});
        else
            input_describe_failure(input, "is not audio");
    }
    return !speech->sink_failed && !error_is_set(input->error);
}
