/* mode = "assistant": spoken questions get spoken answers. */
#include "src/base/threads.h"
#include "src/live/assistant.h"
#include "src/live/mode.h"

static int load(void *context, Error *error)
{
    Live *live = context;
    live->state = assistant_create(live->models, live->speech, error);
    return live->state ? 0 : -1;
}

/* The assistant's threads inherit the low priority, so that they never hold up the audio loop. */
static int create(Live *live, const Live *running, Error *error)
{
    if (!running || running->models != live->models)
        return run_at_low_priority(load, live, error);
    live->state = running->state;
    return 0;
}

static void destroy(void *state)
{
    assistant_destroy(state);
}

static DeviceUse device_use(const Live *live)
{
    (void)live;
    return (DeviceUse){{SPEECH_RATE, SPEECH_RATE}, {SPOKEN_RATE, SPOKEN_RATE}, true};
}

static void hear(Live *live, const float *samples, size_t count)
{
    assistant_capture(live->state, samples, count, devices_round_trip(live->devices));
    live->meters->speech = assistant_speech(live->state);
}

static json_t *status(const Live *live, bool with_words)
{
    return assistant_status(live->state, with_words);
}

const Mode mode_assistant = {.name = "assistant",
                             .assists = true,
                             .create = create,
                             .destroy = destroy,
                             .device_use = device_use,
                             .hear = hear,
                             .status = status};
