#include "src/cli/arguments.h"

#include <stdio.h>
#include <string.h>

#include "src/base/words.h"

enum { MOST_TYPING_ERRORS = 3 };

void arguments_declare(Arguments *arguments, const char *name, bool takes_value)
{
    const int index = arguments->option_count++;
    arguments->names[index] = name;
    arguments->options[index] = (struct option){
        name + strspn(name, "-"), takes_value ? required_argument : no_argument, NULL, 0};
}

char *arguments_peek(const Arguments *arguments)
{
    return optind < arguments->count ? arguments->all[optind] : NULL;
}

char *arguments_take_word(Arguments *arguments)
{
    return arguments->all[optind++];
}

/* An abbreviation counts as one typing error. */
static int distance(const char *typed, const char *name)
{
    return strlen(typed) > 3 && strncmp(typed, name, strlen(typed)) == 0
               ? 1
               : word_distance(typed, name);
}

static int refuse_unknown(const Arguments *arguments, const char *name, Error *error)
{
    const char *nearest = arguments->names[0];
    for (int i = 1; i < arguments->option_count; i++)
        if (distance(name, arguments->names[i]) < distance(name, nearest))
            nearest = arguments->names[i];
    if (name[1] == '-' && distance(name, nearest) <= MOST_TYPING_ERRORS)
        return FAIL(error, "unknown option %s; did you mean %s?", name, nearest);
    return FAIL(error, "unknown option %s", name);
}

int arguments_take_option(Arguments *arguments, const char **value, Error *error)
{
    const char *typed = arguments->all[optind];
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(typed, "="), typed);
    int index = -1;
    /* -c is declared as a long option, so that -config is not read as -c with the value "onfig". */
    const int result =
        getopt_long_only(arguments->count, arguments->all, "+:", arguments->options, &index);
    *value = optarg;
    const bool short_with_equals = typed[1] != '-' && strchr(typed, '=');
    if (result == 0 && !short_with_equals && strcmp(name, arguments->names[index]) == 0)
        return index;
    for (int i = 0; i < arguments->option_count; i++)
        if (strcmp(name, arguments->names[i]) == 0)
            return FAIL(error, "%s %s", name,
                        result == ':' ? "needs a value" : "takes no value after =");
    return refuse_unknown(arguments, name, error);
}
