/*
 * Prints the synthetic weights that the vectors in tests/vectors were made with. For each line
 * "weights NAME COUNT" or "uniform NAME COUNT" on standard input, it writes COUNT floats.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dsp/random.h"

typedef struct {
    const char *text;
    float offset, scale;
} Rule;

/* The first whose text is in the name applies. All are short binary fractions, so nothing rounds.
 */
static const Rule rules[] = {
    {"local_transformer.ln_f.bias", 0x1p-3f, 0x1p-5f},
    {".bias", 0, 0x1p-5f},
    {".norm", 1, 0.5f},
    {".ln_", 1, 0.5f},
    {".layer_scale", 0.5f, 0.25f},
    {".original0", 0.75f, 0.25f},
    {".original1", 0, 1},
    {".codebook", 0, 1},
    {".in_proj", 0, 0x3p-4f},
    {".c_proj", 0, 0x1p-7f},
    {"decoder.7.output_proj", 0, 0x1p-7f},
    {".fc_out", 0, 0x1p-8f},
    {".input_proj", 0, 0x3p-5f},
    {".output_proj", 0, 0x1p-4f},
    {".out_proj", 0, 0x1p-4f},
    {".ffn.2", 0, 0x1p-4f},
    {".fc_in", 0, 0x1p-4f},
    {"", 0, 0x1p-3f},
};

static void write_stream(const char *name, size_t count, const Rule *rule)
{
    enum { PIECE = 4096 };
    uint64_t state = 0xCBF29CE484222325u;
    for (; *name; name++)
        state = (state ^ (uint8_t)*name) * 0x100000001B3u;
    for (size_t size; count > 0; count -= size) {
        float values[PIECE];
        size = count < PIECE ? count : PIECE;
        for (size_t i = 0; i < size; i++)
            values[i] =
                rule->offset + rule->scale * ((float)(random_next(&state) >> 48) * 0x1p-15f - 1);
        fwrite(values, sizeof *values, size, stdout);
    }
}

int main(void)
{
    static const Rule uniform = {"", 0.5f, 0.5f};
    for (char kind[16], name[128], count[16]; scanf("%15s %127s %15s", kind, name, count) == 3;) {
        const Rule *rule = rules;
        while (!strstr(name, rule->text))
            rule++;
        write_stream(name, strtoul(count, NULL, 10),
                     strcmp(kind, "uniform") == 0 ? &uniform : rule);
    }
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
