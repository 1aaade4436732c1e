#include "models/loader.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "dsp/fixed.h"

enum { MAX_FREE_ROWS = 4096 };

Name name_format(const char *format, ...)
{
    Name name;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name.text, sizeof name.text, format, arguments);
    va_end(arguments);
    return name;
}

void *loader_alloc(const Loader *loader, size_t count, size_t size)
{
    void *memory = loader_failed(loader) ? NULL : arena_alloc(loader->arena, count, size);
    if (!memory)
        error_describe(loader->error, "out of memory");
    return memory;
}

bool load_tensor(const Loader *loader, Tensor *tensor, const char *name, int rows, int columns)
{
    if (loader_failed(loader) || safetensors_find(loader->file, name, tensor, loader->error) < 0)
        return false;
    if (rows == 0)
        rows = tensor->rows < MAX_FREE_ROWS ? (int)tensor->rows : MAX_FREE_ROWS;
    if (tensor->rows != (size_t)rows || tensor->columns != (size_t)columns)
        error_describe(loader->error, "tensor %s is %zu x %zu, but should be %d x %d", name,
                       tensor->rows, tensor->columns, rows, columns);
    return !loader_failed(loader);
}

static Cell *load_values(const Loader *loader, const char *name, int rows, int columns, bool fixed)
{
    Tensor tensor;
    if (!load_tensor(loader, &tensor, name, rows, columns))
        return NULL;
    const size_t count = tensor.rows * tensor.columns;
    Cell *cells = loader_alloc(loader, PADDED(count), sizeof *cells);
    if (!cells)
        return NULL;
    if (!tensor_to_floats(&tensor, &cells->real)) {
        error_describe(loader->error, "tensor %s holds a NaN or an infinity", name);
        return NULL;
    }
    if (fixed)
        for (size_t i = 0; i < count; i++)
            cells[i].fixed = fixed_from_float(cells[i].real, FIXED_BITS, FIXED_MAX);
    return cells;
}

Cell *load_cells(const Loader *loader, const char *name, int rows, int columns)
{
    return load_values(loader, name, rows, columns, loader->precision == PRECISION_FIXED);
}

float *load_floats(const Loader *loader, const char *name, int rows, int columns)
{
    return (float *)load_values(loader, name, rows, columns, false);
}

int32_t *load_fixed(const Loader *loader, const char *name, int rows, int columns)
{
    return (int32_t *)load_values(loader, name, rows, columns, true);
}

const char *load_text_option(const Loader *loader, const char *key)
{
    const char *text = safetensors_metadata(loader->file, key);
    if (!text)
        error_describe(loader->error, "option %s is missing from the metadata", key);
    return text ? text : "";
}

int load_integer_option(const Loader *loader, const char *key, int least, int most)
{
    const char *text = load_text_option(loader, key);
    char *end;
    const long value = strtol(text, &end, 10);
    if (end == text || *end || value < least || value > most)
        error_describe(loader->error, "option %s should be from %d to %d", key, least, most);
    return loader_failed(loader) ? least : (int)value;
}
