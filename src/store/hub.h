/* Requests to the Hugging Face hub, or to what HF_ENDPOINT names. */
#ifndef STORE_HUB_H
#define STORE_HUB_H

#include <stdint.h>

#include "src/store/download.h"

enum { SHA256_DIGITS = 64 };

typedef struct {
    const char *repository, *name;
    char revision[MAX_REVISION];
    int64_t size;
    char sha256[SHA256_DIGITS + 1]; /* empty if the hub has none, as for small files */
} HubFile;

/* Fails if HF_HUB_OFFLINE forbids requests. */
int hub_check_online(const HubFile *file, Error *error);
bool hub_is_offline(void);

/* Asks for the size and the hash, and turns a branch into the commit that it stands at. */
int hub_describe(HubFile *file, Error *error);

typedef enum {
    DOWNLOAD_DONE,
    DOWNLOAD_INTERRUPTED, /* the partial file can be resumed */
    DOWNLOAD_FAILED,
} DownloadResult;

/* Appends the rest of the file to `descriptor`. Shows a progress bar on a terminal. */
DownloadResult hub_download(const HubFile *file, int descriptor, Error *error);

#endif
