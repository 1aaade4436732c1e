/* The child process: all that touches PortAudio. */
#include <string.h>

#include "src/base/log.h"
#include "src/base/words.h"
#include "src/formats/audio/pcm.h"
#include "src/live/devices/portaudio_library.h"
#include "src/live/devices/shared.h"

enum { PERIODS_PER_SECOND = 100, PIECE = 512, WATCH_MS = 20 };

static const char *const direction_names[DIRECTIONS] = {"input", "output"};
static PortAudio portaudio;

static int on_capture(const void *input, void *output, unsigned long frames,
                      const PaStreamCallbackTimeInfo *time, PaStreamCallbackFlags flags,
                      void *context)
{
    (void)output;
    (void)time;
    Endpoint *end = context;
    for (size_t start = 0; start < frames; start += PIECE) {
        float mono[PIECE];
        const size_t count = frames - start < PIECE ? frames - start : PIECE;
        mix_channels(mono, (const float *)input + start * end->channels, count, end->channels);
        end->misses += ring_write(end->ring, mono, count) < count;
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
    Endpoint *end = context;
    for (size_t start = 0; start < frames; start += PIECE) {
        float mono[PIECE] = {0}, speech[PIECE];
        const size_t count = frames - start < PIECE ? frames - start : PIECE;
        end->misses += ring_read(end->ring, mono, count) < count;
        for (size_t i = 0, spoken = ring_read(end->speech, speech, count); i < spoken; i++)
            mono[i] += speech[i];
        if (end->copy)
            ring_write(end->copy, mono, count);
        copy_to_channels((float *)output + start * end->channels, mono, count, end->channels);
    }
    end->faults += (flags & paOutputUnderflow) != 0;
    end->frames += frames;
    return paContinue;
}

static int most_channels(PaDeviceIndex device, int direction)
{
    const PaDeviceInfo *info = portaudio.GetDeviceInfo(device);
    return direction == CAPTURE ? info->maxInputChannels : info->maxOutputChannels;
}

static PaDeviceIndex default_device(int direction)
{
    return direction == CAPTURE ? portaudio.GetDefaultInputDevice()
                                : portaudio.GetDefaultOutputDevice();
}

/* A whole name wins over the first one that contains the text. */
static PaDeviceIndex find_device(const char *name, int direction)
{
    if (!*name || strcmp(name, "default") == 0)
        return default_device(direction);
    PaDeviceIndex found = paNoDevice;
    for (PaDeviceIndex device = portaudio.GetDeviceCount() - 1; device >= 0; device--) {
        const char *own = portaudio.GetDeviceInfo(device)->name;
        if (most_channels(device, direction) > 0 && strcmp(own, name) == 0)
            return device;
        if (most_channels(device, direction) > 0 && strcasestr(own, name))
            found = device;
    }
    return found;
}

static PaError open_as(PaStream **stream, Endpoint *end, int direction, PaDeviceIndex device,
                       double latency)
{
    const PaStreamParameters wanted = {device, end->channels, paFloat32, latency, NULL};
    const bool capture = direction == CAPTURE;
    return portaudio.OpenStream(stream, capture ? &wanted : NULL, capture ? NULL : &wanted,
                                end->rate, end->rate / PERIODS_PER_SECOND, paDitherOff,
                                capture ? on_capture : on_playback, end);
}

/* Mono at the codec's rate needs no conversion, so it is tried first. */
static PaError open_best(PaStream **stream, Endpoint *end, int direction, PaDeviceIndex device,
                         const AudioSettings *settings, int preferred_rate)
{
    const int rates[] = {preferred_rate, (int)portaudio.GetDeviceInfo(device)->defaultSampleRate,
                         48000, 44100};
    const int channels[] = {1, 2, most_channels(device, direction)};
    PaError status = paInvalidSampleRate;
    for (size_t i = 0; i < (settings->rate ? 1 : COUNT_OF(rates)); i++) {
        for (size_t j = 0; j < (settings->channels ? 1 : COUNT_OF(channels)); j++) {
            end->rate = settings->rate ? settings->rate : rates[i];
            end->channels = settings->channels ? settings->channels : channels[j];
            status = open_as(stream, end, direction, device, settings->latency_ms / 1000.0);
            if (status == paNoError || status == paDeviceUnavailable)
                return status;
        }
    }
    return status;
}

static int open_stream(PaStream **stream, SharedAudio *shared, int direction,
                       const AudioSettings *settings, int preferred_rate)
{
    const char *name = direction == CAPTURE ? settings->input : settings->output;
    const PaDeviceIndex device = find_device(name, direction);
    if (device == paNoDevice)
        return FAIL(&shared->failure,
                    "there is no %s device \"%.200s\" (see speechd --list-devices)",
                    direction_names[direction], name);
    Endpoint *end = &shared->ends[direction];
    snprintf(end->name, sizeof end->name, "%s", portaudio.GetDeviceInfo(device)->name);
    const PaError status = open_best(stream, end, direction, device, settings, preferred_rate);
    if (status != paNoError)
        return FAIL(&shared->failure, "cannot open the %s device \"%s\": %s",
                    direction_names[direction], end->name, portaudio.GetErrorText(status));
    const PaStreamInfo *info = portaudio.GetStreamInfo(*stream);
    end->latency = direction == CAPTURE ? info->inputLatency : info->outputLatency;
    return 0;
}

static int start(PaStream *streams[DIRECTIONS], SharedAudio *shared, const AudioSettings *settings,
                 const int preferred_rates[DIRECTIONS])
{
    if (driver_load(&shared->failure) < 0)
        return -1;
    PaError status = portaudio.Initialize();
    for (int i = 0; status == paNoError && i < DIRECTIONS; i++)
        if (open_stream(&streams[i], shared, i, settings, preferred_rates[i]) < 0)
            return -1;
    for (int i = DIRECTIONS - 1; status == paNoError && i >= 0; i--)
        status = portaudio.StartStream(streams[i]);
    return status == paNoError
               ? 0
               : FAIL(&shared->failure, "cannot start audio: %s", portaudio.GetErrorText(status));
}

/* After an underrun a sound server keeps the extra delay, and PortAudio spins, until a restart. */
static void watch(PaStream *streams[DIRECTIONS], SharedAudio *shared)
{
    enum { SETTLE_MS = 500 };
    unsigned handled[DIRECTIONS] = {0};
    for (int settling = 0; !shared->stop; settling -= settling > 0 ? WATCH_MS : 0) {
        portaudio.Sleep(WATCH_MS);
        for (int i = 0; i < DIRECTIONS && settling == 0; i++) {
            if (shared->ends[i].faults == handled[i])
                continue;
            portaudio.AbortStream(streams[i]);
            handled[i] = shared->ends[i].faults;
            portaudio.StartStream(streams[i]);
            settling = SETTLE_MS;
        }
    }
}

void driver_run(SharedAudio *shared, const AudioSettings *settings,
                const int preferred_rates[DIRECTIONS])
{
    PaStream *streams[DIRECTIONS] = {0};
    if (start(streams, shared, settings, preferred_rates) < 0) {
        shared->state = DRIVER_FAILED;
        return;
    }
    shared->state = DRIVER_RUNNING;
    watch(streams, shared);
    portaudio.Terminate();
}

int driver_load(Error *error)
{
    return portaudio_load(&portaudio, error);
}

int driver_print_devices(void)
{
    if (portaudio.Initialize() != paNoError || portaudio.GetDeviceCount() <= 0)
        return -1;
    for (PaDeviceIndex device = 0; device < portaudio.GetDeviceCount(); device++) {
        const PaDeviceInfo *info = portaudio.GetDeviceInfo(device);
        char name[256];
        snprintf(name, sizeof name, "%s", info->name);
        make_printable(name);
        printf("%s\t%s, %d in%s, %d out%s, %.0f Hz\n", name,
               portaudio.GetHostApiInfo(info->hostApi)->name, info->maxInputChannels,
               device == default_device(CAPTURE) ? " (default)" : "", info->maxOutputChannels,
               device == default_device(PLAYBACK) ? " (default)" : "", info->defaultSampleRate);
    }
    return fflush(stdout) == 0 ? 0 : -1;
}
