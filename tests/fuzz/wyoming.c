/* Fuzzes a Wyoming session, down to the text that a voice is given. Only whole events may go out.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "src/base/descriptor.h"
#include "src/servers/wyoming/server.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

static int speak(Voice *voice, Delivery *delivery, Text sentence, const AudioSink *sink,
                 Error *error)
{
    (void)delivery, (void)error;
    require(sentence.size > 0 && utf8_valid_size(sentence) == sentence.size &&
            !memchr(sentence.start, '\n', sentence.size));
    return sink->begin(sink->context, voice->format) < 0
               ? -1
               : sink->samples(sink->context, (float[]){0.5f}, 1);
}

static Input *reread(int file, Error *error)
{
    require(lseek(file, 0, SEEK_SET) == 0);
    return input_adopt(file, "wyoming", error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static SharedModels models;
    static Voice voice = {"fuzz", &models.settings, {8000, 1}, true, .speak = speak};
    if (!models.voice)
        settings_init(&models.settings);
    models.voice = &voice;
    Error error = {0}, unexpected = {0};
    const int file = memfd_create("in", 0);
    require(write_all(file, data, size) == 0);
    Input *input = reread(file, &error);
    Output output = {.name = "out", .error = &error, .descriptor = memfd_create("out", 0)};
    require((wyoming_converse(&models, input, &output, (Stopper){0}) < 0) == error_is_set(&error));
    require(models.jobs[JOB_SPEECH] == 0 && (!error_is_set(&error) || error.fault != FAULT_OURS));
    input_close(input);

    input = reread(output.descriptor, &unexpected);
    for (Event event; event_read(&event, input) > 0; json_decref(event.data))
        require(input_skip(input, event.payload_size) == event.payload_size);
    require(!error_is_set(&unexpected));
    input_close(input);
    return 0;
}
