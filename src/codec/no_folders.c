/* In place of folder.c, for a build that needs no file system. */
#include "src/codec/model_files.h"

void folder_open(SpeechcodecModel *model, const char *folder, Error *error)
{
    (void)model;
    (void)folder;
    error_describe(error, "it is not built in, and this build of the library opens no folders");
}

void folder_hash(SpeechcodecModel *model)
{
    (void)model;
}

bool folder_file_changed(const ModelFile *file)
{
    (void)file;
    return false;
}
