#include "src/formats/audio/writer.h"

AudioWriter *audio_writer_create(Output *output, AudioContainer container, PcmEncoding encoding,
                                 AudioFormat format)
{
    const bool plain = container == AUDIO_WAV || container == AUDIO_RAW;
    AudioWriter *writer =
        (plain ? pcm_writer_create : sndfile_writer_create)(output, container, encoding, format);
    if (writer && writer->format.rate != format.rate)
        log_note("%s: the format cannot hold %d Hz, so it gets %d Hz", output->name, format.rate,
                 writer->format.rate);
    if (writer && writer->format.channels != format.channels)
        log_note("%s: the format cannot hold %d channels, so it gets %d", output->name,
                 format.channels, writer->format.channels);
    return writer;
}
