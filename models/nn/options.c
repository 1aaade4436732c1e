/* The options of loader.h, from JSON. */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#include "models/nn/loader.h"

const json_t *find_option(const Loader *loader, const char *key)
{
    const json_t *value = json_object_get(loader->options, key);
    return json_is_null(value) ? NULL : value;
}

static const json_t *load_option(const Loader *loader, const char *key)
{
    const json_t *value = find_option(loader, key);
    if (!value)
        error_describe(loader->error, "option %s is missing", key);
    return value;
}

Loader loader_within(const Loader *loader, const char *key, size_t index)
{
    Loader inner = *loader;
    inner.options = load_option(loader, key);
    if (json_is_array(inner.options))
        inner.options = json_array_get(inner.options, index);
    if (!json_is_object(inner.options))
        error_describe(loader->error, "option %s is incomplete", key);
    return inner;
}

const char *load_text_option(const Loader *loader, const char *key)
{
    const char *text = json_string_value(load_option(loader, key));
    if (!text)
        error_describe(loader->error, "option %s should be a text", key);
    return text ? text : "";
}

/* Safetensors metadata can only be text, and strtod() would follow the program's locale. */
static double number_of(const json_t *value)
{
    if (!json_is_string(value))
        return json_is_number(value) ? json_number_value(value) : NAN;
    char *end;
    const long number = strtol(json_string_value(value), &end, 10);
    return end == json_string_value(value) || *end ? NAN : (double)number;
}

double load_real_option(const Loader *loader, const char *key, double least, double most)
{
    const double value = number_of(load_option(loader, key));
    if (!(value >= least && value <= most))
        error_describe(loader->error, "option %s should be from %.10g to %.10g", key, least, most);
    return loader_failed(loader) ? least : value;
}

int load_integer_option(const Loader *loader, const char *key, int least, int most)
{
    const double value = load_real_option(loader, key, least, most);
    if (value != floor(value))
        error_describe(loader->error, "option %s should be a whole number", key);
    return (int)value;
}

void expect_option(const Loader *loader, const char *key, const char *value)
{
    const json_t *found = find_option(loader, key);
    json_t *expected = json_loads(value, JSON_DECODE_ANY, NULL);
    if (found && !json_equal(found, expected))
        error_describe(loader->error, "option %s is supported only as %s", key, value);
    json_decref(expected);
}
