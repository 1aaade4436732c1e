#include "src/servers/http/form.h"

#include <stdio.h>

#define REFUSE_FORM(error, ...) FAIL_FOR(FAULT_INPUT, error, __VA_ARGS__)

static bool starts_with(Text text, const char *start)
{
    return text.size >= strlen(start) && strncasecmp(text.start, start, strlen(start)) == 0;
}

static bool equals(Text text, const char *word)
{
    return text.size == strlen(word) && starts_with(text, word);
}

/* Consumes the text up to a `mark` that is not in quotes, and the mark. */
static Text take_until(Text *text, char mark)
{
    size_t size = 0;
    for (bool quoted = false; size < text->size && (quoted || text->start[size] != mark); size++) {
        if (text->start[size] == '"')
            quoted = !quoted;
        else if (quoted && text->start[size] == '\\' && size + 1 < text->size)
            size++;
    }
    const Text taken = text_trimmed((Text){text->start, size});
    *text = text_from(*text, size + (size < text->size));
    return taken;
}

/* From a header such as `form-data; name="file"`. The result's start is NULL if it is absent. */
static Text parameter(Text header, const char *name)
{
    while (header.size > 0) {
        Text value = take_until(&header, ';');
        if (!equals(take_until(&value, '='), name))
            continue;
        value = text_trimmed(value);
        const bool quoted =
            value.size >= 2 && *value.start == '"' && value.start[value.size - 1] == '"';
        return quoted ? (Text){value.start + 1, value.size - 2} : value;
    }
    return (Text){0};
}

bool is_form_type(const char *content_type)
{
    return content_type && starts_with(text_of(content_type), "multipart/form-data");
}

int form_begin(Form *form, const char *content_type, Error *error)
{
    const Text boundary = parameter(text_of(content_type), "boundary");
    *form = (Form){0};
    if (boundary.size == 0 || boundary.size > MAX_BOUNDARY)
        return REFUSE_FORM(error, "the form's Content-Type has no usable boundary");
    snprintf(form->delimiter, sizeof form->delimiter, "\n--%.*s", (int)boundary.size,
             boundary.start);
    return 0;
}

/* Consumes the rest of a delimiter line. Returns false if the line only starts like a delimiter. */
static bool take_delimiter_end(Form *form, Text after)
{
    const bool last = starts_with(after, "--");
    size_t at = last ? 2 : 0;
    while (at < after.size && (after.start[at] == ' ' || after.start[at] == '\t'))
        at++;
    const bool crlf = at < after.size && after.start[at] == '\r';
    at += crlf;
    if (at < after.size ? after.start[at] != '\n' : !last)
        return false;
    form->bare_line_feeds = form->started ? form->bare_line_feeds : !crlf;
    form->started = true;
    form->ended = last;
    form->rest = text_from(after, at + !last);
    return true;
}

/* Consumes the next delimiter, and returns what came before it: a NULL start if there is none. */
static Text take_to_delimiter(Form *form)
{
    const Text text = form->rest;
    const size_t size = strlen(form->delimiter);
    /* At the start, the line break before it is absent or has been consumed. */
    if (text.size >= size - 1 && memcmp(text.start, form->delimiter + 1, size - 1) == 0 &&
        take_delimiter_end(form, text_from(text, size - 1)))
        return (Text){text.start, 0};
    for (size_t at = 0; at < text.size; at++) {
        const char *found = memmem(text.start + at, text.size - at, form->delimiter, size);
        if (!found)
            break;
        at = found - text.start;
        if (take_delimiter_end(form, text_from(text, at + size)))
            return (Text){text.start, at - (!form->bare_line_feeds && at > 0 && found[-1] == '\r')};
    }
    return (Text){0};
}

static void read_disposition(FormPart *part, Text header)
{
    const Text name = parameter(header, "name");
    if (name.start)
        snprintf(part->name, sizeof part->name, "%.*s",
                 (int)(name.size < MAX_PART_NAME ? name.size : MAX_PART_NAME), name.start);
    part->is_file = parameter(header, "filename").start || parameter(header, "filename*").start;
}

/* Consumes a header and its continuation lines. */
static Text take_header(Text *text)
{
    const char *start = text->start;
    for (bool more = true; more;) {
        const char *end = memchr(text->start, '\n', text->size);
        const size_t size = end ? (size_t)(end + 1 - text->start) : text->size;
        const bool blank = text_trimmed((Text){text->start, size}).size == 0;
        *text = text_from(*text, size);
        more = !blank && (starts_with(*text, " ") || starts_with(*text, "\t"));
    }
    return text_trimmed((Text){start, text->start - start});
}

static int read_headers(FormPart *part, Error *error)
{
    for (Text header; (header = take_header(&part->content)).size > 0;) {
        if (!memchr(header.start, ':', header.size))
            return REFUSE_FORM(error, "the multipart form is damaged: a part has no empty line "
                                      "after its headers");
        const Text name = take_until(&header, ':'), value = text_trimmed(header);
        if (equals(name, "Content-Disposition"))
            read_disposition(part, value);
        if (equals(name, "Content-Transfer-Encoding") && equals(value, "base64"))
            return REFUSE_FORM(error,
                               "a part of the form is in base64; send its bytes as they are");
    }
    return 0;
}

int form_next(Form *form, FormPart *part, Error *error)
{
    if (!form->started && !take_to_delimiter(form).start)
        return REFUSE_FORM(error, "the multipart form is damaged: its boundary is never found");
    if (form->ended)
        return 0;
    *part = (FormPart){.content = take_to_delimiter(form)};
    if (!part->content.start)
        return REFUSE_FORM(error, "the multipart form is cut short");
    return read_headers(part, error) < 0 ? -1 : 1;
}
