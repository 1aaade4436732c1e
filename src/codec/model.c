/* Finds, opens and describes a model. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "models/pulse/builtin.h"
#include "models/weights/safetensors.h"
#include "src/codec/internal.h"

#define BOTH_PRECISIONS (SPEECHCODEC_PRECISION_F32 | SPEECHCODEC_PRECISION_INT8)
#define KNOWN_FLAGS                                                                                \
    (SPEECHCODEC_CPU_MASK | BOTH_PRECISIONS | SPEECHCODEC_NO_ENCODER | SPEECHCODEC_NO_DECODER |    \
     SPEECHCODEC_NO_HASH | SPEECHCODEC_WITH_NATURAL | SPEECHCODEC_NO_REFERENCE |                   \
     SPEECHCODEC_DENOISE | SPEECHCODEC_THREADS(0x7FFF))

/* CMake's build leaves out what reads folders. The compiler must then drop the calls to it. */
#ifdef BUILTIN_ONLY
#define OPENS_FOLDERS false
#else
#define OPENS_FOLDERS true
#endif

/* Returns a SpeechcodecError. */
static int engine_options_from_flags(EngineOptions *options, unsigned flags, Error *error)
{
    const unsigned cpu = flags & SPEECHCODEC_CPU_MASK;
    if (flags & ~KNOWN_FLAGS || cpu > SPEECHCODEC_CPU_SIMD128 ||
        (flags & BOTH_PRECISIONS) == BOTH_PRECISIONS) {
        error_describe(error, "unknown flags 0x%X", flags);
        return SPEECHCODEC_BAD_ARGUMENT;
    }
    options->precision = flags & SPEECHCODEC_PRECISION_F32    ? PRECISION_F32
                         : flags & SPEECHCODEC_PRECISION_INT8 ? PRECISION_INT8
                                                              : PRECISION_AUTO;
    options->threads = (int)(flags / SPEECHCODEC_THREADS(1));
    options->cpu = cpu ? (CpuLevel)(cpu - SPEECHCODEC_CPU_C) : cpu_best_level();
    return engine_check_cpu(options->cpu, error) < 0 ? SPEECHCODEC_UNSUPPORTED_CPU : SPEECHCODEC_OK;
}

/* Here and below, a `folder` of NULL stands for the built-in model. */
static void load_addition(SpeechcodecModel *model, const PulseAddition *addition,
                          const Loader *base, const char *folder)
{
    Checkpoint file = {0};
    Error cause = {0};
    if (folder && mapping_open(&file.file, folder, addition->file, SIZE_MAX, base->error) < 0)
        return;
    if ((folder ? safetensors_read(&file, file.file.bytes, file.file.size, &cause)
                : safetensors_read_builtin(&file, addition->builtin, &cause)) == 0) {
        const Loader loader = {&file, file.options, base->engine, base->precision, &cause};
        pulse_model_add(&model->pulse, addition, &loader, model->hash);
    }
    if (!folder)
        builtin_evict(addition->builtin);
    checkpoint_close(&file);
    if (error_is_set(&cause))
        error_describe(base->error, "%s: %s", addition->file, cause.message);
}

static void choose_pulse_parts(SpeechcodecModel *model, const char *folder, unsigned flags)
{
    const bool has_natural = !folder || folder_has(folder, pulse_natural_decoder.file),
               decoding = !(flags & SPEECHCODEC_NO_DECODER),
               natural = decoding && has_natural && flags & SPEECHCODEC_WITH_NATURAL,
               reference = decoding && !(natural && flags & SPEECHCODEC_NO_REFERENCE);
    model->properties[SPEECHCODEC_HAS_NATURAL] = has_natural;
    model->properties[SPEECHCODEC_HAS_DENOISER] =
        !folder || folder_has(folder, pulse_denoiser.file);
    model->encoder = flags & SPEECHCODEC_NO_ENCODER ? NULL : &pulse_encoder_methods;
    model->decoder = reference ? &pulse_decoder_methods : NULL;
    model->natural_decoder = natural ? &pulse_decoder_methods : NULL;
}

/* Single-threaded, because this family's matrices are too small to gain from threads. */
static Loader load_pulse(SpeechcodecModel *model, const Checkpoint *file, EngineOptions options,
                         const char *folder, unsigned flags, Error *error)
{
    static const int properties[PROPERTIES] = {
        [SPEECHCODEC_RATE] = SPEECH_RATE,
        [SPEECHCODEC_CHANNELS] = 1,
        [SPEECHCODEC_FRAME_SAMPLES] = FRAME,
        [SPEECHCODEC_FEWEST_CODEBOOKS] = MIN_CODEBOOKS,
        [SPEECHCODEC_MOST_CODEBOOKS] = CODEBOOKS,
        [SPEECHCODEC_ENCODER_LOOKAHEAD] = ANALYSIS_MARGIN,
        [SPEECHCODEC_DECODER_HOLDBACK] = SYNTHESIS_DELAY,
        [SPEECHCODEC_HAS_DETECTOR] = true,
        [SPEECHCODEC_HAS_HEADS] = true,
    };
    model->may_use_thread = usable_threads(options.threads) > 1;
    options.threads = 1;
    const Loader loader = loader_begin(&model->engine, file, options, PRECISION_INT8, error);
    model->name = model->pulse.name;
    memcpy(model->properties, properties, sizeof properties);
    choose_pulse_parts(model, folder, flags);
    pulse_model_load(&model->pulse, &loader,
                     (PulseParts){model->encoder, model->decoder, model->denoises});
    return loader;
}

/*
 * The encoder defaults to fp32: small errors flip codes, and int8 is untested with trained weights.
 */
static void load_moss(SpeechcodecModel *model, const Checkpoint *file, EngineOptions options,
                      unsigned flags, Error *error)
{
    static const int properties[PROPERTIES] = {
        [SPEECHCODEC_RATE] = MOSS_RATE,           [SPEECHCODEC_CHANNELS] = MOSS_CHANNELS,
        [SPEECHCODEC_FRAME_SAMPLES] = MOSS_FRAME, [SPEECHCODEC_FEWEST_CODEBOOKS] = 1,
        [SPEECHCODEC_MOST_CODEBOOKS] = CODEBOOKS,
    };
    const Loader loader = loader_begin(&model->engine, file, options, PRECISION_INT8, error);
    const Loader exact = loader_at(&loader, precision_or(options.precision, PRECISION_F32));
    model->name = "moss-nano";
    memcpy(model->properties, properties, sizeof properties);
    model->encoder = flags & SPEECHCODEC_NO_ENCODER ? NULL : &moss_encoder_methods;
    model->decoder = flags & SPEECHCODEC_NO_DECODER ? NULL : &moss_decoder_methods;
    if (model->encoder)
        moss_load_encoder(&model->moss, &exact);
    if (model->decoder)
        moss_load_decoder(&model->moss, &loader);
    if (model->encoder || model->decoder)
        residual_quantizer_load(&model->moss.quantizer, &loader, model->moss.latent_size,
                                model->encoder);
}

static int open_folder(Checkpoint *file, const char *path, Error *error)
{
    if (!OPENS_FOLDERS)
        return FAIL(error, "this build of the library has only builtin-1");
    struct stat status;
    errno = ENOTDIR;
    if (stat(path, &status) < 0 || !S_ISDIR(status.st_mode))
        return FAIL(error, "neither builtin-1 nor a model's folder: %s", strerror(errno));
    if (folder_has(path, BUNDLE_GRAPH))
        return FAIL(error, "a Core ML bundle holds one network and not a whole codec; "
                           "speechd --network runs it");
    if (checkpoint_read_config(file, path, error) < 0)
        return -1;
    const bool foreign = file->options && !checkpoint_is(file, TYPE_MOSS_CODEC);
    return foreign ? 0 : checkpoint_open_safetensors(file, path, error);
}

static void load_networks(SpeechcodecModel *model, const Checkpoint *file, EngineOptions options,
                          const char *folder, unsigned flags, Error *error)
{
    Loader loader = {0};
    model->denoises = flags & SPEECHCODEC_DENOISE && !(flags & SPEECHCODEC_NO_ENCODER);
    if (checkpoint_is(file, TYPE_PULSE))
        loader = load_pulse(model, file, options, folder, flags, error);
    else if (OPENS_FOLDERS && checkpoint_is(file, TYPE_MOSS_CODEC))
        load_moss(model, file, options, flags, error);
    else
        error_describe(error, "the model's family is %.64s, and a codec's is %s or %s",
                       checkpoint_type(file), TYPE_PULSE, TYPE_MOSS_CODEC);
    if (model->denoises && !model->properties[SPEECHCODEC_HAS_DENOISER])
        error_describe(error, "it has no denoising encoder%s",
                       loader.file ? "; train one with scripts/train --denoiser" : "");
    if (error_is_set(error))
        return;
    /* The hash is needed to check that further weights belong to this model. */
    if (!folder)
        memcpy(model->hash, builtin_model_sha256, sizeof model->hash);
    else if (model->natural_decoder || model->denoises || !(flags & SPEECHCODEC_NO_HASH))
        mapping_hash(&file->file, model->hash);
    if (loader.file && model->natural_decoder)
        load_addition(model, &pulse_natural_decoder, &loader, folder);
    if (loader.file && model->denoises)
        load_addition(model, &pulse_denoiser, &loader, folder);
}

static int load(SpeechcodecModel *model, const char *name, unsigned flags, Error *error)
{
    EngineOptions options;
    const int result = engine_options_from_flags(&options, flags, error);
    if (result < 0)
        return result;
    const bool builtin = !name || strcmp(name, "builtin") == 0 || strcmp(name, "builtin-1") == 0;
    Checkpoint file = {0};
    if ((builtin ? safetensors_read_builtin(&file, &builtin_model, error)
                 : open_folder(&file, name, error)) == 0)
        load_networks(model, &file, options, builtin || !OPENS_FOLDERS ? NULL : name, flags, error);
    model->properties[SPEECHCODEC_KERNELS] = SPEECHCODEC_CPU_C + (int)options.cpu;
    if (builtin)
        builtin_evict(&builtin_model);
    checkpoint_close(&file);
    return !error_is_set(error)         ? SPEECHCODEC_OK
           : model->engine.arena.failed ? SPEECHCODEC_NO_MEMORY
                                        : SPEECHCODEC_BAD_MODEL;
}

int speechcodec_model_open(SpeechcodecModel **model, const char *name, unsigned flags,
                           char *message, size_t message_size)
{
    Error error = {0};
    int result = SPEECHCODEC_BAD_ARGUMENT;
    if (model) {
        *model = calloc(1, sizeof **model);
        result = *model ? load(*model, name, flags, &error) : SPEECHCODEC_NO_MEMORY;
    }
    if (result < 0 && message)
        snprintf(message, message_size, "%s",
                 error_is_set(&error) ? error.message : speechcodec_strerror(result));
    if (result < 0 && model) {
        speechcodec_model_close(*model);
        *model = NULL;
    }
    return result;
}

void speechcodec_model_close(SpeechcodecModel *model)
{
    if (model)
        engine_release(&model->engine);
    free(model);
}

int speechcodec_model_get(const SpeechcodecModel *model, SpeechcodecProperty property)
{
    return model && (size_t)property < PROPERTIES ? model->properties[property]
                                                  : SPEECHCODEC_BAD_ARGUMENT;
}

const char *speechcodec_model_name(const SpeechcodecModel *model)
{
    return model ? model->name : NULL;
}

const uint8_t *speechcodec_model_hash(const SpeechcodecModel *model)
{
    return model ? model->hash : NULL;
}
