/* Feeds a writer audio in any format, which may change along the way. */
#ifndef FORMATS_AUDIO_ADAPTER_H
#define FORMATS_AUDIO_ADAPTER_H

#include "dsp/signal/converter.h"
#include "src/formats/audio/writer.h"

/* Set the first two members. The caller still owns the writer. */
typedef struct {
    AudioWriter *writer;
    Error *error;
    Converter *converter;
    AudioFormat format;
} Adapter;

/* These two are the methods of an AudioSink. */
int adapter_begin(void *adapter, AudioFormat format);
int adapter_push(void *adapter, const float *interleaved, size_t frames);
/* Flushes the resampler. Call adapter_begin() again before pushing more samples. */
int adapter_flush(Adapter *adapter);
/* Also finishes the writer. */
int adapter_finish(Adapter *adapter);
void adapter_release(Adapter *adapter);

#endif
