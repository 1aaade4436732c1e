#include "src/settings/load.h"

#include <errno.h>
#include <libconfig.h>
#include <regex.h>
#include <string.h>
#include <unistd.h>

#include "src/base/path.h"
#include "src/settings/source_text.h"

#define DEFAULT_PATH SYSCONFDIR "/speechd.conf"

typedef struct {
    char text[2 * SETTING_TEXT_SIZE];
} Words;

/* Joins a list with shell quoting. It truncates only past the length that assignment refuses. */
static SettingValue words_of(const config_setting_t *list, Words *words)
{
    char *end = words->text;
    const char *const full = words->text + SETTING_TEXT_SIZE;
    for (int i = 0; i < config_setting_length(list) && end < full; i++) {
        const char *word = config_setting_get_string_elem(list, i);
        if (!word)
            return (SettingValue){VALUE_OTHER, 0, NULL};
        for (end = stpcpy(end, i ? " '" : "'"); *word && end < full; word++)
            end = *word == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, word, 1);
        *end++ = '\'';
    }
    *end = '\0';
    return (SettingValue){VALUE_WORDS, 0, words->text};
}

static SettingValue value_of(const config_setting_t *node, Words *words)
{
    switch (config_setting_type(node)) {
    case CONFIG_TYPE_INT:
    case CONFIG_TYPE_INT64:
        return (SettingValue){VALUE_NUMBER, (double)config_setting_get_int64(node), NULL};
    case CONFIG_TYPE_FLOAT:
        return (SettingValue){VALUE_NUMBER, config_setting_get_float(node), NULL};
    case CONFIG_TYPE_BOOL:
        return (SettingValue){VALUE_BOOLEAN, config_setting_get_bool(node), NULL};
    case CONFIG_TYPE_STRING:
        return (SettingValue){VALUE_TEXT, 0, config_setting_get_string(node)};
    case CONFIG_TYPE_ARRAY:
    case CONFIG_TYPE_LIST:
        return words_of(node, words);
    default:
        return (SettingValue){VALUE_OTHER, 0, NULL};
    }
}

/* Also descends into an unknown group, so that "did you mean" can match the whole key. */
// NOLINTNEXTLINE(misc-no-recursion): only one level of groups is entered.
static int assign_group(Settings *settings, const config_setting_t *group, const char *prefix,
                        const SourceText *source, Error *error)
{
    for (int i = 0; i < config_setting_length(group); i++) {
        const config_setting_t *node = config_setting_get_elem(group, i);
        char key[2 * MAX_KEY];
        snprintf(key, sizeof key, "%.100s%s%.100s", prefix, *prefix ? "." : "",
                 source_text_name(config_setting_name(node)).text);
        const bool enter = !*prefix && config_setting_is_group(node) &&
                           (is_setting_group(key) || config_setting_length(node) > 0);
        const SourcePlace place = source_text_place(source, config_setting_source_line(node));
        if ((enter ? assign_group(settings, node, key, source, error)
                   : settings_assign(settings, key, value_of(node, &(Words){0}), place.text,
                                     error)) < 0)
            return -1;
    }
    return 0;
}

static int fail_to_parse(const config_t *config, const SourceText *source, Error *error)
{
    const char *cause = config_error_text(config);
    return FAIL(error, "%s: %s%s", source_text_place(source, config_error_line(config)).text, cause,
                strcmp(cause, "syntax error") == 0
                    ? "; write KEY = VALUE; with a number, true, false or text in double quotes"
                    : "");
}

static int read_file(Settings *settings, const char *path, Error *error)
{
    SourceText source = {0};
    config_t config;
    config_init(&config);
    int result = source_text_from_file(&source, path, error);
    if (result == 0)
        result = config_read_string(&config, source.text)
                     ? assign_group(settings, config_root_setting(&config), "", &source, error)
                     : fail_to_parse(&config, &source, error);
    config_destroy(&config);
    source_text_release(&source);
    return result;
}

static bool parse_value(config_t *config, const char *value)
{
    char line[8 * SETTING_TEXT_SIZE];
    SourceText source = {0};
    Error ignored = {0};
    const bool parsed = snprintf(line, sizeof line, "value = %s", value) < (int)sizeof line &&
                        source_text_from_string(&source, "", line, &ignored) == 0 &&
                        config_read_string(config, source.text) &&
                        config_setting_length(config_root_setting(config)) == 1;
    source_text_release(&source);
    return parsed;
}

/* Text needs no quotes on the command line, since the shell has usually removed them. */
static int settings_override(Settings *settings, const Override *override, Error *error)
{
    const bool quoted = override->value[0] == '"' && !override->verbatim;
    SettingValue value = {VALUE_TEXT, 0, override->value};
    config_t config;
    config_init(&config);
    Words words;
    const bool listed = override->value[0] == '[' && setting_takes_words(override->key);
    if ((quoted || listed || !setting_takes_text(override->key)) &&
        parse_value(&config, override->value))
        value = value_of(config_setting_get_elem(config_root_setting(&config), 0), &words);
    else if (quoted)
        error_describe(error, "%s: the quotes around the value of %s are unbalanced",
                       override->option, override->key);
    const int result = error_is_set(error) ? -1
                                           : settings_assign(settings, override->key, value,
                                                             override->option, error);
    config_destroy(&config);
    return result;
}

int settings_add_override(SettingsOrigin *origin, const char *option, const char *key,
                          const char *text, Error *error)
{
    const char *equals = strchr(text, '=');
    if (!key && !equals)
        return FAIL(error, "%s takes KEY=VALUE, not %s", option, text);
    if (origin->override_count == MAX_OVERRIDES)
        return FAIL(error, "more than %d settings on the command line", MAX_OVERRIDES);
    Override *override = &origin->overrides[origin->override_count++];
    *override =
        (Override){option, "", key ? text : equals + 1 + strspn(equals + 1, " "), key != NULL};
    key = key ? key : text + strspn(text, " ");
    snprintf(override->key, sizeof override->key, "%.*s", (int)strcspn(key, "= "), key);
    Settings trial;
    return settings_override(&trial, override, error);
}

static Path settings_path(const SettingsOrigin *origin)
{
    return expand_home(origin->path ? origin->path : DEFAULT_PATH);
}

void settings_salvage_socket(Settings *settings, const SettingsOrigin *origin)
{
    SourceText source = {0};
    Error ignored = {0};
    regex_t pattern;
    regmatch_t match[2];
    settings_init(settings);
    source_text_from_file(&source, settings_path(origin).text, &ignored);
    if (source.stream && fflush(source.stream) == 0 &&
        regcomp(&pattern, "socket-[0-9]+[[:space:]]*[=:][[:space:]]*\"([^\"]*)\"", REG_EXTENDED) ==
            0) {
        for (const char *at = source.text; regexec(&pattern, at, 2, match, 0) == 0;
             at += match[0].rm_eo) {
            const Path path =
                path_format("%.*s", (int)(match[1].rm_eo - match[1].rm_so), at + match[1].rm_so);
            settings_assign(settings, "control.socket", (SettingValue){VALUE_TEXT, 0, path.text},
                            "", &ignored);
        }
        regfree(&pattern);
    }
    source_text_release(&source);
    for (int i = 0; i < origin->override_count; i++)
        settings_override(settings, &origin->overrides[i], &(Error){0});
}

int settings_load(Settings *settings, const SettingsOrigin *origin, Error *error)
{
    settings_init(settings);
    /* Once the default file has been seen, losing it must not turn a reload into the defaults. */
    static bool has_default_file;
    has_default_file |= !origin->path && (access(DEFAULT_PATH, F_OK) == 0 || errno != ENOENT);
    if ((origin->path || has_default_file) &&
        read_file(settings, settings_path(origin).text, error) < 0)
        return -1;
    for (int i = 0; i < origin->override_count; i++)
        if (settings_override(settings, &origin->overrides[i], error) < 0)
            return -1;
    return 0;
}

bool is_overridden(const SettingsOrigin *origin, const char *key)
{
    for (int i = 0; i < origin->override_count; i++)
        if (strcmp(origin->overrides[i].key, key) == 0)
            return true;
    return false;
}
