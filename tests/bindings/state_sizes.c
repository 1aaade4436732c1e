/* Prints the bytes that an encoder allocates, and a decoder, beyond their model's. */
#include <malloc.h>
#include <speechcodec.h>
#include <stdio.h>

static size_t allocated(void)
{
    return mallinfo2().uordblks + mallinfo2().hblkhd;
}

int main(void)
{
    SpeechcodecModel *model;
    SpeechcodecEncoder *encoder;
    SpeechcodecDecoder *decoder;
    size_t sizes[3];
    int result = speechcodec_model_open(&model, "builtin-2", 0, NULL, 0);
    /* The first round loads the weights. */
    for (int round = 0; round < 2; round++) {
        sizes[0] = allocated();
        result |= speechcodec_encoder_create(&encoder, model, 0);
        sizes[1] = allocated();
        result |= speechcodec_decoder_create(&decoder, model, 0);
        sizes[2] = allocated();
    }
    printf("%zu %zu\n", sizes[1] - sizes[0], sizes[2] - sizes[1]);
    return result != 0;
}
