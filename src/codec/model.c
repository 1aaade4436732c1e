/* Finds, opens and describes a model. */
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "models/builtin.h"
#include "src/codec/internal.h"

#define WEIGHTS_FILE "model.safetensors"

typedef struct {
    CpuLevel cpu;
    Precision precision;
} Engine;

static int choose_engine(Engine *engine, unsigned flags, Error *error)
{
    const unsigned cpu = flags & SPEECHCODEC_CPU_MASK;
    if (flags & ~(unsigned)(SPEECHCODEC_CPU_MASK | SPEECHCODEC_PRECISION_F32) ||
        cpu > SPEECHCODEC_CPU_NEON) {
        error_describe(error, "unknown flags 0x%X", flags);
        return SPEECHCODEC_BAD_ARGUMENT;
    }
    engine->precision = flags & SPEECHCODEC_PRECISION_F32 ? PRECISION_F32 : PRECISION_INT8;
    engine->cpu = cpu ? (CpuLevel)(cpu - SPEECHCODEC_CPU_C) : cpu_best_level();
    if (cpu == SPEECHCODEC_CPU_NEON)
        error_describe(error, "this version has no neon kernels");
    else if (!cpu_supports(engine->cpu))
        error_describe(error, "this processor cannot run the %s kernels",
                       cpu_level_name(engine->cpu));
    return error_is_set(error) ? SPEECHCODEC_UNSUPPORTED_CPU : SPEECHCODEC_OK;
}

static int load_descriptor(SpeechcodecModel *model, int descriptor, Engine engine, Error *error)
{
    struct stat status;
    if (fstat(descriptor, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return FAIL(error, WEIGHTS_FILE " is empty, or not a file");
    void *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return FAIL(error, "cannot read " WEIGHTS_FILE ": %s", strerror(errno));
    const int result =
        pulse_model_load(&model->pulse, bytes, status.st_size, engine.cpu, engine.precision, error);
    if (result == 0)
        crypto_hash_sha256(model->hash, bytes, status.st_size);
    munmap(bytes, status.st_size);
    return result;
}

static int load_folder(SpeechcodecModel *model, const char *path, Engine engine, Error *error)
{
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return FAIL(error, "neither builtin-1 nor a model's folder: %s", strerror(errno));
    const int descriptor = openat(folder, WEIGHTS_FILE, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const int result = descriptor < 0
                           ? FAIL(error, "cannot open " WEIGHTS_FILE ": %s", strerror(errno))
                           : load_descriptor(model, descriptor, engine, error);
    if (descriptor >= 0)
        close(descriptor);
    close(folder);
    return result;
}

static int load(SpeechcodecModel *model, const char *name, unsigned flags, Error *error)
{
    Engine engine;
    int result = choose_engine(&engine, flags, error);
    if (result < 0)
        return result;
    if (!name || strcmp(name, "builtin") == 0 || strcmp(name, "builtin-1") == 0) {
        memcpy(model->hash, builtin_weights_sha256, sizeof model->hash);
        result = pulse_model_load(&model->pulse, builtin_weights, builtin_weights_size, engine.cpu,
                                  engine.precision, error);
        builtin_weights_evict();
    } else {
        result = load_folder(model, name, engine, error);
    }
    if (result == 0)
        return SPEECHCODEC_OK;
    return model->pulse.arena.failed ? SPEECHCODEC_NO_MEMORY : SPEECHCODEC_BAD_MODEL;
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
        pulse_model_release(&model->pulse);
    free(model);
}

int speechcodec_model_get(const SpeechcodecModel *model, SpeechcodecProperty property)
{
    static const int values[] = {
        [SPEECHCODEC_RATE] = SPEECH_RATE,
        [SPEECHCODEC_CHANNELS] = 1,
        [SPEECHCODEC_FRAME_SAMPLES] = FRAME,
        [SPEECHCODEC_FEWEST_CODEBOOKS] = MIN_CODEBOOKS,
        [SPEECHCODEC_MOST_CODEBOOKS] = CODEBOOKS,
        [SPEECHCODEC_ENCODER_LOOKAHEAD] = ANALYSIS_MARGIN,
        [SPEECHCODEC_DECODER_HOLDBACK] = SYNTHESIS_DELAY,
    };
    if (!model || (size_t)property >= sizeof values / sizeof *values)
        return SPEECHCODEC_BAD_ARGUMENT;
    return values[property];
}

const char *speechcodec_model_name(const SpeechcodecModel *model)
{
    return model ? model->pulse.name : NULL;
}

const uint8_t *speechcodec_model_hash(const SpeechcodecModel *model)
{
    return model ? model->hash : NULL;
}
