#include "src/base/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *json_text(const char *text)
{
    json_t *string = json_string(text);
    char *plain = string ? NULL : strdup(text);
    for (char *at = plain; at && *at; at++)
        if (*at & 0x80)
            *at = '?';
    string = plain ? json_string(plain) : string;
    free(plain);
    return string;
}

json_t *json_text_or_null(const char *text)
{
    return *text ? json_text(text) : json_null();
}

json_t *json_rounded(double value, double step)
{
    return step < 1 ? json_real(round(value / step) * step) : json_integer(llround(value));
}

Text json_member_text(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return (Text){json_string_value(value), json_string_length(value)};
}
