#include "models/vocoder/model.h"

#include <string.h>

void vocoder_load_codes(VocoderModel *model, const Scheme *scheme, const Loader *loader)
{
    model->scheme = scheme;
    model->tables = scheme->load_tables ? scheme->load_tables(loader) : NULL;
    heads_load(&model->heads, &scheme->heads, loader);
}

void load_model_name(char to[MAX_MODEL_NAME + 1], const Loader *loader)
{
    const char *name = load_text_option(loader, "name");
    const size_t length = strlen(name);
    if (length == 0 || length > MAX_MODEL_NAME)
        error_describe(loader->error, "the model's name should be 1 to %d bytes", MAX_MODEL_NAME);
    else
        memcpy(to, name, length + 1);
}

void check_addition(const Loader *loader, const char *type, const char *id)
{
    if (!checkpoint_is(loader->file, type))
        error_describe(loader->error, "its family is %.64s, and should be %s",
                       checkpoint_type(loader->file), type);
    const char *theirs = load_text_option(loader, "model");
    if (strcmp(theirs, id) != 0)
        error_describe(
            loader->error,
            "it was trained for another model (%.8s, not %.8s); remove it, or train it again",
            theirs, id);
}
