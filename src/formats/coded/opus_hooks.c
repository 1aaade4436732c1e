#include "src/formats/coded/opus_hooks.h"

enum { KEPT_RATE = 48000 };

int encode_kept_opus(OpusEncoder **encoder, const SpeechcodecOpusJob *job, uint8_t *packet)
{
    if (job->restart) {
        opus_encoder_destroy(*encoder);
        *encoder = opus_encoder_create(KEPT_RATE, job->channels, OPUS_APPLICATION_AUDIO, NULL);
    }
    if (!*encoder)
        return OPUS_ALLOC_FAIL;
    const int signal = job->content == SPEECHCODEC_MUSIC ? OPUS_SIGNAL_MUSIC : OPUS_SIGNAL_VOICE;
    opus_encoder_ctl(*encoder, OPUS_SET_BITRATE(job->bitrate));
    opus_encoder_ctl(*encoder, OPUS_SET_SIGNAL(signal));
    return opus_encode_float(*encoder, job->samples, SPEECHCODEC_OPUS_SAMPLES, packet,
                             SPEECHCODEC_MAX_OPUS_SIZE);
}

int decode_kept_opus(void *context, const uint8_t *packet, size_t size, float *samples,
                     int channels, int restart)
{
    OpusDecoder **decoder = context;
    if (restart) {
        opus_decoder_destroy(*decoder);
        *decoder = opus_decoder_create(KEPT_RATE, channels, NULL);
    }
    return *decoder ? opus_decode_float(*decoder, packet, (int)size, samples,
                                        SPEECHCODEC_OPUS_SAMPLES, 0)
                    : OPUS_ALLOC_FAIL;
}
