#include "models/weights/builtin_index.h"

#include <stdlib.h>
#include <string.h>

/* Returns what follows `text`, or NULL if `at` does not start with it. */
static const char *after(const char *at, const char *text)
{
    return at && strncmp(at, text, strlen(text)) == 0 ? at + strlen(text) : NULL;
}

static const char *read_shape(Tensor *tensor, const char *at)
{
    for (size_t i = 0; at && *at != ']'; i++) {
        char *end;
        at = i > 0 ? after(at, ",") : at;
        at = at && tensor_add_dimension(tensor, i, strtoll(at, &end, 10)) ? end : NULL;
    }
    return at;
}

/* {"dtype":"F16","shape":[2,3],"data_offsets":[0,12]} */
const char *builtin_index_entry(Tensor *tensor, const char *entry, Bytes data)
{
    char type[8] = "", *end;
    const char *at = after(entry, "{\"dtype\":\"");
    const size_t length = at ? strcspn(at, "\"") : sizeof type;
    *tensor = (Tensor){.rows = 1, .columns = 1};
    if (length >= sizeof type || !tensor_type_named(&tensor->type, memcpy(type, at, length)))
        return NULL;
    at = after(read_shape(tensor, after(at + length, "\",\"shape\":[")), "],\"data_offsets\":[");
    const unsigned long long start = at ? strtoull(at, &end, 10) : 0;
    if (!at || start > data.size ||
        tensor->rows * tensor->columns * tensor_item_size(tensor->type) > data.size - start)
        return NULL;
    tensor->data = data.bytes + start;
    return after(strchr(end, '}'), "}");
}
