#include "src/settings/source_text.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "src/base/path.h"

#define INCLUDE "@include"
/* libconfig allows this in a name, so it stands in for the dots of a key. */
#define KEY_DOT '*'

enum { MAX_FILE_SIZE = 1 << 20, MAX_DEPTH = 8, MAX_NAMES = 10000 };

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

SourceName source_text_name(const char *name)
{
    SourceName written;
    const char *serial = strrchr(name, '-');
    snprintf(written.text, sizeof written.text, "%.*s", serial ? (int)(serial - name) : INT_MAX,
             name);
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

/* A pipe or a terminal gives its text once, so that text is kept for every later load. */
static int read_or_recall(char *text, const char *path, const char *place, Error *error)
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
    const int result = read_or_recall(text, path, place, error) < 0
                           ? -1
                           : scan_text(source, path, text, depth, error);
    free(text);
    return result;
}

int source_text_from_file(SourceText *source, const char *path, Error *error)
{
    return scan_file(source, path, "", 0, error);
}

int source_text_from_string(SourceText *source, const char *name, const char *text, Error *error)
{
    return scan_text(source, name, text, MAX_DEPTH, error);
}

void source_text_release(SourceText *source)
{
    if (source->stream)
        fclose(source->stream);
    free(source->text);
    for (int i = 0; i < source->file_count; i++)
        free(source->paths[i]);
}

SourcePlace source_text_place(const SourceText *source, int line)
{
    const SourceSpan *span = source->spans + source->span_count - 1;
    while (span > source->spans && span->first_line > line)
        span--;
    SourcePlace place;
    line = line < source->lines ? line : source->lines;
    snprintf(place.text, sizeof place.text, "%s:%d", span->path,
             span->own_line + line - span->first_line);
    return place;
}
