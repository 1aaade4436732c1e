/* Prints the bytes that one more encoder takes, and one more decoder. */
#include <speechcodec.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { COUNT = 50, FRAMES = 40 };

static long resident_bytes(void)
{
    char line[128] = "", *second;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file))
        abort();
    fclose(file);
    strtol(line, &second, 10);
    return strtol(second, NULL, 10) * sysconf(_SC_PAGESIZE);
}

/* Pages count only once they are used, so each coder runs until its windows are full. */
static void add_coder(const SpeechcodecModel *model, int decodes)
{
    static float samples[1280];
    uint16_t codes[16] = {8};
    SpeechcodecEncoder *encoder;
    SpeechcodecDecoder *decoder;
    if ((decodes ? speechcodec_decoder_create(&decoder, model, 0)
                 : speechcodec_encoder_create(&encoder, model, 0)) < 0)
        abort();
    for (int i = 0; i < FRAMES; i++) {
        samples[i] = 0.5f;
        if ((decodes ? speechcodec_decode(decoder, codes, 16, samples)
                     : speechcodec_encode(encoder, samples, 1280, codes, 16)) < 0)
            abort();
    }
}

int main(void)
{
    SpeechcodecModel *model;
    speechcodec_model_open(&model, "builtin-2", 0, NULL, 0);
    for (int decodes = 0; decodes < 2; decodes++) {
        add_coder(model, decodes);
        const long before = resident_bytes();
        for (int i = 0; i < COUNT; i++)
            add_coder(model, decodes);
        printf("%ld\n", (resident_bytes() - before) / COUNT);
    }
    return 0;
}
