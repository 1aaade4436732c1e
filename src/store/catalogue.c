#include "src/store/catalogue.h"

#include <string.h>

#include "src/base/words.h"

#define WHISPER_LICENCE "MIT from OpenAI; the hub tags it Apache-2.0"

const PublishedModel catalogue[] = {
    {MOSS_NANO,
     MODEL_CODEC,
     "codec, 48000 Hz stereo, 1 to 16 codebooks",
     "OpenMOSS-Team/MOSS-Audio-Tokenizer-Nano",
     "6aa02b01e445cc585582cf0ba480bc3ea6c8dd68",
     "Apache-2.0",
     {{"config.json", 7385, "b38892f8ba00efc18af2ad9eca999c7603f871548c2e7f99258cb1cefc70ee06"},
      {"model-00001-of-00001.safetensors", 87922568,
       "34d9880d805eecb21bde975202b1c256dbd0eb98c8680b9d3aeffd2bc6ac2f67"}}},
    {MOSS_TTS,
     MODEL_VOICE,
     "text to speech, through " MOSS_NANO,
     "OpenMOSS-Team/MOSS-TTS-Nano-100M",
     "44502f80dbf9743528fa921cc544d662c685ebec",
     "Apache-2.0",
     {{"config.json", 5210, "ba36b08c80d4ae0805a2bab32b6ac90ec0d1815d01d3854ba42811db1d5bde99"},
      {"tokenizer.model", 470897,
       "c353ee1479b536bf414c1b247f5542b6607fb8ae91320e5af1781fee200fddff"},
      {"pytorch_model.bin", 234693095,
       "24003f2f11ac8a2cbf70514db2d8f1c02fb451aa6b3c0bffc9da09f31cd7caa5"}}},
    {LFM2,
     MODEL_LANGUAGE,
     "language model",
     "LiquidAI/LFM2.5-350M",
     "main",
     "LFM Open License v1.0, which restricts commercial use: it is free only below US$10 million "
     "of revenue a year",
     {{.name = "config.json"}, {.name = "tokenizer.json"}, {.name = "model.safetensors"}}},
    {SMOLLM2,
     MODEL_LANGUAGE,
     "language model, English",
     "HuggingFaceTB/SmolLM2-135M-Instruct",
     "12fd25f77366fa6b3b4b768ec3050bf629380bac",
     "Apache-2.0",
     {{"config.json", 861, "8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a"},
      {"tokenizer.json", 2104556,
       "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c"},
      {"model.safetensors", 269060552,
       "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c"}}},
    {WHISPER_TINY,
     MODEL_RECOGNIZER,
     "speech to text, fastest",
     "openai/whisper-tiny",
     "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
     WHISPER_LICENCE,
     {{"config.json", 1983, "ffdccec4f3211f4c63310f2b7098f309fe70f3952cedc5e4d11e43f5b2379b98"},
      {"generation_config.json", 3747,
       "a5d5325911f16e74001a72fa13d6e208eee51548f994646de1f4b4cc8b35b512"},
      {"tokenizer.json", 2480466,
       "27fc476bfe7f17299480be2273fc0608e4d5a99aba2ab5dec5374b4482d1a566"},
      {"model.safetensors", 151061672,
       "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395"}}},
    {WHISPER_BASE,
     MODEL_RECOGNIZER,
     "speech to text, the usual choice",
     "openai/whisper-base",
     "e37978b90ca9030d5170a5c07aadb050351a65bb",
     WHISPER_LICENCE,
     {{"config.json", 1983, "a153c53883a6799b6f056b4a8d1a515c9926d03994682ba88a7616618d7da0c1"},
      {"generation_config.json", 3807,
       "444b3f636d2fff89dd9ecf549e2a085b61f7ff0fa0246d4628bac6a3b8cc9ba4"},
      {"tokenizer.json", 2480466,
       "27fc476bfe7f17299480be2273fc0608e4d5a99aba2ab5dec5374b4482d1a566"},
      {"model.safetensors", 290403936,
       "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b"}}},
    {WHISPER_SMALL,
     MODEL_RECOGNIZER,
     "speech to text, most accurate",
     "openai/whisper-small",
     "973afd24965f72e36ca33b3055d56a652f456b4d",
     WHISPER_LICENCE,
     {{"config.json", 1967, "e6a2b489da1b5aed65a8eb8d1e7466fa867ad5643a8bc138ba708bd56b2875c4"},
      {"generation_config.json", 3868,
       "71565b8ef50d0bf7a1193ed4bbed195b94e70c18894d81bba2f1233dcec3ab53"},
      {"tokenizer.json", 2480466,
       "27fc476bfe7f17299480be2273fc0608e4d5a99aba2ab5dec5374b4482d1a566"},
      {"model.safetensors", 966995080,
       "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b"}}},
    {0},
};

const PublishedModel *catalogue_find(const char *name)
{
    for (const PublishedModel *model = catalogue; model->name; model++)
        if (strcasecmp(name, model->name) == 0 || strcasecmp(name, model->repository) == 0)
            return model;
    return NULL;
}

const char *catalogue_suggest(const char *typed)
{
    const char *nearest = NULL;
    int least = 3;
    for (const PublishedModel *model = catalogue; model->name; model++) {
        const bool shortened =
            strlen(typed) >= 4 && strncasecmp(typed, model->name, strlen(typed)) == 0;
        const int distance = shortened ? 1 : word_distance(typed, model->name);
        nearest = distance < least ? model->name : nearest;
        least = distance < least ? distance : least;
    }
    return nearest;
}
