#include "models/import/import.h"

#include "models/import/coreml/bundle.h"
#include "models/import/coreml/mil.h"
#include "models/import/torch_archive.h"
#include "models/weights/safetensors.h"

static int import_bundle(Checkpoint *checkpoint, const char *folder, Error *error)
{
    Mapping graph;
    if (mapping_open(&checkpoint->file, folder, BUNDLE_WEIGHTS, SIZE_MAX, error) < 0 ||
        mapping_open(&graph, folder, BUNDLE_GRAPH, MAX_MIL_BYTES, error) < 0)
        return -1;
    const int result = bundle_read(checkpoint, graph, checkpoint->file, error);
    mapping_close(&graph);
    return result;
}

int checkpoint_import(Checkpoint *checkpoint, const char *folder, Error *error)
{
    *checkpoint = (Checkpoint){0};
    if (folder_has(folder, BUNDLE_GRAPH))
        return import_bundle(checkpoint, folder, error);
    if (folder_has(folder, "Manifest.json") || folder_has(folder, "model.espresso.net"))
        return FAIL(error, "only a compiled ML Program, with a " BUNDLE_GRAPH ", can be read");
    if (checkpoint_read_config(checkpoint, folder, error) < 0)
        return -1;
    if (checkpoint_safetensors_name(folder) || !folder_has(folder, TORCH_ARCHIVE))
        return checkpoint_open_safetensors(checkpoint, folder, error);
    if (mapping_open(&checkpoint->file, folder, TORCH_ARCHIVE, SIZE_MAX, error) < 0)
        return -1;
    return torch_archive_read(checkpoint, checkpoint->file, error);
}
