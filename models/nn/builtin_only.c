/*
 * Checkpoints and options for a build without Jansson, in place of checkpoint.c, safetensors.c and
 * options.c. It reads only the built-in weights, and finds a name by searching their index.
 */
#include <stdio.h>
#include <stdlib.h>

#include "dsp/bytes.h"
#include "models/nn/loader.h"
#include "models/weights/builtin_index.h"
#include "models/weights/safetensors.h"

enum { LENGTH_BYTES = 8 };

struct json_t {
    const uint8_t *data;
    size_t size;
    char text[]; /* with a zero for each quotation mark, so that every string is a C string */
};

/* Returns what follows `"key":` and the character `opening`, or NULL. */
static const char *find(const struct json_t *index, const char *from, const char *key, char opening)
{
    char pattern[sizeof(Name) + 4];
    const int size = snprintf(pattern, sizeof pattern, "%c%s%c:%c", 0, key, 0, opening);
    const char *found = memmem(from, index->text + index->size - from, pattern, size);
    return found ? found + size : NULL;
}

static const char *find_text(const struct json_t *index, const char *key)
{
    return find(index, index->text, key, '\0');
}

int safetensors_read_builtin(Checkpoint *checkpoint, Embedded file, Error *error)
{
    const uint8_t *bytes = (const uint8_t *)file.start;
    const size_t index_size = get_le(bytes, LENGTH_BYTES);
    struct json_t *index = malloc(sizeof *index + index_size);
    if (!index)
        return FAIL_NO_MEMORY(error);
    *index = (struct json_t){bytes + LENGTH_BYTES + index_size, index_size};
    for (size_t i = 0; i < index_size; i++)
        index->text[i] = (char)(bytes[LENGTH_BYTES + i] == '"' ? 0 : bytes[LENGTH_BYTES + i]);
    *checkpoint = (Checkpoint){.options = index, .index = index, .size = embedded_size(file)};
    return 0;
}

void checkpoint_close(Checkpoint *checkpoint)
{
    free(checkpoint->index);
    *checkpoint = (Checkpoint){0};
}

const char *checkpoint_type(const Checkpoint *checkpoint)
{
    return find_text(checkpoint->index, "family");
}

bool checkpoint_is(const Checkpoint *checkpoint, const char *type)
{
    return strcmp(checkpoint_type(checkpoint), type) == 0;
}

bool checkpoint_has(const Checkpoint *checkpoint, const char *name)
{
    return find(checkpoint->index, checkpoint->index->text, name, '{');
}

int checkpoint_find(const Checkpoint *checkpoint, const char *name, Tensor *tensor, Error *error)
{
    const struct json_t *index = checkpoint->index;
    const char *entry = find(index, index->text, name, '{');
    if (!entry)
        return FAIL(error, "tensor %s is missing", name);
    const char *original = (const char *)index->data - index->size;
    if (!builtin_index_entry(tensor, original + (entry - 1 - index->text), index->data))
        return FAIL(error, "tensor %s has an unsupported type", name);
    return 0;
}

/* No checkpoint has a mapped file. */
void mapping_evict(const Mapping *mapping)
{
    (void)mapping;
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
