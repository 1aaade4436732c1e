/*
 * Checkpoints and options for a build without Jansson, in place of checkpoint.c, safetensors.c and
 * options.c. It reads only indexes of the form in builtin_index.h, and finds a name by searching.
 */
#include <stdio.h>
#include <stdlib.h>

#include "dsp/bytes.h"
#include "models/nn/loader.h"
#include "models/weights/builtin_index.h"
#include "models/weights/safetensors.h"

enum { LENGTH_BYTES = 8 };

struct json_t {
    Bytes data;
    size_t size;
    /* The index with a zero for each quotation mark, so that every string is a C string; and then
     * as it is. */
    char text[];
};

/* Returns what follows `"key":` and the character `opening`, or NULL. */
static const char *find(const struct json_t *index, const char *key, char opening)
{
    char pattern[sizeof(Name) + 4];
    const int size = snprintf(pattern, sizeof pattern, "%c%s%c:%c", 0, key, 0, opening);
    const char *found = find_bytes(index->text, index->size, pattern, size);
    return found ? found + size : NULL;
}

static const char *find_text(const struct json_t *index, const char *key)
{
    return find(index, key, '\0');
}

int safetensors_read(Checkpoint *checkpoint, const uint8_t *bytes, size_t size, Error *error)
{
    if (size <= LENGTH_BYTES || bytes[LENGTH_BYTES] != '{')
        return FAIL(error, "not a safetensors file");
    if (get_le(bytes, LENGTH_BYTES) > size - LENGTH_BYTES)
        return FAIL(error, "the tensor index is cut short");
    const size_t length = get_le(bytes, LENGTH_BYTES);
    struct json_t *index = calloc(1, sizeof *index + 2 * (length + 1));
    if (!index)
        return FAIL_NO_MEMORY(error);
    bytes += LENGTH_BYTES;
    *index = (struct json_t){{bytes + length, size - LENGTH_BYTES - length}, length};
    for (size_t i = 0; i < length; i++)
        index->text[i] = (char)(bytes[i] == '"' ? 0 : bytes[i]);
    memcpy(index->text + length + 1, bytes, length);
    *checkpoint = (Checkpoint){.options = index, .index = index, .size = size};
    return 0;
}

int safetensors_read_builtin(Checkpoint *checkpoint, Embedded file, Error *error)
{
    return safetensors_read(checkpoint, (const uint8_t *)file.start, embedded_size(file), error);
}

void checkpoint_close(Checkpoint *checkpoint)
{
    free(checkpoint->index);
    *checkpoint = (Checkpoint){0};
}

const char *checkpoint_type(const Checkpoint *checkpoint)
{
    const char *type = find_text(checkpoint->index, "family");
    return type ? type : "not stated";
}

bool checkpoint_is(const Checkpoint *checkpoint, const char *type)
{
    return strcmp(checkpoint_type(checkpoint), type) == 0;
}

bool checkpoint_has(const Checkpoint *checkpoint, const char *name)
{
    return find(checkpoint->index, name, '{');
}

int checkpoint_find(const Checkpoint *checkpoint, const char *name, Tensor *tensor, Error *error)
{
    const struct json_t *index = checkpoint->index;
    const char *entry = find(index, name, '{');
    if (!entry)
        return FAIL(error, "tensor %s is missing", name);
    if (!builtin_index_entry(tensor, entry + index->size, index->data))
        return FAIL(error, "tensor %s is damaged or cut short", name);
    return 0;
}

/* No checkpoint has a mapped file. */
void mapping_evict(const Mapping *mapping)
{
    (void)mapping;
}

const struct json_t *find_option(const Loader *loader, const char *key)
{
    return find_text(loader->options, key) ? loader->options : NULL;
}

const char *load_text_option(const Loader *loader, const char *key)
{
    const char *text = find_text(loader->options, key);
    if (!text)
        error_describe(loader->error, "option %s is missing", key);
    return text ? text : "";
}

int load_integer_option(const Loader *loader, const char *key, int least, int most)
{
    const long value = strtol(load_text_option(loader, key), NULL, 10);
    if (value < least || value > most)
        error_describe(loader->error, "option %s should be from %d to %d", key, least, most);
    return loader_failed(loader) ? least : (int)value;
}
