#include "src/store/opening.h"

#include <string.h>

#include "models/import/import.h"
#include "models/weights/safetensors.h"
#include "src/formats/coded/frame_sink.h"

ModelKind kind_of_model(const char *name)
{
    static const struct {
        const char *type;
        ModelKind kind;
    } kinds[] = {{TYPE_MOSS_CODEC, MODEL_CODEC},
                 {TYPE_MOSS_TTS, MODEL_VOICE},
                 {TYPE_WHISPER, MODEL_RECOGNIZER},
                 {TYPE_LFM2, MODEL_LANGUAGE},
                 {TYPE_LLAMA, MODEL_LANGUAGE}};
    if (catalogue_find(name))
        return catalogue_find(name)->kind;
    if (folder_has(name, VOICE_FILE) && !folder_has(name, "model.safetensors"))
        return MODEL_VOICE;
    Checkpoint file = {0};
    ModelKind kind = MODEL_OTHER;
    if (!is_builtin(name))
        checkpoint_read_config(&file, name, &(Error){0});
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        kind = checkpoint_is(&file, kinds[i].type) ? kinds[i].kind : kind;
    checkpoint_close(&file);
    return kind;
}

const Builtin *find_builtin(const char *name)
{
    return strcmp(name, NEWEST_MODEL) == 0 ? &builtins[BUILTINS - 1] : builtin_named(name);
}

bool is_builtin(const char *name)
{
    return find_builtin(name);
}

int open_codec(SpeechcodecModel **model, const Settings *settings, const char *name, Error *error)
{
    const Builtin *builtin = find_builtin(name);
    Path folder;
    *model = NULL;
    if (!builtin && find_model(&folder, settings, name, error) < 0)
        return -1;
    char message[512];
    const int result =
        speechcodec_model_open(model, builtin ? builtin->name : folder.text,
                               settings_model_flags(settings), message, sizeof message);
    if (result == SPEECHCODEC_BAD_MODEL)
        return FAIL(error, "model %s: %s", name, message);
    return result < 0 ? FAIL(error, "%s", message) : 0;
}

int open_detector(SpeechcodecModel **detector, const Settings *settings, Error *error)
{
    /* The segmenter's thresholds were set for the first model's detector, so that is the default.
     */
    const char *name = settings->codec.model;
    const bool own = kind_of_model(name) == MODEL_OTHER && strcmp(name, NEWEST_MODEL) != 0;
    if (open_codec(detector, settings, own ? name : builtins[0].name, error) < 0)
        return -1;
    SpeechcodecEncoder *encoder;
    const int result = speechcodec_encoder_create(&encoder, *detector, SPEECHCODEC_DETECT_SPEECH);
    speechcodec_encoder_destroy(encoder);
    return check_encoder(result, *detector, error);
}

const SpeechcodecModel *codecs_get(Codecs *codecs, const char *name)
{
    const Builtin *builtin = find_builtin(name);
    const int slot = builtin ? 0 : strcmp(name, codecs->settings->codec.model) == 0 ? 1 : 2;
    const SpeechcodecModel *model = codecs->shared;
    if (!model || slot == 2) {
        if (!codecs->opened[slot])
            open_codec(&codecs->opened[slot], codecs->settings, name, codecs->error);
        model = codecs->opened[slot];
    }
    return builtin ? speechcodec_model_builtin(model, (int)(builtin - builtins)) : model;
}

/* A stream that names a published codec uses that one, unless codec.model is of the same family. */
const SpeechcodecModel *codecs_find(void *context, const char *name)
{
    Codecs *codecs = context;
    const char *configured = codecs->settings->codec.model;
    const PublishedModel *named = name ? catalogue_find(name) : NULL;
    if (named && named->kind == MODEL_CODEC && kind_of_model(configured) != MODEL_CODEC)
        return codecs_get(codecs, named->name);
    return codecs_get(codecs, configured);
}

void codecs_close(Codecs *codecs)
{
    for (size_t i = 0; i < sizeof codecs->opened / sizeof(SpeechcodecModel *); i++)
        speechcodec_model_close(codecs->opened[i]);
}

bool is_same_model(const SpeechcodecModel *one, const SpeechcodecModel *other)
{
    return one == other || memcmp(speechcodec_model_hash(one), speechcodec_model_hash(other),
                                  SPEECHCODEC_HASH_SIZE) == 0;
}

bool is_builtin_model(const SpeechcodecModel *model)
{
    for (int i = 0; i < BUILTINS; i++)
        if (model == speechcodec_model_builtin(model, i))
            return true;
    return false;
}

unsigned encoder_flags(const Settings *settings, bool preferred)
{
    const bool denoises = settings->codec.denoise == SETTING_AUTO
                              ? preferred && is_builtin(settings->codec.model)
                              : settings->codec.denoise;
    return denoises ? SPEECHCODEC_DENOISE : 0;
}

int preload_codec(const SpeechcodecModel *model, const Settings *settings, bool encoder,
                  bool decoder, Error *error)
{
    SpeechcodecEncoder *encoding = NULL;
    SpeechcodecDecoder *decoding = NULL;
    if (encoder)
        check_encoder(speechcodec_encoder_create(&encoding, model, encoder_flags(settings, false)),
                      model, error);
    if (decoder)
        check_decoder(speechcodec_decoder_create(&decoding, model, decoder_flags(settings)), model,
                      error);
    speechcodec_encoder_destroy(encoding);
    speechcodec_decoder_destroy(decoding);
    return error_is_set(error) ? -1 : 0;
}

int check_codebooks(const Settings *settings, const SpeechcodecModel *model, Error *error)
{
    const int fewest = speechcodec_model_get(model, SPEECHCODEC_FEWEST_CODEBOOKS);
    if (settings->codec.codebooks >= fewest)
        return 0;
    error_blame(error, settings->codebooks_place[0] == '-' ? FAULT_CALL : FAULT_INPUT);
    return FAIL(error, "%s: codec.codebooks must be from %d to %d for %s, not %d",
                settings->codebooks_place, fewest,
                speechcodec_model_get(model, SPEECHCODEC_MOST_CODEBOOKS),
                speechcodec_model_name(model), settings->codec.codebooks);
}

EngineOptions engine_options(const Settings *settings)
{
    static const Precision precisions[] = {PRECISION_AUTO, PRECISION_INT8, PRECISION_F32};
    const int cpu = settings->codec.cpu;
    return (EngineOptions){.cpu = cpu ? (CpuLevel)(cpu - 1) : cpu_best_level(),
                           .precision = precisions[settings->codec.precision],
                           .threads = settings->codec.threads};
}

int open_networks(Engine *engine, const Settings *settings, ModelRequest request, Error *error)
{
    const EngineOptions options = engine_options(settings);
    const Builtin *builtin = find_builtin(request.name);
    Path folder = path_format("%s", request.name);
    if (engine_check_cpu(options.cpu, error) < 0 ||
        (!builtin && find_model(&folder, settings, request.name, error) < 0))
        return -1;
    Checkpoint file = {0};
    Error cause = {0};
    if ((builtin ? safetensors_read_builtin(&file, builtin->files[FILE_MODEL], &cause)
                 : checkpoint_import(&file, folder.text, &cause)) == 0) {
        const Loader loader = loader_begin(engine, &file, options, request.automatic, &cause);
        request.build(request.context, &loader, folder.text);
    }
    checkpoint_close(&file);
    return error_is_set(&cause) ? FAIL(error, "model %s: %s", request.name, cause.message) : 0;
}

bool expect_type(const Loader *loader, const char *type, const char *other, const char *wanted)
{
    if (!checkpoint_is(loader->file, type) && !checkpoint_is(loader->file, other))
        error_describe(loader->error, "its type is %.64s, but this needs %s",
                       checkpoint_type(loader->file), wanted);
    return !loader_failed(loader);
}
