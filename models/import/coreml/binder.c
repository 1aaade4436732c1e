#include "models/import/coreml/binder.h"

#include <math.h>
#include <string.h>

#include "dsp/bytes.h"

static const struct {
    const char *kinds[2], *operands[2], *bias;
} uses[USES] = {
    [USE_MATRIX] = {{"linear", "conv"}, {"weight"}, "bias"},
    [USE_LAYER_NORM] = {{"layer_norm"}, {"gamma"}, "beta"},
    [USE_BATCH_NORM] = {{"batch_norm"}, {"gamma"}, "beta"},
    [USE_FACTOR] = {{"mul"}, {"x", "y"}, NULL},
    [USE_TERM] = {{"add"}, {"x", "y"}, NULL},
    [USE_TABLE] = {{"gather"}, {"x"}, NULL},
};

Binder binder_for(Checkpoint *checkpoint, const MilFunction *function, Mapping weights,
                  Error *error)
{
    return (Binder){checkpoint, {function, weights, &checkpoint->arena}, error, {0}};
}

static Text weight_operand(const MilFunction *function, const MilOperation *operation, Use use)
{
    const char *const *kinds = uses[use].kinds, *const *operands = uses[use].operands;
    if (!text_is(operation->kind, kinds[0]) && !(kinds[1] && text_is(operation->kind, kinds[1])))
        return (Text){0};
    for (int i = 0; i < 2 && operands[i]; i++) {
        const Text operand = mil_field(operation->arguments, operands[i]);
        if (is_stored_weight(function, operand))
            return operand;
    }
    return (Text){0};
}

static size_t find_use(const MilFunction *function, Use use, size_t from)
{
    while (from < function->count &&
           !weight_operand(function, &function->operations[from], use).start)
        from++;
    return from;
}

/* Returns the next operation for `use` without consuming it, or NULL. */
static const MilOperation *binder_peek(Binder *binder, Use use)
{
    const MilFunction *function = binder->source.function;
    binder->next[use] = find_use(function, use, binder->next[use]);
    return binder->next[use] < function->count && !error_is_set(binder->error)
               ? &function->operations[binder->next[use]]
               : NULL;
}

static int count_between(const MilFunction *function, const char *kind, size_t from, size_t to)
{
    int count = 0;
    for (; from < to; from++)
        count += text_is(function->operations[from].kind, kind);
    return count;
}

int binder_count(const Binder *binder, const char *kind)
{
    return count_between(binder->source.function, kind, 0, binder->source.function->count);
}

int binder_count_ahead(Binder *binder, Use use, const char *kind)
{
    const MilFunction *function = binder->source.function;
    if (!binder_peek(binder, use))
        return 0;
    return count_between(function, kind, binder->next[use],
                         find_use(function, use, binder->next[use] + 1));
}

static Text without_suffixes(Text name)
{
    static const char *const suffixes[] = {"_promoted", "_to_fp16", "_palettized", "_cast_fp16"};
    for (size_t i = 0; i < sizeof suffixes / sizeof *suffixes;) {
        const size_t size = strlen(suffixes[i]);
        const bool found =
            name.size > size && text_is(text_from(name, name.size - size), suffixes[i]);
        name.size -= found ? size : 0;
        i = found ? 0 : i + 1;
    }
    return name;
}

/* Core ML names a constant by its PyTorch path, without "model." and with underscores for dots. */
static Text find_named(const MilFunction *function, const char *name)
{
    Name wanted = name_format("%s", strncmp(name, "model.", 6) == 0 ? name + 6 : name);
    for (char *dot = wanted.text; (dot = strchr(dot, '.'));)
        *dot = '_';
    for (size_t i = 0; i < function->count; i++) {
        const Text result = function->operations[i].result;
        if (result.size >= strlen(wanted.text) && *result.start == *wanted.text &&
            text_is(without_suffixes(result), wanted.text) && is_stored_weight(function, result))
            return result;
    }
    return (Text){0};
}

static Constant read_operand(Binder *binder, const char *name, Text operand, size_t columns)
{
    Constant constant = {.tensor = {.rows = 1, .columns = 1}};
    Error problem = {0};
    if (!operand.start)
        error_describe(&problem, "is missing from the graph");
    else if (!error_is_set(binder->error))
        constant_read(&constant, &binder->source, operand, &problem);
    if (error_is_set(&problem)) {
        error_describe(binder->error, "tensor %s %s", name, problem.message);
        return (Constant){.tensor = {.rows = 1, .columns = 1}};
    }
    Tensor *tensor = &constant.tensor;
    const size_t count = tensor->rows * tensor->columns;
    const size_t inner = constant.type.rank < 0 ? columns
                         : constant.type.rank > 2 && tensor->rows == 1
                             ? count / constant.type.shape[1]
                             : tensor->columns;
    if (count % inner == 0) {
        tensor->rows = count / inner;
        tensor->columns = inner;
    }
    return constant;
}

static void add(Binder *binder, const char *name, const Tensor *tensor)
{
    if (!error_is_set(binder->error))
        checkpoint_add(binder->checkpoint, name, tensor, &(Error){0}, binder->error);
}

Constant bind_named(Binder *binder, const char *name, const char *constant_name, size_t columns)
{
    const Constant constant =
        read_operand(binder, name, find_named(binder->source.function, constant_name), columns);
    add(binder, name, &constant.tensor);
    return constant;
}

Constant bind_tensor(Binder *binder, Use use, const char *name, size_t columns)
{
    const MilFunction *function = binder->source.function;
    const MilOperation *operation = binder_peek(binder, use);
    Text operand = find_named(function, name);
    if (operation && !operand.start)
        operand = weight_operand(function, operation, use);
    binder->next[use] += operation != NULL;
    const Constant constant = read_operand(binder, name, operand, columns);
    add(binder, name, &constant.tensor);
    return constant;
}

static float read_value(Binder *binder, const char *name, const Tensor *tensor, size_t index)
{
    float value = 0;
    if (index >= tensor->rows * tensor->columns)
        error_describe(binder->error, "the vectors of %s differ in length", name);
    if (!error_is_set(binder->error) && !tensor_read(tensor, index, 1, &value))
        error_describe(binder->error, "tensor %s holds a NaN or an infinity", name);
    return value;
}

/* The graph follows a bare layer norm with a batch norm, which together are one layer norm. */
static void fold_batch_norm(Binder *binder, const MilOperation *operation, const char *name)
{
    enum { GAIN, BIAS, MEAN, VARIANCE, EPSILON, OPERANDS };
    static const char *const keys[OPERANDS] = {"gamma", "beta", "mean", "variance", "epsilon"};
    Tensor stored[OPERANDS];
    for (int i = 0; i < OPERANDS; i++)
        stored[i] = read_operand(binder, name, mil_field(operation->arguments, keys[i]), 1).tensor;
    const size_t size = stored[GAIN].rows < MAX_WIDTH ? stored[GAIN].rows : MAX_WIDTH;
    uint8_t *folded = arena_alloc(binder->source.arena, 2 * size, sizeof(float));
    if (!folded)
        error_describe(binder->error, "out of memory");
    for (size_t i = 0; folded && i < size; i++) {
        float values[OPERANDS];
        for (int j = 0; j < OPERANDS; j++)
            values[j] = read_value(binder, name, &stored[j], j == EPSILON ? 0 : i);
        const float gain = values[GAIN] / sqrtf(values[VARIANCE] + values[EPSILON]);
        put_float_le(folded + 4 * i, gain);
        put_float_le(folded + 4 * (size + i), values[BIAS] - gain * values[MEAN]);
    }
    for (int i = GAIN; folded && i <= BIAS; i++)
        add(binder, name_format("%s.%s", name, i == GAIN ? "weight" : "bias").text,
            &(Tensor){TENSOR_F32, size, 1, folded + 4 * size * i, {0}});
}

Constant bind_layer(Binder *binder, Use use, const char *name, size_t columns)
{
    const MilOperation *operation = binder_peek(binder, use);
    const Constant weight = bind_tensor(binder, use, name_format("%s.weight", name).text, columns);
    if (operation && use == USE_BATCH_NORM) {
        fold_batch_norm(binder, operation, name);
    } else if (operation && uses[use].bias) {
        const Name bias = name_format("%s.bias", name);
        const Text named = find_named(binder->source.function, bias.text);
        const Text operand = named.start ? named : mil_field(operation->arguments, uses[use].bias);
        if (operand.start)
            add(binder, bias.text, (Tensor[]){read_operand(binder, bias.text, operand, 1).tensor});
    }
    return weight;
}

int binder_input_length(const Binder *binder, const char *input, int dimension)
{
    MilType type;
    const bool typed = mil_type(&type, mil_input(binder->source.function, input));
    return typed && dimension < type.rank ? (int)type.shape[dimension] : 0;
}
