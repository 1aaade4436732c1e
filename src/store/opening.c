#include "src/store/opening.h"

#include "models/import/import.h"
#include "models/pulse/builtin.h"
#include "models/weights/safetensors.h"

int open_codec(SpeechcodecModel **model, const Settings *settings, const char *name, unsigned flags,
               Error *error)
{
    Path folder = {FIRST_MODEL};
    *model = NULL;
    if (!is_builtin(name) && find_model(&folder, settings, name, error) < 0)
        return -1;
    char message[512];
    const int result = speechcodec_model_open(
        model, folder.text, flags | settings_model_flags(settings), message, sizeof message);
    if (result == SPEECHCODEC_BAD_MODEL)
        return FAIL(error, "model %s: %s", name, message);
    return result < 0 ? FAIL(error, "%s", message) : 0;
}

unsigned denoise_model_flags(const Settings *settings, bool preferred)
{
    const bool denoises = settings->codec.denoise == SETTING_AUTO
                              ? preferred && is_builtin(settings->codec.model)
                              : settings->codec.denoise;
    return denoises ? SPEECHCODEC_DENOISE : 0;
}

int open_detector(SpeechcodecModel **detector, const Settings *settings, Error *error)
{
    const char *name =
        kind_of_model(settings->codec.model) == MODEL_OTHER ? settings->codec.model : FIRST_MODEL;
    return open_codec(detector, settings, name, SPEECHCODEC_NO_DECODER | SPEECHCODEC_NO_HASH,
                      error);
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
    return (EngineOptions){.cpu = cpu ? (CpuLevel)(cpu - SPEECHCODEC_CPU_C) : cpu_best_level(),
                           .precision = precisions[settings->codec.precision],
                           .threads = settings->codec.threads};
}

int open_networks(Engine *engine, const Settings *settings, ModelRequest request, Error *error)
{
    Path folder = {FIRST_MODEL};
    const EngineOptions options = engine_options(settings);
    const bool builtin = is_builtin(request.name);
    if (engine_check_cpu(options.cpu, error) < 0 ||
        (!builtin && find_model(&folder, settings, request.name, error) < 0))
        return -1;
    Checkpoint file = {0};
    Error cause = {0};
    if ((builtin ? safetensors_read_builtin(&file, &builtin_model, &cause)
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
