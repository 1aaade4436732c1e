/* Opens and describes a model, and loads its parts when they are first used. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#ifdef _WIN32
#include <synchapi.h>
#endif

#include "models/weights/safetensors.h"
#include "src/codec/internal.h"
#include "src/codec/model_files.h"

#define BOTH_PRECISIONS (SPEECHCODEC_PRECISION_F32 | SPEECHCODEC_PRECISION_INT8)
#define KNOWN_FLAGS                                                                                \
    (SPEECHCODEC_CPU_MASK | BOTH_PRECISIONS | SPEECHCODEC_NO_ENCODER | SPEECHCODEC_NO_DECODER |    \
     SPEECHCODEC_NO_HASH | SPEECHCODEC_WITH_NATURAL | SPEECHCODEC_NO_REFERENCE |                   \
     SPEECHCODEC_DENOISE | SPEECHCODEC_THREADS(0x3FF))

const FileKind file_kinds[WEIGHT_FILES] = {
    [FILE_MODEL] = {"model.safetensors", NULL},
    [FILE_ENCODER] = {"encoder.safetensors", TYPE_ENCODER},
    [FILE_NATURAL] = {"natural.safetensors", TYPE_NATURAL},
    [FILE_DENOISER] = {"denoiser.safetensors", TYPE_DENOISER},
};

static void set_id(SpeechcodecModel *model, const char *id, Error *error)
{
    static const char digits[] = "0123456789abcdef";
    if (strlen(id) != sizeof model->id - 1 || id[strspn(id, digits)]) {
        error_describe(error, "option id should be 64 hexadecimal digits");
        return;
    }
    memcpy(model->id, id, sizeof model->id);
    for (int i = 0; id[i]; i++)
        model->hash[i / 2] = (uint8_t)(model->hash[i / 2] << 4 | (strchr(digits, id[i]) - digits));
    model->results[PART_ID] = 1;
}

static WeightFile file_of(const Family *family, Part part)
{
    return part == PART_NATURAL                           ? FILE_NATURAL
           : part == PART_DENOISER                        ? FILE_DENOISER
           : part == PART_PATCHES || part == PART_ENCODER ? family->encoder_file
                                                          : FILE_MODEL;
}

static int prepare_file(ModelFile *file, Error *error)
{
    if (file->embedded.start && !file->checkpoint.size)
        safetensors_read_builtin(&file->checkpoint, file->embedded, &file->error);
    if (error_is_set(&file->error))
        return FAIL(error, "%s", file->error.message);
    if (!file->checkpoint.size)
        return FAIL(error, "the file is missing");
    return folder_file_changed(file) ? FAIL(error, "its file was overwritten after it was opened")
                                     : 0;
}

/* The reserve is only address space: unused pages cost nothing. */
static void start_engine(SpeechcodecModel *model)
{
    size_t size = 0;
    for (const ModelFile *file = model->files; file < model->files + WEIGHT_FILES; file++)
        size += file->embedded.start ? embedded_size(file->embedded) : file->checkpoint.size;
    kernels_init(&model->engine.kernels, model->options.cpu);
    model->engine.workers = workers_create(model->family->has_workers ? model->options.threads : 1);
    arena_reserve(&model->engine.arena, 4 * size);
    model->networks = arena_alloc(&model->engine.arena, 1, model->family->networks_size);
}

static void load_networks(SpeechcodecModel *model, Part part, Error *error)
{
    const WeightFile kind = file_of(model->family, part);
    ModelFile *file = &model->files[kind];
    const Loader loader = {&file->checkpoint, file->checkpoint.options, &model->engine,
                           precision_or(model->options.precision, PRECISION_INT8), error};
    if (model->engine.arena.total == 0)
        start_engine(model);
    if (!model->networks)
        error_describe(error, "out of memory");
    if (kind != FILE_MODEL)
        check_addition(&loader, file_kinds[kind].type, model->id);
    if (!loader_failed(&loader))
        model->family->load(model->networks, model, part, &loader);
    embedded_evict(file->embedded);
    mapping_evict(&file->checkpoint.file);
}

static int load_part(SpeechcodecModel *model, Part part)
{
    const WeightFile kind = file_of(model->family, part);
    Error cause = {0};
    if (prepare_file(&model->files[kind], &cause) == 0) {
        if (part != PART_ID)
            load_networks(model, part, &cause);
        else
            folder_hash(model);
    }
    if (!error_is_set(&cause))
        return 1;
    error_describe(&model->error, "%s%s%s", kind == FILE_MODEL ? "" : file_kinds[kind].name,
                   kind == FILE_MODEL ? "" : ": ", cause.message);
    return model->engine.arena.failed ? SPEECHCODEC_NO_MEMORY : SPEECHCODEC_BAD_MODEL;
}

static void wait_briefly(void)
{
#ifdef _WIN32
    Sleep(1);
#else
    nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
#endif
}

/* The lock is a flag, since a build without threads of its own may still be called from several. */
static int load_once(SpeechcodecModel *model, Part part)
{
    if (!model->results[part]) {
        while (atomic_exchange(&model->loading, true))
            wait_briefly();
        if (!model->results[part])
            model->results[part] = load_part(model, part);
        model->loading = false;
    }
    return model->results[part] < 0 ? model->results[part] : SPEECHCODEC_OK;
}

/* A further file names the model that it belongs to, so it needs the id. */
int model_load(const SpeechcodecModel *shared, Part part)
{
    SpeechcodecModel *model = (SpeechcodecModel *)shared;
    const int result = file_of(model->family, part) == FILE_MODEL ? 0 : load_once(model, PART_ID);
    return result < 0 ? result : load_once(model, part);
}

static bool has_file(const SpeechcodecModel *model, WeightFile kind)
{
    const ModelFile *file = &model->files[kind];
    return file->path || file->embedded.start || file->checkpoint.size;
}

void model_set_family(SpeechcodecModel *model, const Family *family)
{
    model->family = family;
    memcpy(model->properties, family->properties, sizeof model->properties);
    model->properties[SPEECHCODEC_HAS_NATURAL] =
        has_file(model, FILE_NATURAL) || !family->has_reference;
    model->properties[SPEECHCODEC_HAS_DENOISER] = has_file(model, FILE_DENOISER);
    model->properties[SPEECHCODEC_KERNELS] = SPEECHCODEC_CPU_C + (int)model->options.cpu;
}

static void open_builtin(SpeechcodecModel *model, const Builtin *builtin)
{
    for (int i = 0; i < WEIGHT_FILES; i++)
        model->files[i].embedded = builtin->files[i];
    snprintf(model->name, sizeof model->name, "%s", builtin->name);
    set_id(model, builtin->id, &model->error);
    model_set_family(model, builtin->family);
}

const Family *model_find_family(const Checkpoint *file, Error *error)
{
    if (checkpoint_is(file, TYPE_PULSE1) || checkpoint_is(file, TYPE_PULSE2))
        return checkpoint_is(file, TYPE_PULSE1) ? &pulse1_family : &pulse2_family;
    error_describe(error, "the model's family is %.64s, and a codec's is %s, %s or %s",
                   checkpoint_type(file), TYPE_PULSE1, TYPE_PULSE2, TYPE_MOSS_CODEC);
    return NULL;
}

void model_read_identity(SpeechcodecModel *model, const char *hash, Error *error)
{
    const Checkpoint *file = &model->files[FILE_MODEL].checkpoint;
    const Loader metadata = {.file = file, .options = file->options, .error = error};
    load_model_name(model->name, &metadata);
    const char *id = find_option(&metadata, "id") ? load_text_option(&metadata, "id") : hash;
    if (id)
        set_id(model, id, error);
}

/* What a model is opened from: a name, or else files in memory. */
typedef struct {
    const char *name, *id;
    const SpeechcodecFile *files;
    size_t count;
} Origin;

static void read_file(SpeechcodecModel *model, const SpeechcodecFile *given, Error *error)
{
    int kind = 0;
    while (kind < WEIGHT_FILES && !(given->name && strcmp(given->name, file_kinds[kind].name) == 0))
        kind++;
    Error cause = {0};
    if (kind == WEIGHT_FILES || has_file(model, kind) || !given->bytes)
        error_describe(error, "a file is unknown, empty or given twice");
    else if (safetensors_read(&model->files[kind].checkpoint, given->bytes, given->size, &cause) <
             0)
        error_describe(error, "%s: %s", given->name, cause.message);
}

static void open_files(SpeechcodecModel *model, Origin origin, Error *error)
{
    for (size_t i = 0; i < origin.count; i++)
        read_file(model, &origin.files[i], error);
    if (!has_file(model, FILE_MODEL))
        error_describe(error, "%s is missing", file_kinds[FILE_MODEL].name);
    const Family *family =
        error_is_set(error) ? NULL : model_find_family(&model->files[FILE_MODEL].checkpoint, error);
    if (!family)
        return;
    model_read_identity(model, origin.id, error);
    if (!model->results[PART_ID])
        error_describe(error, "it stores no id, and none is given");
    model_set_family(model, family);
}

/* Returns a SpeechcodecError. */
static int options_from_flags(EngineOptions *options, unsigned flags, Error *error)
{
    const unsigned own = unmarked(flags), cpu = own & SPEECHCODEC_CPU_MASK;
    if (flags & ~KNOWN_FLAGS || cpu > CPU_LEVELS ||
        (own & BOTH_PRECISIONS) == unmarked(BOTH_PRECISIONS)) {
        error_describe(error, "the flags 0x%X are not a model's", flags);
        return SPEECHCODEC_BAD_ARGUMENT;
    }
    options->precision = own & SPEECHCODEC_PRECISION_F32    ? PRECISION_F32
                         : own & SPEECHCODEC_PRECISION_INT8 ? PRECISION_INT8
                                                            : PRECISION_AUTO;
    options->threads = (int)(own / SPEECHCODEC_THREADS(1));
    options->cpu = cpu ? (CpuLevel)(cpu - 1) : cpu_best_level();
    return engine_check_cpu(options->cpu, error) < 0 ? SPEECHCODEC_UNSUPPORTED_CPU : SPEECHCODEC_OK;
}

static SpeechcodecModel *new_model(SpeechcodecModel *root, unsigned flags, EngineOptions options)
{
    SpeechcodecModel *model = calloc(1, sizeof *model + WEIGHT_FILES * sizeof(ModelFile));
    if (model) {
        model->root = root ? root : model;
        model->flags = flags;
        model->options = options;
        model->files = (ModelFile *)(model + 1);
    }
    return model;
}

/* Opening a built-in model reads none of its weights, so each model brings the others along. */
static int open_with_builtins(SpeechcodecModel *model, Origin origin, Error *error)
{
    const Builtin *own = origin.name ? builtin_named(origin.name) : NULL;
    SpeechcodecModel **next = model->builtins;
    for (const Builtin *each = builtins; each < builtins + BUILTINS; each++) {
        if (each != own && !builtin_is_linked(each))
            continue;
        if (!(*next = each == own ? model : new_model(model, model->flags, model->options)))
            return SPEECHCODEC_NO_MEMORY;
        open_builtin(*next++, each);
    }
    if (origin.files)
        open_files(model, origin, error);
    else if (!own)
        folder_open(model, origin.name, error);
    if (model->flags & SPEECHCODEC_DENOISE && !model->properties[SPEECHCODEC_HAS_DENOISER])
        error_describe(error, "it has no denoising encoder");
    return error_is_set(error) ? SPEECHCODEC_BAD_MODEL : SPEECHCODEC_OK;
}

static int open_model(SpeechcodecModel **model, Origin origin, unsigned flags, char *message,
                      size_t message_size)
{
    Error error = {0};
    EngineOptions options;
    SpeechcodecModel *opened = NULL;
    int result = model ? options_from_flags(&options, flags, &error) : SPEECHCODEC_BAD_ARGUMENT;
    if (result == 0) {
        opened = new_model(NULL, flags, options);
        result = opened ? open_with_builtins(opened, origin, &error) : SPEECHCODEC_NO_MEMORY;
    }
    if (result < 0 && message)
        snprintf(message, message_size, "%s",
                 error_is_set(&error) ? error.message : speechcodec_strerror(result));
    if (result < 0)
        speechcodec_model_close(opened);
    if (model)
        *model = result < 0 ? NULL : opened;
    return result;
}

int speechcodec_model_open(SpeechcodecModel **model, const char *name, unsigned flags,
                           char *message, size_t message_size)
{
    name = !name || strcmp(name, "builtin") == 0 ? builtins[0].name : name;
    const Builtin *builtin = builtin_named(name);
    if (!model || !builtin || builtin_is_linked(builtin))
        return open_model(model, (Origin){.name = name}, flags, message, message_size);
    if (message)
        snprintf(message, message_size, "%s is left out of this build of the library", name);
    *model = NULL;
    return SPEECHCODEC_BAD_MODEL;
}

int speechcodec_model_open_files(SpeechcodecModel **model, const SpeechcodecFile *files,
                                 size_t count, const char *id, unsigned flags, char *message,
                                 size_t message_size)
{
    return open_model(files ? model : NULL, (Origin){NULL, id, files, count}, flags, message,
                      message_size);
}

int model_open_any(SpeechcodecModel **model)
{
    const Builtin *first = builtins;
    while (!builtin_is_linked(first) && first < builtins + BUILTINS - 1)
        first++;
    return open_model(model, (Origin){.name = first->name}, 0, NULL, 0);
}

static void free_model(SpeechcodecModel *model)
{
    for (int i = 0; model && i < WEIGHT_FILES; i++) {
        checkpoint_close(&model->files[i].checkpoint);
        free(model->files[i].path);
    }
    if (model)
        engine_release(&model->engine);
    free(model);
}

void speechcodec_model_close(SpeechcodecModel *model)
{
    for (int i = 0; model && i < BUILTINS; i++)
        if (model->builtins[i] != model)
            free_model(model->builtins[i]);
    free_model(model);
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
    if (model)
        model_load(model, PART_ID);
    return model ? model->hash : NULL;
}

const char *speechcodec_model_error(const SpeechcodecModel *model)
{
    return model ? model->error.message : NULL;
}

const SpeechcodecModel *speechcodec_model_builtin(const SpeechcodecModel *model, int index)
{
    return model && index >= 0 && index < BUILTINS ? model->root->builtins[index] : NULL;
}

bool model_has_id(const SpeechcodecModel *model, const uint8_t *id, size_t size)
{
    return model && has_file(model, FILE_MODEL) &&
           memcmp(speechcodec_model_hash(model), id, size) == 0;
}

const SpeechcodecModel *speechcodec_model_find(const SpeechcodecModel *model, const uint8_t *id,
                                               size_t size)
{
    if (!model || !id || size < 1 || size > SPEECHCODEC_HASH_SIZE)
        return NULL;
    if (model_has_id(model, id, size))
        return model;
    for (int i = 0; i < BUILTINS; i++)
        if (model_has_id(model->root->builtins[i], id, size))
            return model->root->builtins[i];
    return NULL;
}
