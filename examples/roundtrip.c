/*
 * Sends 16 kHz mono 32-bit float audio from standard input through the codec to standard output.
 *
 *   cc roundtrip.c $(pkg-config --cflags --libs speechcodec) -o roundtrip
 *   sox in.wav -t f32 -r 16000 -c 1 - | ./roundtrip | sox -t f32 -r 16000 -c 1 - out.wav
 */
#include <speechcodec.h>
#include <stdio.h>
#include <stdlib.h>
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

enum { CODEBOOKS = 16, FRAME = 1280 };

static int check(int result)
{
    if (result < 0) {
        fprintf(stderr, "roundtrip: %s\n", speechcodec_strerror(result));
        exit(EXIT_FAILURE);
    }
    return result;
}

static void write_samples(const float *samples, int count)
{
    if (fwrite(samples, sizeof *samples, count, stdout) < (size_t)count)
        exit(EXIT_FAILURE);
}

/* The packet is what a radio link would carry: 20 bytes for every 80 ms. */
static void transmit(SpeechcodecDecoder *decoder, const uint16_t *codes)
{
    uint8_t packet[SPEECHCODEC_PACKET_SIZE(CODEBOOKS)];
    uint16_t received[CODEBOOKS];
    float samples[FRAME];
    check(speechcodec_pack(packet, codes, CODEBOOKS));
    check(speechcodec_unpack(received, packet, CODEBOOKS));
    write_samples(samples, check(speechcodec_decode(decoder, received, CODEBOOKS, samples)));
}

int main(void)
{
#ifdef _WIN32
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
#endif
    SpeechcodecModel *model;
    SpeechcodecEncoder *encoder;
    SpeechcodecDecoder *decoder;
    check(speechcodec_model_open(&model, "builtin-2", 0, NULL, 0));
    check(speechcodec_encoder_create(&encoder, model, 0));
    check(speechcodec_decoder_create(&decoder, model, 0));

    float samples[FRAME];
    uint16_t codes[CODEBOOKS];
    for (size_t count; (count = fread(samples, sizeof *samples, FRAME, stdin)) > 0;)
        if (check(speechcodec_encode(encoder, samples, count, codes, CODEBOOKS)))
            transmit(decoder, codes);
    while (check(speechcodec_encode_finish(encoder, codes, CODEBOOKS)))
        transmit(decoder, codes);
    write_samples(samples, check(speechcodec_decode_finish(decoder, samples)));

    speechcodec_decoder_destroy(decoder);
    speechcodec_encoder_destroy(encoder);
    speechcodec_model_close(model);
    return 0;
}
