#include "models/weights/builtin_index.h"

#include <stdlib.h>
#include <string.h>

/* {"dtype":"F16","shape":[2,3],"data_offsets":[0,12]} */
const char *builtin_index_entry(Tensor *tensor, const char *entry, const uint8_t *data)
{
    char type[8] = "";
    entry += strlen("{\"dtype\":\"");
    memcpy(type, entry, strcspn(entry, "\""));
    *tensor = (Tensor){.rows = 1, .columns = 1};
    if (!tensor_type_named(&tensor->type, type))
        return NULL;
    char *at = strchr(entry, '[');
    for (size_t i = 0; *at != ']' && at[1] != ']'; i++)
        tensor_add_dimension(tensor, i, strtol(at + 1, &at, 10));
    tensor->data = data + strtol(strchr(at + 1, '[') + 1, &at, 10);
    return strchr(at, '}') + 1;
}
