/* Opens and describes a model, and loads its parts when they are first used. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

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

static const struct {
    const char *name, *type;
} file_kinds[WEIGHT_FILES] = {
    [FILE_MODEL] = {"model.safetensors", NULL},
    [FILE_ENCODER] = {"encoder.safetensors", TYPE_ENCODER},
    [FILE_NATURAL] = {"natural.safetensors", TYPE_NATURAL},
    [FILE_DENOISER] = {"denoiser.safetensors", TYPE_DENOISER},
};

/* A folder's files are mapped when it is opened, so that they may then be deleted or replaced. */
typedef struct ModelFiles {
    Embedded embedded;
    Checkpoint checkpoint;
    char *path; /* NULL for a built-in file */
    struct stat status;
    Error error; /* from reading its index, which matters only once a part needs the file */
} ModelFile;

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

/* A model that stores no id is known by the SHA-256 of its file. */
static void hash_file(SpeechcodecModel *model)
{
    mapping_hash(&model->files[FILE_MODEL].checkpoint.file, model->hash);
    for (int i = 0; i < SPEECHCODEC_HASH_SIZE; i++)
        snprintf(model->id + 2 * i, 3, "%02x", model->hash[i]);
}

static WeightFile file_of(const Family *family, Part part)
{
    return part == PART_NATURAL                           ? FILE_NATURAL
           : part == PART_DENOISER                        ? FILE_DENOISER
           : part == PART_PATCHES || part == PART_ENCODER ? family->encoder_file
                                                          : FILE_MODEL;
}

/* A mapping follows a file that is written in place, and faults past its new end. */
static bool was_overwritten(const ModelFile *file)
{
    struct stat now;
    return OPENS_FOLDERS && file->path && stat(file->path, &now) == 0 &&
           now.st_ino == file->status.st_ino && now.st_dev == file->status.st_dev &&
           (now.st_size != file->status.st_size ||
            memcmp(&now.st_mtim, &file->status.st_mtim, sizeof now.st_mtim) != 0);
}

static int prepare_file(ModelFile *file, Error *error)
{
    if (file->embedded.start && !file->checkpoint.size)
        safetensors_read_builtin(&file->checkpoint, file->embedded, &file->error);
    if (error_is_set(&file->error))
        return FAIL(error, "%s", file->error.message);
    if (!file->checkpoint.size)
        return FAIL(error, "the file is missing");
    return was_overwritten(file) ? FAIL(error, "its file was overwritten after it was opened") : 0;
}

/* The reserve is only address space: unused pages cost nothing. */
static void start_engine(SpeechcodecModel *model)
{
    size_t size = 0;
    for (const ModelFile *file = model->files; file < model->files + WEIGHT_FILES; file++)
        size += file->path ? file->checkpoint.size : embedded_size(file->embedded);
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
        else if (OPENS_FOLDERS)
            hash_file(model);
    }
    if (!error_is_set(&cause))
        return 1;
    error_describe(&model->error, "%s%s%s", kind == FILE_MODEL ? "" : file_kinds[kind].name,
                   kind == FILE_MODEL ? "" : ": ", cause.message);
    return model->engine.arena.failed ? SPEECHCODEC_NO_MEMORY : SPEECHCODEC_BAD_MODEL;
}

/* The lock is a flag, since a build without threads of its own may still be called from several. */
static int load_once(SpeechcodecModel *model, Part part)
{
    if (!model->results[part]) {
        while (atomic_exchange(&model->loading, true))
            nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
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

static void set_family(SpeechcodecModel *model, const Family *family)
{
    const ModelFile *natural = &model->files[FILE_NATURAL],
                    *denoiser = &model->files[FILE_DENOISER];
    model->family = family;
    memcpy(model->properties, family->properties, sizeof model->properties);
    model->properties[SPEECHCODEC_HAS_NATURAL] =
        natural->path || natural->embedded.start || !family->has_reference;
    model->properties[SPEECHCODEC_HAS_DENOISER] = denoiser->path || denoiser->embedded.start;
    model->properties[SPEECHCODEC_KERNELS] = SPEECHCODEC_CPU_C + (int)model->options.cpu;
}

static void open_builtin(SpeechcodecModel *model, const Builtin *builtin)
{
    for (int i = 0; i < WEIGHT_FILES; i++)
        model->files[i].embedded = builtin->files[i];
    snprintf(model->name, sizeof model->name, "%s", builtin->name);
    set_id(model, builtin->id, &model->error);
    set_family(model, builtin->family);
}

static int open_file(ModelFile *file, const char *folder, const char *name, Error *error)
{
    if (asprintf(&file->path, "%s/%s", folder, name) < 0) {
        file->path = NULL;
        return FAIL_NO_MEMORY(error);
    }
    stat(file->path, &file->status);
    return safetensors_open(&file->checkpoint, folder, name, error);
}

static int open_main_file(ModelFile *file, const char *folder, Error *error)
{
    struct stat status;
    errno = ENOTDIR;
    if (stat(folder, &status) < 0 || !S_ISDIR(status.st_mode))
        return FAIL(error, "neither a built-in model nor a model's folder: %s", strerror(errno));
    if (folder_has(folder, BUNDLE_GRAPH))
        return FAIL(error, "a Core ML bundle holds one network and not a whole codec; "
                           "speechd --network runs it");
    if (checkpoint_read_config(&file->checkpoint, folder, error) < 0)
        return -1;
    if (file->checkpoint.options && !checkpoint_is(&file->checkpoint, TYPE_MOSS_CODEC))
        return 0;
    const char *name = checkpoint_safetensors_name(folder);
    return open_file(file, folder, name ? name : file_kinds[FILE_MODEL].name, error);
}

static const Family *find_family(const Checkpoint *file, Error *error)
{
    static const Family *const families[] = {&pulse1_family, &pulse2_family, &moss_family};
    for (size_t i = 0; i < sizeof families / sizeof(const Family *); i++)
        if (checkpoint_is(file, families[i]->type) && file->size)
            return families[i];
    error_describe(error, "the model's family is %.64s, and a codec's is %s, %s or %s",
                   checkpoint_type(file), TYPE_PULSE1, TYPE_PULSE2, TYPE_MOSS_CODEC);
    return NULL;
}

static void open_folder(SpeechcodecModel *model, const char *folder, Error *error)
{
    const Checkpoint *file = &model->files[FILE_MODEL].checkpoint;
    const Family *family = open_main_file(&model->files[FILE_MODEL], folder, error) < 0
                               ? NULL
                               : find_family(file, error);
    if (!family)
        return;
    const Loader metadata = {.file = file, .options = file->options, .error = error};
    if (family->name) {
        snprintf(model->name, sizeof model->name, "%s", family->name);
    } else {
        load_model_name(model->name, &metadata);
        if (find_option(&metadata, "id"))
            set_id(model, load_text_option(&metadata, "id"), error);
        for (int i = FILE_MODEL + 1; i < WEIGHT_FILES; i++)
            if (folder_has(folder, file_kinds[i].name))
                open_file(&model->files[i], folder, file_kinds[i].name, &model->files[i].error);
    }
    set_family(model, family);
}

/* Returns a SpeechcodecError. */
static int options_from_flags(EngineOptions *options, unsigned flags, Error *error)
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
static int open_with_builtins(SpeechcodecModel *model, const char *name, Error *error)
{
    const Builtin *own = !name || strcmp(name, "builtin") == 0 ? builtins : builtin_named(name);
    for (int i = 0; i < BUILTINS; i++) {
        model->builtins[i] =
            own == &builtins[i] ? model : new_model(model, model->flags, model->options);
        if (!model->builtins[i])
            return SPEECHCODEC_NO_MEMORY;
        open_builtin(model->builtins[i], &builtins[i]);
    }
    if (!own && OPENS_FOLDERS)
        open_folder(model, name, error);
    else if (!own)
        error_describe(error, "this build of the library has only the built-in models");
    if (model->flags & SPEECHCODEC_DENOISE && !model->properties[SPEECHCODEC_HAS_DENOISER])
        error_describe(error, "it has no denoising encoder");
    return error_is_set(error) ? SPEECHCODEC_BAD_MODEL : SPEECHCODEC_OK;
}

int speechcodec_model_open(SpeechcodecModel **model, const char *name, unsigned flags,
                           char *message, size_t message_size)
{
    Error error = {0};
    EngineOptions options;
    SpeechcodecModel *opened = NULL;
    int result = model ? options_from_flags(&options, flags, &error) : SPEECHCODEC_BAD_ARGUMENT;
    if (result == 0) {
        opened = new_model(NULL, flags, options);
        result = opened ? open_with_builtins(opened, name, &error) : SPEECHCODEC_NO_MEMORY;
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
    return model && memcmp(speechcodec_model_hash(model), id, size) == 0;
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
