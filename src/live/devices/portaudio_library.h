/* PortAudio, loaded on demand. With JACK and ALSA, it would be a third of each command's start. */
#ifndef LIVE_DEVICES_PORTAUDIO_LIBRARY_H
#define LIVE_DEVICES_PORTAUDIO_LIBRARY_H

#include <portaudio.h>

#include "models/base/error.h"

/* clang-format off */
#define PORTAUDIO_FUNCTIONS(X) \
    X(Initialize) X(Terminate) X(GetErrorText) X(Sleep) \
    X(GetHostApiInfo) X(GetDeviceCount) X(GetDeviceInfo) \
    X(GetDefaultInputDevice) X(GetDefaultOutputDevice) \
    X(OpenStream) X(GetStreamInfo) X(StartStream) X(AbortStream)
/* clang-format on */

/* Each member is the function of its name, less "Pa_". */
typedef struct {
#define X(name) __typeof__(Pa_##name) *(name);
    PORTAUDIO_FUNCTIONS(X)
#undef X
} PortAudio;

int portaudio_load(PortAudio *library, Error *error);

#endif
