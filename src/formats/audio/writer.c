#include "src/formats/audio/writer.h"

int nearest_rate(const int *rates, int wanted)
{
    while (rates[0] < wanted && rates[1])
        rates++;
    return rates[0];
}

void audio_writer_keep(AudioWriter *writer)
{
    (void)writer;
}

static AudioFormat wanted_format(const AudioSpec *spec, AudioFormat source)
{
    return (AudioFormat){spec->format.rate ? spec->format.rate : source.rate,
                         spec->format.channels ? spec->format.channels : source.channels};
}

AudioWriter *audio_writer_create_quietly(Output *output, const AudioSpec *spec, AudioFormat source)
{
    static const WriterType *const types[] = {
        [AUDIO_WAV] = &pcm_writer,    [AUDIO_FLAC] = &flac_writer, [AUDIO_VORBIS] = &vorbis_writer,
        [AUDIO_OPUS] = &opus_writer,  [AUDIO_MP3] = &mp3_writer,   [AUDIO_M4A] = &ffmpeg_writer,
        [AUDIO_AAC] = &ffmpeg_writer, [AUDIO_RAW] = &pcm_writer};
    const WriterType *type = types[spec->container];
    AudioWriter *writer = allocate(type->size, output->error);
    if (!writer)
        return NULL;
    *writer = type->methods;
    writer->format = wanted_format(spec, source);
    if (type->start(writer, output, spec) == 0)
        return writer;
    writer->destroy(writer);
    return NULL;
}

AudioWriter *audio_writer_create(Output *output, const AudioSpec *spec, AudioFormat source)
{
    const AudioFormat format = wanted_format(spec, source);
    AudioWriter *writer = audio_writer_create_quietly(output, spec, source);
    if (writer && writer->format.rate != format.rate)
        log_note("%s: the format cannot hold %d Hz, so it gets %d Hz", output->name, format.rate,
                 writer->format.rate);
    if (writer && writer->format.channels != format.channels)
        log_note("%s: the format cannot hold %d channels, so it gets %d", output->name,
                 format.channels, writer->format.channels);
    return writer;
}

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
