/* speechd-audio: the helper program that runs PortAudio. */
#include <fcntl.h>
#include <math.h>
#include <portaudio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "dsp/signal/mixer.h"
#include "src/base/child.h"
#include "src/base/log.h"
#include "src/base/words.h"
#include "src/live/devices/shared.h"

enum { PERIODS_PER_SECOND = 100, PIECE = 512, WATCH_MS = 20 };

static const char *const direction_names[DIRECTIONS] = {"input", "output"};
static Mixer capture_mixer;

static int on_capture(const void *input, void *output, unsigned long frames,
                      const PaStreamCallbackTimeInfo *time, PaStreamCallbackFlags flags,
                      void *context)
{
    (void)output;
    (void)time;
    SharedAudio *shared = context;
    Endpoint *end = &shared->ends[CAPTURE];
    for (size_t start = 0; start < frames; start += PIECE) {
        float mono[PIECE];
        const size_t count = frames - start < PIECE ? frames - start : PIECE;
        mixer_mix(&capture_mixer, mono, (const float *)input + start * end->channels, count);
        end->misses += ring_write(shared_ring(shared, CAPTURE), mono, count) < count;
    }
    end->faults += (flags & paInputOverflow) != 0;
    end->frames += frames;
    return paContinue;
}

static int on_playback(const void *input, void *output, unsigned long frames,
                       const PaStreamCallbackTimeInfo *time, PaStreamCallbackFlags flags,
                       void *context)
{
    (void)input;
    (void)time;
    SharedAudio *shared = context;
    Endpoint *end = &shared->ends[PLAYBACK];
    if (shared->flush) {
        ring_read(shared_ring(shared, PLAYBACK), NULL, RING_CAPACITY);
        shared->flush = false;
    }
    for (size_t start = 0; start < frames; start += PIECE) {
        float mono[PIECE] = {0}, speech[PIECE];
        const size_t count = frames - start < PIECE ? frames - start : PIECE;
        if (!shared->paused)
            end->misses += ring_read(shared_ring(shared, PLAYBACK), mono, count) < count;
        const size_t spoken = ring_read(shared_ring(shared, SPEECH_RING), speech, count);
        for (size_t i = 0; i < spoken; i++)
            mono[i] += speech[i];
        const float gain = (float)shared->volume / 100;
        for (size_t i = 0; gain != 1 && i < count; i++)
            mono[i] = fminf(fmaxf(gain * mono[i], -1), 1);
        if (shared->copy_playback)
            ring_write(shared_ring(shared, COPY_RING), mono, count);
        copy_to_channels((float *)output + start * end->channels, mono, count, end->channels);
    }
    end->faults += (flags & paOutputUnderflow) != 0;
    end->frames += frames;
    return paContinue;
}

static int most_channels(PaDeviceIndex device, int direction)
{
    const PaDeviceInfo *info = Pa_GetDeviceInfo(device);
    return direction == CAPTURE ? info->maxInputChannels : info->maxOutputChannels;
}

static PaDeviceIndex default_device(int direction)
{
    return direction == CAPTURE ? Pa_GetDefaultInputDevice() : Pa_GetDefaultOutputDevice();
}

/* An exact name wins. Otherwise it is the first device whose name contains `name`. */
static PaDeviceIndex find_device(const char *name, int direction)
{
    if (!*name || strcmp(name, "default") == 0)
        return default_device(direction);
    PaDeviceIndex found = paNoDevice;
    for (PaDeviceIndex device = Pa_GetDeviceCount() - 1; device >= 0; device--) {
        const char *own = Pa_GetDeviceInfo(device)->name;
        if (most_channels(device, direction) > 0 && strcmp(own, name) == 0)
            return device;
        if (most_channels(device, direction) > 0 && strcasestr(own, name))
            found = device;
    }
    return found;
}

static PaError open_as(PaStream **stream, SharedAudio *shared, int direction, PaDeviceIndex device)
{
    const Endpoint *end = &shared->ends[direction];
    const double latency = shared->settings.latency_ms / 1000.0;
    const PaStreamParameters wanted = {device, end->channels, paFloat32, latency, NULL};
    const bool capture = direction == CAPTURE;
    return Pa_OpenStream(stream, capture ? &wanted : NULL, capture ? NULL : &wanted, end->rate,
                         end->rate / PERIODS_PER_SECOND, paDitherOff,
                         capture ? on_capture : on_playback, shared);
}

/* Whether mono would be a plain sum of the channels, as from a sound server or ALSA's plug. */
static bool sums_channels(PaDeviceIndex device)
{
    const PaDeviceInfo *info = Pa_GetDeviceInfo(device);
    return Pa_GetHostApiInfo(info->hostApi)->type == paALSA && !strstr(info->name, "(hw:");
}

/*
 * Tries mono at the codec's rate first, which needs no conversion. If the system would sum the
 * input channels, stereo comes first, for our own mixer.
 */
static PaError open_best(PaStream **stream, SharedAudio *shared, int direction,
                         PaDeviceIndex device)
{
    const AudioSettings *settings = &shared->settings;
    Endpoint *end = &shared->ends[direction];
    const int rates[] = {shared->preferred_rates[direction],
                         (int)Pa_GetDeviceInfo(device)->defaultSampleRate, 48000, 44100};
    const bool stereo = direction == CAPTURE && sums_channels(device);
    const int channels[] = {stereo ? 2 : 1, stereo ? 1 : 2, most_channels(device, direction)};
    PaError status = paInvalidSampleRate;
    for (size_t i = 0; i < (settings->rate ? 1 : COUNT_OF(rates)); i++) {
        for (size_t j = 0; j < (settings->channels ? 1 : COUNT_OF(channels)); j++) {
            end->rate = settings->rate ? settings->rate : rates[i];
            end->channels = settings->channels ? settings->channels : channels[j];
            status = open_as(stream, shared, direction, device);
            if (status == paNoError || status == paDeviceUnavailable)
                return status;
        }
    }
    return status;
}

static int open_stream(PaStream **stream, SharedAudio *shared, int direction)
{
    const char *name = direction == CAPTURE ? shared->settings.input : shared->settings.output;
    const PaDeviceIndex device = find_device(name, direction);
    if (device == paNoDevice)
        return FAIL(&shared->failure,
                    "there is no %s device \"%.200s\" (see speechd --list-devices)",
                    direction_names[direction], name);
    Endpoint *end = &shared->ends[direction];
    snprintf(end->name, sizeof end->name, "%s", Pa_GetDeviceInfo(device)->name);
    const PaError status = open_best(stream, shared, direction, device);
    if (status != paNoError)
        return FAIL(&shared->failure, "cannot open the %s device \"%s\": %s",
                    direction_names[direction], end->name, Pa_GetErrorText(status));
    if (direction == CAPTURE)
        mixer_init(&capture_mixer, end->rate, end->channels);
    const PaStreamInfo *info = Pa_GetStreamInfo(*stream);
    end->latency = direction == CAPTURE ? info->inputLatency : info->outputLatency;
    return 0;
}

static int start(PaStream *streams[DIRECTIONS], SharedAudio *shared)
{
    PaError status = Pa_Initialize();
    const int first = shared->output_only ? PLAYBACK : CAPTURE;
    for (int i = first; status == paNoError && i < DIRECTIONS; i++)
        if (open_stream(&streams[i], shared, i) < 0)
            return -1;
    for (int i = DIRECTIONS - 1; status == paNoError && i >= first; i--)
        status = Pa_StartStream(streams[i]);
    return status == paNoError
               ? 0
               : FAIL(&shared->failure, "cannot start audio: %s", Pa_GetErrorText(status));
}

/*
 * Restarts a stream after an xrun. Otherwise the sound server keeps the extra latency, and
 * PortAudio spins.
 */
static void watch(PaStream *streams[DIRECTIONS], SharedAudio *shared)
{
    enum { SETTLE_MS = 500 };
    unsigned handled[DIRECTIONS] = {0};
    for (int settling = 0; !shared->stop; settling -= settling > 0 ? WATCH_MS : 0) {
        Pa_Sleep(WATCH_MS);
        for (int i = 0; i < DIRECTIONS && settling == 0; i++) {
            if (shared->ends[i].faults == handled[i])
                continue;
            Pa_AbortStream(streams[i]);
            handled[i] = shared->ends[i].faults;
            Pa_StartStream(streams[i]);
            settling = SETTLE_MS;
        }
    }
}

static int run(SharedAudio *shared)
{
    PaStream *streams[DIRECTIONS] = {0};
    if (start(streams, shared) < 0) {
        shared->state = DRIVER_FAILED;
        return -1;
    }
    shared->state = DRIVER_RUNNING;
    watch(streams, shared);
    Pa_Terminate();
    return 0;
}

static int print_devices(void)
{
    if (Pa_Initialize() != paNoError || Pa_GetDeviceCount() <= 0)
        return -1;
    for (PaDeviceIndex device = 0; device < Pa_GetDeviceCount(); device++) {
        const PaDeviceInfo *info = Pa_GetDeviceInfo(device);
        char name[256];
        snprintf(name, sizeof name, "%s", info->name);
        make_printable(name);
        printf("%s\t%s, %d in%s, %d out%s, %.0f Hz\n", name, Pa_GetHostApiInfo(info->hostApi)->name,
               info->maxInputChannels, device == default_device(CAPTURE) ? " (default)" : "",
               info->maxOutputChannels, device == default_device(PLAYBACK) ? " (default)" : "",
               info->defaultSampleRate);
    }
    return fflush(stdout) == 0 ? 0 : -1;
}

int main(int count, char **arguments)
{
    SharedAudio *shared = helper_attach(count, arguments, shared_audio_size());
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    /* ALSA and JACK print up to a hundred lines at each start. */
    const int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDERR_FILENO);
    close(nowhere);
    /* After a failure PortAudio's threads may still run, so exit handlers are not safe. */
    _exit((shared->list_only ? print_devices() : run(shared)) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}
