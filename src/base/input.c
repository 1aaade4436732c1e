#include "src/base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/base/clock.h"
#include "src/base/descriptor.h"

enum { MAX_WARNINGS = 10 };

static int check_source(Input *input)
{
    if (input->descriptor < 0 || fstat(input->descriptor, &input->status) < 0)
        return INPUT_FAIL(input, "cannot open: %s", strerror(errno));
    if (S_ISDIR(input->status.st_mode))
        return INPUT_FAIL(input, "is a directory");
    if (isatty(input->descriptor) && !is_raw_line(input->descriptor))
        return INPUT_FAIL(
            input, "is a terminal; name a file, pipe one in, or put a serial line in raw mode");
    return 0;
}

Input *input_open(const char *path, Error *error)
{
    return strcmp(path, "-") == 0
               ? input_adopt(dup(STDIN_FILENO), "standard input", error)
               : input_adopt(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY), path, error);
}

Input *input_adopt(int descriptor, const char *name, Error *error)
{
    Input *input = allocate(sizeof *input, error);
    if (!input) {
        close(descriptor);
        return NULL;
    }
    input->error = error;
    input->name = name;
    input->descriptor = descriptor;
    if (check_source(input) == 0)
        return input;
    input_close(input);
    return NULL;
}

void input_close(Input *input)
{
    if (input && input->descriptor >= 0)
        close(input->descriptor);
    free(input);
}

bool input_is_ready(const Input *input, double seconds)
{
    return input->start < input->end || input->ended ||
           wait_until_ready(input->descriptor, POLLIN, seconds, input->stopper);
}

static int wait_for_bytes(Input *input)
{
    const double began = clock_now();
    if (input->lag > input->patience)
        return INPUT_FAIL(input, "came too slowly: %d s behind %d bytes a second", input->patience,
                          input->least_rate);
    if (!input->patience ||
        wait_until_ready(input->descriptor, POLLIN, input->patience, input->stopper)) {
        input->lag += input->least_rate ? clock_now() - began : 0;
        return 0;
    }
    return check_stopper(input->stopper, input->error) < 0
               ? -1
               : INPUT_FAIL(input, "nothing came for %d s", input->patience);
}

/* Waits for input or for the cutoff. Returns false if the cutoff came with no bytes left. */
static bool wait_for_cutoff(Input *input)
{
    if (!input->cutoff.is_due)
        return true;
    wait_until_ready(input->descriptor, POLLIN, INFINITY, input->cutoff);
    input->ended = should_stop(input->cutoff);
    return !input->ended || is_ready_now(input->descriptor, POLLIN);
}

static void fill(Input *input)
{
    if (wait_for_bytes(input) < 0)
        input->ended = input->unreadable = true;
    if (input->ended || !wait_for_cutoff(input))
        return;
    if (input->start >= INPUT_MAX_PEEK || input->start == input->end) {
        input->end -= input->start;
        memmove(input->buffer, input->buffer + input->start, input->end);
        input->start = 0;
    }
    const ssize_t got =
        read_some(input->descriptor, input->buffer + input->end, sizeof input->buffer - input->end);
    input->unreadable = got < 0;
    if (got < 0)
        input_describe_failure(input, "cannot read: %s", strerror(errno));
    if (got <= 0)
        input->ended = true;
    else
        input->end += got;
    if (got > 0 && input->least_rate)
        input->lag = fmax(0, input->lag - (double)got / input->least_rate);
}

Bytes input_peek(Input *input, size_t wanted)
{
    while (input->end - input->start < wanted && !input->ended)
        fill(input);
    return (Bytes){input->buffer + input->start, input->end - input->start};
}

bool input_would_block(const Input *input, size_t wanted)
{
    return input->end - input->start < wanted && !input->ended && !input->patience &&
           !should_stop(input->cutoff) && !is_ready_now(input->descriptor, POLLIN);
}

static int64_t consume(Input *input, uint8_t *copy, int64_t count)
{
    int64_t done = 0;
    while (done < count) {
        const Bytes held = input_peek(input, 1);
        const size_t step = (int64_t)held.size < count - done ? held.size : (size_t)(count - done);
        if (step == 0)
            break;
        if (copy)
            memcpy(copy + done, held.bytes, step);
        input->start += step;
        done += (int64_t)step;
    }
    input->position += done;
    return done;
}

int64_t input_skip(Input *input, int64_t count)
{
    return consume(input, NULL, count);
}

size_t input_read(Input *input, void *bytes, size_t count)
{
    return consume(input, bytes, (int64_t)count);
}

bool input_starts_with(Input *input, const char *text)
{
    return bytes_match(input_peek(input, strlen(text)), 0, text);
}

_Static_assert(+MAX_LOOKAHEAD <= +INPUT_MAX_PEEK, "an Input must be able to look that far");

static Bytes peek_into_input(void *input, size_t wanted)
{
    return input_peek(input, wanted);
}

Lookahead input_lookahead(Input *input)
{
    return (Lookahead){peek_into_input, input, input->position,
                       S_ISREG(input->status.st_mode) ? input->status.st_size : 0};
}

int64_t input_make_seekable(Input *input)
{
    return S_ISREG(input->status.st_mode)
               ? lseek(input->descriptor, -(off_t)(input->end - input->start), SEEK_CUR)
               : input_spool(input);
}

int64_t input_spool(Input *input)
{
    const int spool = open_spool(input->error);
    if (spool < 0)
        return -1;
    for (Bytes held; (held = input_peek(input, 1)).size > 0;
         input_skip(input, (int64_t)held.size)) {
        if (write_all(spool, held.bytes, held.size) < 0) {
            input_describe_failure(input, "cannot make a temporary copy: %s", strerror(errno));
            input->unreadable = true;
            break;
        }
    }
    close(input->descriptor);
    input->descriptor = spool;
    input->cutoff = (Stopper){0};
    fstat(spool, &input->status);
    return error_is_set(input->error) ? -1 : lseek(spool, 0, SEEK_SET);
}

void input_seek(Input *input, int64_t offset)
{
    input->position = lseek(input->descriptor, offset, SEEK_SET);
    input->start = input->end = 0;
    input->ended = false;
}

void input_describe_failure(Input *input, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    error_blame(input->error, FAULT_INPUT);
    error_describe(input->error, "%s: %s", input->name, text);
}

void input_warn(Input *input, const char *format, ...)
{
    if (input->warnings > MAX_WARNINGS || error_is_set(input->error))
        return;
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!input->first_warning[0])
        snprintf(input->first_warning, sizeof input->first_warning, "%.255s", text);
    if (!input->quiet)
        log_warning("%s: %s", input->name,
                    input->warnings++ < MAX_WARNINGS ? text : "further warnings are not shown");
}
