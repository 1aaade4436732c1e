/* Fuzzes the reader of multipart forms. The first line is the Content-Type. */
#include <stdlib.h>

#include "src/servers/http/form.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *start = (const char *)data, *end = start + size, *line = memchr(start, '\n', size);
    char *type = line ? strndup(start, line - start) : NULL;
    Error error = {0};
    Form form;
    if (type && form_begin(&form, type, &error) == 0) {
        form.rest = (Text){line + 1, end - line - 1};
        FormPart part;
        int result;
        for (const char *last = line; (result = form_next(&form, &part, &error)) > 0;) {
            require(part.content.start > last && part.content.size < size);
            last = part.content.start + part.content.size;
            require(last < form.rest.start && form.rest.start + form.rest.size == end);
        }
        require((result < 0) == error_is_set(&error));
    }
    require(!error_is_set(&error) || error.fault == FAULT_INPUT);
    free(type);
    return 0;
}
