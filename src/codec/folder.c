/* Opens a model from a folder. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "models/weights/safetensors.h"
#include "src/codec/model_files.h"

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

void folder_open(SpeechcodecModel *model, const char *folder, Error *error)
{
    const Checkpoint *file = &model->files[FILE_MODEL].checkpoint;
    const Family *family = open_main_file(&model->files[FILE_MODEL], folder, error) < 0 ? NULL
                           : checkpoint_is(file, moss_family.type) && file->size
                               ? &moss_family
                               : model_find_family(file, error);
    if (family && !file->size)
        error_describe(error, "a model of this family has no config.json");
    if (error_is_set(error) || !family)
        return;
    if (family->name) {
        snprintf(model->name, sizeof model->name, "%s", family->name);
    } else {
        model_read_identity(model, NULL, error);
        for (int i = FILE_MODEL + 1; i < WEIGHT_FILES; i++)
            if (folder_has(folder, file_kinds[i].name))
                open_file(&model->files[i], folder, file_kinds[i].name, &model->files[i].error);
    }
    model_set_family(model, family);
}

void folder_hash(SpeechcodecModel *model)
{
    mapping_hash(&model->files[FILE_MODEL].checkpoint.file, model->hash);
    for (int i = 0; i < SPEECHCODEC_HASH_SIZE; i++)
        snprintf(model->id + 2 * i, 3, "%02x", model->hash[i]);
}

bool folder_file_changed(const ModelFile *file)
{
    struct stat now;
    return file->path && stat(file->path, &now) == 0 && now.st_ino == file->status.st_ino &&
           now.st_dev == file->status.st_dev &&
           (now.st_size != file->status.st_size ||
            memcmp(&now.st_mtim, &file->status.st_mtim, sizeof now.st_mtim) != 0);
}
