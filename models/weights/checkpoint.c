#include "models/weights/checkpoint.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define CONFIG "config.json"

enum { MAX_CONFIG_BYTES = 1 << 20, MAX_TENSORS = 1 << 16 };

int checkpoint_read_config(Checkpoint *checkpoint, const char *folder, Error *error)
{
    if (!folder_has(folder, CONFIG))
        return 0;
    json_t *config = read_json_file(folder, CONFIG, MAX_CONFIG_BYTES, error);
    if (json_is_string(json_object_get(config, "model_type")))
        checkpoint->options = config;
    else
        json_decref(config);
    return error_is_set(error) ? -1 : 0;
}

void checkpoint_close(Checkpoint *checkpoint)
{
    json_decref(checkpoint->options);
    json_decref(checkpoint->index);
    free(checkpoint->tensors);
    mapping_close(&checkpoint->file);
    arena_release(&checkpoint->arena);
    *checkpoint = (Checkpoint){0};
}

const char *checkpoint_type(const Checkpoint *checkpoint)
{
    const char *type = json_string_value(json_object_get(checkpoint->options, "model_type"));
    if (!type)
        type = json_string_value(json_object_get(checkpoint->options, "family"));
    return type ? type : "not stated (there is no " CONFIG ")";
}

bool checkpoint_is(const Checkpoint *checkpoint, const char *type)
{
    return strcmp(checkpoint_type(checkpoint), type) == 0;
}

bool checkpoint_has(const Checkpoint *checkpoint, const char *name)
{
    return json_object_get(checkpoint->index, name) != NULL;
}

int checkpoint_find(const Checkpoint *checkpoint, const char *name, Tensor *tensor, Error *error)
{
    const json_t *entry = json_object_get(checkpoint->index, name);
    if (!json_is_integer(entry))
        return FAIL(error, "tensor %s %s", name, entry ? json_string_value(entry) : "is missing");
    *tensor = checkpoint->tensors[json_integer_value(entry)];
    return 0;
}

static bool make_room(Checkpoint *checkpoint)
{
    if (!checkpoint->index)
        checkpoint->index = json_object();
    if (checkpoint->count < checkpoint->capacity)
        return true;
    const size_t capacity = 2 * checkpoint->capacity + 512;
    Tensor *tensors = realloc(checkpoint->tensors, capacity * sizeof *tensors);
    if (!tensors)
        return false;
    checkpoint->tensors = tensors;
    checkpoint->capacity = capacity;
    return true;
}

int checkpoint_add(Checkpoint *checkpoint, const char *name, const Tensor *tensor,
                   const Error *problem, Error *error)
{
    if (checkpoint->count == MAX_TENSORS)
        return FAIL(error, "there are more than %d tensors", MAX_TENSORS);
    if (!make_room(checkpoint))
        return FAIL_NO_MEMORY(error);
    json_t *entry = error_is_set(problem) ? json_string_nocheck(problem->message)
                                          : json_integer((json_int_t)checkpoint->count);
    checkpoint->tensors[checkpoint->count++] = *tensor;
    return json_object_set_new_nocheck(checkpoint->index, name, entry) < 0 ? FAIL_NO_MEMORY(error)
                                                                           : 0;
}
