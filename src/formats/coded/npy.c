#include "src/formats/coded/npy.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "dsp/bytes.h"
#include "models/weights/tensor.h"

enum { MAX_TEXT = 10000, VERSION_AT = 6 };

/* Returns the value of a key in the header's Python dictionary, or "". */
static const char *value_of(const char *text, const char *key)
{
    const char *at = strstr(text, key);
    at = at ? strchr(at, ':') : NULL;
    return at ? at + 1 + strspn(at + 1, " \t") : "";
}

static bool parse_type(NpyHeader *header, const char *text)
{
    if (strnlen(text, 3) < 3 || !strchr("'\"", text[0]) || !strchr("<>|=", text[1]))
        return false;
    const long size = strtol(text + 3, NULL, 10);
    header->big_endian = text[1] == '>';
    header->kind = text[2];
    header->item_size = size >= 0 && size <= 64 ? (int)size : 0;
    return true;
}

static bool parse_shape(NpyHeader *header, const char *text)
{
    if (*text++ != '(')
        return false;
    for (header->dimensions = 0; *(text += strspn(text, " ,L")) != ')'; header->dimensions++) {
        char *end;
        const long long length = strtoll(text, &end, 10);
        if (end == text || length < 0 || length > 1LL << 48 ||
            header->dimensions == NPY_MAX_DIMENSIONS)
            return false;
        header->shape[header->dimensions] = length;
        text = end;
    }
    return true;
}

int npy_read_header(NpyHeader *header, Input *input)
{
    uint8_t start[VERSION_AT + 2] = {0}, length[4] = {0};
    input_read(input, start, sizeof start);
    if (start[VERSION_AT] > 3)
        return INPUT_FAIL(input, "the npy format version %d is newer than this program reads",
                          start[VERSION_AT]);
    input_read(input, length, start[VERSION_AT] == 1 ? 2 : 4);
    const size_t size = get_le(length, 4);
    char text[MAX_TEXT + 1] = "";
    if (size > MAX_TEXT || input_read(input, text, size) < size ||
        !parse_shape(header, value_of(text, "shape")))
        return INPUT_FAIL(input, "the npy header is damaged or truncated");
    if (!parse_type(header, value_of(text, "descr")))
        return INPUT_FAIL(input, "the npy array does not hold plain numbers");
    header->fortran_order = *value_of(text, "fortran_order") == 'T';
    return 0;
}

int64_t npy_integer(const NpyHeader *header, const uint8_t *item)
{
    const int size = header->item_size;
    const bool negative = header->kind == 'i' && item[header->big_endian ? 0 : size - 1] >= 0x80;
    uint64_t value = negative ? UINT64_MAX : 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | item[header->big_endian ? i : size - 1 - i];
    return (int64_t)value;
}

void npy_build_header(uint8_t bytes[NPY_WRITTEN_SIZE], const char *type, int64_t rows, int columns)
{
    char *text = (char *)put_le(mempcpy(bytes, NPY_MAGIC "\1", 8), NPY_WRITTEN_SIZE - 10, 2);
    const int length =
        snprintf(text, NPY_WRITTEN_SIZE - 10,
                 "{'descr': '%s', 'fortran_order': False, 'shape': (%" PRId64 ", %d), }", type,
                 rows, columns);
    memset(text + length, ' ', NPY_WRITTEN_SIZE - 10 - length);
    bytes[NPY_WRITTEN_SIZE - 1] = '\n';
}

typedef struct {
    char text[24 * NPY_MAX_DIMENSIONS];
} Lengths;

static void add_length(Lengths *lengths, int64_t length)
{
    const size_t used = strlen(lengths->text);
    snprintf(lengths->text + used, sizeof lengths->text - used, "%s%" PRId64, used ? ", " : "",
             length);
}

static int check_shape(Array *array, RowShape shape)
{
    const NpyHeader *header = &array->header;
    const int outer = header->dimensions - shape.dimensions;
    bool fits = outer == 0 || outer == 1 || (outer == 2 && header->shape[0] == 1);
    Lengths wanted = {"n"}, given = {""};
    array->columns = 1;
    for (int i = 0; i < shape.dimensions; i++) {
        fits = fits && header->shape[outer + i] == shape.lengths[i];
        array->columns *= shape.lengths[i];
        add_length(&wanted, shape.lengths[i]);
    }
    for (int i = 0; i < header->dimensions; i++)
        add_length(&given, header->shape[i]);
    array->rows = fits && outer > 0 ? header->shape[outer - 1] : 1;
    return fits ? 0
                : INPUT_FAIL(array->input, "the array should have the shape [%s], not [%s]",
                             wanted.text, given.text);
}

int array_map(Array *array, int64_t origin)
{
    Input *input = array->input;
    if (origin < 0)
        return -1;
    const int64_t size = input->status.st_size,
                  whole = (size - origin) / array->header.item_size / array->columns;
    if (whole < array->rows)
        return INPUT_FAIL(input, "truncated: it holds %" PRId64 " of its %" PRId64 " rows", whole,
                          array->rows);
    if (array->rows == 0)
        return 0;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, input->descriptor, 0);
    if (bytes == MAP_FAILED)
        return INPUT_FAIL(input, "cannot read: %s", strerror(errno));
    array->file = (Mapping){bytes, size};
    array->items = array->file.bytes + origin;
    return 0;
}

int array_open(Array *array, Input *input, RowShape shape)
{
    NpyHeader *header = &array->header;
    array->input = input;
    if (!input_starts_with(input, NPY_MAGIC))
        return INPUT_FAIL(input, "is not a .npy array");
    if (npy_read_header(header, input) < 0)
        return -1;
    const int size = header->item_size;
    if (!strchr("iuf", header->kind) ||
        (size != 2 && size != 4 && size != 8 && (size != 1 || header->kind == 'f')))
        return INPUT_FAIL(input, "the array holds neither integers nor floats");
    return check_shape(array, shape) < 0 ? -1 : array_map(array, input_make_seekable(input));
}

void array_close(Array *array)
{
    mapping_close(&array->file);
}

/* In Fortran's order the first index runs fastest. */
static int64_t place_of(const NpyHeader *header, int64_t index)
{
    int64_t place = 0;
    for (int i = header->dimensions - 1; header->fortran_order && i >= 0; i--) {
        place = place * header->shape[i] + index % header->shape[i];
        index /= header->shape[i];
    }
    return header->fortran_order ? place : index;
}

static double value_at(const Array *array, int64_t row, int column)
{
    const NpyHeader *header = &array->header;
    const int64_t bits = npy_integer(
        header, array->items + place_of(header, row * array->columns + column) * header->item_size);
    if (header->kind != 'f')
        return (double)bits;
    double wide;
    memcpy(&wide, &bits, sizeof wide);
    if (header->item_size == sizeof wide)
        return wide;
    uint8_t bytes[sizeof(float)];
    put_le(bytes, bits, sizeof bytes);
    float value;
    return tensor_read(
               &(Tensor){header->item_size == 2 ? TENSOR_F16 : TENSOR_F32, 1, 1, bytes, {0}}, 0, 1,
               &value)
               ? value
               : NAN;
}

int array_read_floats(const Array *array, int64_t row, float *values)
{
    for (int column = 0; column < array->columns; column++) {
        values[column] = (float)value_at(array, row, column);
        if (!isfinite(values[column]))
            return INPUT_FAIL(array->input, "value %d of row %" PRId64 " is NaN or infinite",
                              column, row);
    }
    return 0;
}

int array_read_integer(const Array *array, int64_t row, int column, int32_t most, int32_t *value)
{
    const double x = value_at(array, row, column);
    if (!(x >= 0 && x <= most && x == floor(x)))
        return INPUT_FAIL(array->input,
                          "value %d of row %" PRId64
                          " is %.15g, but should be a whole number from 0 to %d",
                          column, row, x, most);
    *value = (int32_t)x;
    return 0;
}
