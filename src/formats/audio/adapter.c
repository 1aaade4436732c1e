#include "src/formats/audio/adapter.h"

static int write_audio(void *context, const float *interleaved, size_t frames)
{
    AudioWriter *writer = context;
    return writer->write(writer, interleaved, frames);
}

int adapter_begin(void *context, AudioFormat format)
{
    Adapter *adapter = context;
    if (adapter->converter && format.rate == adapter->format.rate &&
        format.channels == adapter->format.channels)
        return 0;
    if (adapter_flush(adapter) < 0)
        return -1;
    adapter->format = format;
    adapter->converter =
        converter_create(format, adapter->writer->format, write_audio, adapter->writer);
    return adapter->converter ? 0 : FAIL_NO_MEMORY(adapter->error);
}

int adapter_push(void *adapter, const float *interleaved, size_t frames)
{
    return converter_push(((Adapter *)adapter)->converter, interleaved, frames);
}

int adapter_flush(Adapter *adapter)
{
    const int result = adapter->converter ? converter_finish(adapter->converter) : 0;
    adapter_release(adapter);
    return result;
}

int adapter_finish(Adapter *adapter)
{
    return adapter_flush(adapter) < 0 ? -1 : adapter->writer->finish(adapter->writer);
}

void adapter_release(Adapter *adapter)
{
    converter_destroy(adapter->converter);
    adapter->converter = NULL;
}
