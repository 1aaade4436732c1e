#include "models/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void error_describe(Error *error, const char *format, ...)
{
    if (error_is_set(error))
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void *allocate(size_t size, Error *error)
{
    void *memory = calloc(1, size);
    if (!memory)
        error_describe(error, "out of memory");
    return memory;
}
