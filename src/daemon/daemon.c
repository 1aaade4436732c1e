#include "src/daemon/daemon.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/clock.h"
#include "src/base/log.h"
#include "src/codes/encoding.h"
#include "src/devices/devices.h"
#include "src/devices/pacer.h"

typedef struct {
    const Settings *settings;
    SpeechcodecModel *model;
    Encoding *encoding;
    SpeechcodecDecoder *decoder;
    Devices *devices;
    float *frame;
} Loop;

static int play_frame(void *context, const uint16_t *codes)
{
    Loop *loop = context;
    const int size = speechcodec_model_get(loop->model, SPEECHCODEC_FRAME_SAMPLES);
    const int count = speechcodec_decode(loop->decoder, codes, loop->settings->codec.codebooks, loop->frame);
    /* The first frame is short. Silence in front keeps the later ones on time. */
    memmove(loop->frame + size - count, loop->frame, count * sizeof *loop->frame);
    memset(loop->frame, 0, (size - count) * sizeof *loop->frame);
    devices_play(loop->devices, loop->frame, size);
    return 0;
}

static int hear(void *context, const float *samples, size_t count)
{
    return encoding_push(((Loop *)context)->encoding, samples, count);
}

static int open_loop(Loop *loop, const Settings *settings, Error *error)
{
    *loop = (Loop){.settings = settings};
    if (settings_open_model(settings, settings->codec.model, &loop->model, error) < 0)
        return -1;
    const int rate = speechcodec_model_get(loop->model, SPEECHCODEC_RATE);
    loop->encoding = encoding_create(loop->model, rate, play_frame, loop);
    loop->devices = devices_create(&settings->audio, rate, hear, loop);
    loop->frame = calloc(speechcodec_model_get(loop->model, SPEECHCODEC_FRAME_SAMPLES) + PACER_MAX_GROWTH, sizeof *loop->frame);
    if (!loop->encoding || !loop->devices || !loop->frame || speechcodec_decoder_create(&loop->decoder, loop->model, settings_decoder_flags(settings)) < 0)
        return FAIL_NO_MEMORY(error);
    return 0;
}

static void close_loop(Loop *loop)
{
    devices_destroy(loop->devices);
    encoding_destroy(loop->encoding);
    speechcodec_decoder_destroy(loop->decoder);
    speechcodec_model_close(loop->model);
    free(loop->frame);
}

int daemon_check(const Settings *settings, Error *error)
{
    Loop loop;
    const int result = open_loop(&loop, settings, error);
    close_loop(&loop);
    return result;
}

int daemon_run(const Settings *settings, Error *error)
{
    sigset_t stopping;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTERM);
    sigaddset(&stopping, SIGINT);
    sigprocmask(SIG_BLOCK, &stopping, NULL);
    Loop loop;
    const int result = open_loop(&loop, settings, error);
    for (bool running = result == 0; running;) {
        devices_poll(loop.devices, clock_now());
        const struct timespec interval = {.tv_nsec = (long)(1e9 * devices_poll_interval(loop.devices))};
        running = sigtimedwait(&stopping, NULL, &interval) < 0;
    }
    close_loop(&loop);
    if (result == 0)
        log_note("stopped");
    return result;
}
