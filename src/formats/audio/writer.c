#include "src/formats/audio/writer.h"

int nearest_rate(const int *rates, int wanted)
{
    while (rates[0] < wanted && rates[1])
        rates++;
    return rates[0];
}

AudioWriter *audio_writer_create_quietly(Output *output, AudioContainer container,
                                         PcmEncoding encoding, AudioFormat format)
{
    switch (container) {
    case AUDIO_WAV:
    case AUDIO_RAW:
        return pcm_writer_create(output, container, encoding, format);
    case AUDIO_M4A:
    case AUDIO_AAC:
        return ffmpeg_writer_create(output, container, format);
    default:
        return sndfile_writer_create(output, container, encoding, format);
    }
}

AudioWriter *audio_writer_create(Output *output, AudioContainer container, PcmEncoding encoding,
                                 AudioFormat format)
{
    AudioWriter *writer = audio_writer_create_quietly(output, container, encoding, format);
    if (writer && writer->format.rate != format.rate)
        log_note("%s: the format cannot hold %d Hz, so it gets %d Hz", output->name, format.rate,
                 writer->format.rate);
    if (writer && writer->format.channels != format.channels)
        log_note("%s: the format cannot hold %d channels, so it gets %d", output->name,
                 format.channels, writer->format.channels);
    return writer;
}
