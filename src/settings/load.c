#include "src/settings/load.h"

#include <ctype.h>
#include <errno.h>
#include <libconfig.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/path.h"

#define DEFAULT_PATH SYSCONFDIR "/speechd.conf"
#define INCLUDE "@include"
/* Replaces the dots of a key, which libconfig does not allow in a name. */
#define KEY_DOT '*'

enum { MAX_SOURCE_FILES = 64, MAX_FILE_SIZE = 1 << 20, MAX_DEPTH = 8, MAX_NAMES = 10000 };

/* Maps lines back through includes: `first_line` of the result is `own_line` of `path`. */
typedef struct {
    int first_line, own_line;
    const char *path;
} SourceSpan;

/*
 * The preprocessed text of a settings file. libconfig 1.5 needs that: it rejects a byte-order mark,
 * a last comment with no newline, a dotted key and a repeated name, wraps large integers, and exits
 * if told to include a directory. Zero-initialise it, and release it even after a failure.
 */
typedef struct {
    char *text;
    size_t size;
    FILE *stream;
    int lines, name_count, file_count, span_count;
    char *paths[MAX_SOURCE_FILES];
    SourceSpan spans[2 * MAX_SOURCE_FILES];
} SourceText;

typedef struct {
    SourceText *source;
    const char *path, *at;
    int line, depth;
    Error *error;
} Scanner;

static int scan_file(SourceText *source, const char *path, const char *place, int depth,
                     Error *error);

static void copy(Scanner *scanner, size_t length)
{
    for (; length > 0; length--, scanner->at++) {
        fputc(*scanner->at, scanner->source->stream);
        scanner->line += *scanner->at == '\n';
        scanner->source->lines += *scanner->at == '\n';
    }
}

static void start_span(Scanner *scanner)
{
    SourceText *source = scanner->source;
    source->spans[source->span_count++] =
        (SourceSpan){source->lines + 1, scanner->line, scanner->path};
}

/* The length of the string at `text` with its quotes, or 0 if it does not end. */
static size_t string_length(const char *text)
{
    for (size_t i = 1; text[i]; i++) {
        if (text[i] == '"')
            return i + 1;
        i += text[i] == '\\' && text[i + 1];
    }
    return 0;
}

/* A relative name starts from the including file's folder. */
// NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it.
static int scan_include(Scanner *scanner)
{
    char place[512];
    snprintf(place, sizeof place, "%s:%d: ", scanner->path, scanner->line);
    const char *name = scanner->at + strlen(INCLUDE);
    name += strspn(name, " \t");
    const int length = *name++ == '"' ? (int)strcspn(name, "\"\n") : 0;
    if (length == 0 || name[length] != '"')
        return FAIL(scanner->error, "%s" INCLUDE " needs a file name in double quotes", place);
    if (scanner->depth == MAX_DEPTH || scanner->source->file_count == MAX_SOURCE_FILES)
        return FAIL(scanner->error, "%stoo many includes; does a file include itself?", place);
    const char *slash = strrchr(scanner->path, '/');
    const Path given = expand_home(path_format("%.*s", length, name).text);
    const Path path =
        path_format("%.*s%s", slash && *given.text != '/' ? (int)(slash + 1 - scanner->path) : 0,
                    scanner->path, given.text);
    fputc('\n', scanner->source->stream);
    scanner->source->lines++;
    if (scan_file(scanner->source, path.text, place, scanner->depth + 1, scanner->error) < 0)
        return -1;
    scanner->at = name + length + 1;
    scanner->at += *scanner->at == ';';
    start_span(scanner);
    return 0;
}

static bool is_boolean(const char *word, size_t length)
{
    return (length == 4 && strncasecmp(word, "true", 4) == 0) ||
           (length == 5 && strncasecmp(word, "false", 5) == 0);
}

/*
 * A name has its dots replaced, and gets a serial number that makes it unique. A whole number is
 * marked as 64-bit, so that it cannot wrap.
 */
static int scan_word(Scanner *scanner)
{
    const char *word = scanner->at;
    const bool name = isalpha((unsigned char)*word), hex = strncasecmp(word, "0x", 2) == 0;
    size_t length = 0;
    while (isalnum((unsigned char)word[length]) || (word[length] && strchr("._-+", word[length])))
        length++;
    for (size_t i = 0; i < length; i++)
        fputc(name && word[i] == '.' ? KEY_DOT : word[i], scanner->source->stream);
    if (strspn(word, hex ? "0123456789abcdefABCDEFxX" : "0123456789") == length)
        fputc('L', scanner->source->stream);
    if (name && !is_boolean(word, length))
        fprintf(scanner->source->stream, "-%d", scanner->source->name_count++);
    scanner->at += length;
    return scanner->source->name_count <= MAX_NAMES
               ? 0
               : FAIL(scanner->error, "%s:%d: more than %d settings", scanner->path, scanner->line,
                      MAX_NAMES);
}

/* Turns a name that libconfig reports back into what the user wrote. */
static Path source_text_name(const char *name)
{
    const char *serial = strrchr(name, '-');
    Path written = path_format("%.*s", (int)MIN(serial ? serial - name : MAX_KEY, MAX_KEY), name);
    for (char *dot; (dot = strchr(written.text, KEY_DOT)) != NULL;)
        *dot = '.';
    return written;
}

// NOLINTNEXTLINE(misc-no-recursion)
static int scan_token(Scanner *scanner)
{
    const char *at = scanner->at;
    if (*at == '#' || strncmp(at, "//", 2) == 0) {
        scanner->at += strcspn(at, "\n");
    } else if (strncmp(at, "/*", 2) == 0) {
        const char *end = strstr(at + 2, "*/");
        if (!end)
            return FAIL(scanner->error, "%s:%d: this comment is never closed", scanner->path,
                        scanner->line);
        copy(scanner, end + 2 - at);
    } else if (*at == '"') {
        if (string_length(at) == 0)
            return FAIL(scanner->error, "%s:%d: a closing quote is missing", scanner->path,
                        scanner->line);
        copy(scanner, string_length(at));
    } else if (strncmp(at, INCLUDE, strlen(INCLUDE)) == 0) {
        return scan_include(scanner);
    } else if (strncmp(at, "\xC2\xA0", 2) == 0 || strncmp(at, "\xEF\xBB\xBF", 3) == 0) {
        /* A no-break space from a web page, or a byte-order mark. */
        scanner->at += *at == '\xC2' ? 2 : 3;
        fputc(' ', scanner->source->stream);
    } else if (isalnum((unsigned char)*at) || *at == '.') {
        return scan_word(scanner);
    } else {
        copy(scanner, 1);
    }
    return 0;
}

// NOLINTNEXTLINE(misc-no-recursion)
static int scan_text(SourceText *source, const char *name, const char *text, int depth,
                     Error *error)
{
    char *path = source->paths[source->file_count++] = strdup(name);
    if (!source->stream)
        source->stream = open_memstream(&source->text, &source->size);
    if (!path || !source->stream)
        return FAIL_NO_MEMORY(error);
    Scanner scanner = {source, path, text, 1, depth, error};
    start_span(&scanner);
    while (*scanner.at)
        if (scan_token(&scanner) < 0)
            return -1;
    fputc('\n', source->stream);
    source->lines++;
    return fflush(source->stream) == 0 ? 0 : FAIL_NO_MEMORY(error);
}

/* Old Mac editors end lines with a lone carriage return. */
static void normalise_line_ends(char *text)
{
    for (; *text; text++)
        if (*text == '\r')
            *text = text[1] == '\n' ? ' ' : '\n';
}

static int read_text(char *text, const char *path, const char *place, Error *error)
{
    FILE *file = fopen(path, "re");
    const size_t size = file ? fread(text, 1, MAX_FILE_SIZE + 1, file) : 0;
    const int cause = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (cause)
        return FAIL(error, "%scannot read %s: %s", place, path, strerror(cause));
    if (size > MAX_FILE_SIZE)
        return FAIL(error, "%s%s is larger than 1 MiB", place, path);
    if (memchr(text, '\0', size))
        return FAIL(error, "%s%s is UTF-16 or not text; save it as UTF-8", place, path);
    text[size] = '\0';
    normalise_line_ends(text);
    return 0;
}

/* A pipe or a terminal can be read only once, so its text is cached for reloads. */
static int read_cached(char *text, const char *path, const char *place, Error *error)
{
    static struct Kept {
        dev_t device;
        ino_t inode;
        char *text;
    } kept[MAX_SOURCE_FILES];
    struct stat status;
    if (stat(path, &status) < 0 || S_ISREG(status.st_mode))
        return read_text(text, path, place, error);
    for (struct Kept *entry = kept; entry < kept + MAX_SOURCE_FILES; entry++) {
        if (!entry->text) {
            if (read_text(text, path, place, error) < 0)
                return -1;
            *entry = (struct Kept){status.st_dev, status.st_ino, strdup(text)};
            return entry->text ? 0 : FAIL_NO_MEMORY(error);
        }
        if (entry->device == status.st_dev && entry->inode == status.st_ino) {
            if (*entry->text)
                log_note("%s is not a file, so its settings stay as they were first read", path);
            memcpy(text, entry->text, strlen(entry->text) + 1);
            return 0;
        }
    }
    return FAIL(error, "%ssettings have come from too many pipes", place);
}

// NOLINTNEXTLINE(misc-no-recursion)
static int scan_file(SourceText *source, const char *path, const char *place, int depth,
                     Error *error)
{
    char *text = malloc(MAX_FILE_SIZE + 1);
    if (!text)
        return FAIL_NO_MEMORY(error);
    const int result = read_cached(text, path, place, error) < 0
                           ? -1
                           : scan_text(source, path, text, depth, error);
    free(text);
    return result;
}

static void source_text_release(SourceText *source)
{
    if (source->stream)
        fclose(source->stream);
    free(source->text);
    for (int i = 0; i < source->file_count; i++)
        free(source->paths[i]);
}

/* "FILE:LINE" for a line of `text`. */
static Path source_text_place(const SourceText *source, int line)
{
    const SourceSpan *span = source->spans + source->span_count - 1;
    while (span > source->spans && span->first_line > line)
        span--;
    return path_format("%s:%d", span->path,
                       span->own_line + MIN(line, source->lines) - span->first_line);
}

typedef struct {
    char text[2 * SETTING_TEXT_SIZE];
} Words;

/* Joins a list with shell quoting. A truncated result is too long for settings_assign() anyway. */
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
        const Path place = source_text_place(source, config_setting_source_line(node));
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
    int result = scan_file(&source, path, "", 0, error);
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
                        scan_text(&source, "", line, MAX_DEPTH, &ignored) == 0 &&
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
    scan_file(&source, settings_path(origin).text, "", 0, &ignored);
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
    /* If the default file disappears, a reload must fail rather than reset every setting. */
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
