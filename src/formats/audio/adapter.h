/* Feeds a writer audio in any format, which may change along the way. */
#ifndef FORMATS_AUDIO_ADAPTER_H
#define FORMATS_AUDIO_ADAPTER_H

#include "src/formats/audio/converter.h"
#include "src/formats/audio/writer.h"

/* Set the first two. The writer stays the caller's. */
typedef struct {
    AudioWriter *writer;
    Error *error;
    Converter *converter;
    AudioFormat format;
} Adapter;

/* These two are an AudioSink's. */
int adapter_begin(void *adapter, AudioFormat format);
int adapter_push(void *adapter, const float *interleaved, size_t frames);
/* Passes on what the resampler holds. A begin must come before any more samples. */
int adapter_flush(Adapter *adapter);
/* Also finishes the writer. */
int adapter_finish(Adapter *adapter);
void adapter_release(Adapter *adapter);

#endif
