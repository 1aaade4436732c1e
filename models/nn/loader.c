#include "models/nn/loader.h"

#include <stdarg.h>
#include <stdio.h>

#include "dsp/kernels/fixed.h"

/*
 * Limits memory against file size: 4-bit weights grow eightfold in fp32, and equal tensors may be
 * stored once.
 */
enum { MAX_GROWTH = 16, FREE_BYTES = 128 << 20 };

Name name_format(const char *format, ...)
{
    Name name;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name.text, sizeof name.text, format, arguments);
    va_end(arguments);
    return name;
}

Loader loader_begin(Engine *engine, const Checkpoint *file, EngineOptions options,
                    Precision automatic, Error *error)
{
    kernels_init(&engine->kernels, options.cpu);
    engine->workers = workers_create(options.threads);
    /* This only reserves address space: unused pages cost nothing. */
    arena_reserve(&engine->arena, 4 * file->size);
    return (Loader){file, file->options, engine, precision_or(options.precision, automatic), error};
}

void *loader_alloc(const Loader *loader, size_t count, size_t size)
{
    Arena *arena = &loader->engine->arena;
    if (arena->total + (uint64_t)count * size >
        FREE_BYTES + MAX_GROWTH * (uint64_t)loader->file->size)
        error_describe(loader->error, "the tensors add up to far more than their file holds");
    void *memory = loader_failed(loader) ? NULL : arena_alloc(arena, count, size);
    if (!memory)
        error_describe(loader->error, "out of memory");
    return memory;
}

bool load_tensor(const Loader *loader, Tensor *tensor, const char *name, int rows, int columns)
{
    if (loader_failed(loader) || checkpoint_find(loader->file, name, tensor, loader->error) < 0)
        return false;
    if (rows == 0)
        rows = tensor->rows < MAX_WIDTH ? (int)tensor->rows : MAX_WIDTH;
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
    if (!tensor_read(&tensor, 0, count, &cells->real)) {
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
