#include "src/live/devices/portaudio_library.h"

#include "src/base/library.h"
#include "src/base/words.h"

int portaudio_load(PortAudio *library, Error *error)
{
#define X(name) {"Pa_" #name, &library->name},
    const LibraryFunction functions[] = {PORTAUDIO_FUNCTIONS(X)};
#undef X
    return library_load("libportaudio.so.2", functions, COUNT_OF(functions), error);
}
