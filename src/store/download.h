/* What speechd shares with speechd-fetch, the helper program that downloads a model. */
#ifndef STORE_DOWNLOAD_H
#define STORE_DOWNLOAD_H

#include "src/store/store.h"

#define FETCH_HELPER "speechd-fetch"

enum { MAX_REVISION = 128 };

typedef struct {
    Settings settings;
    SettingText name; /* in the catalogue */
    char revision[MAX_REVISION];
    /* The helper sets one of these. */
    Path installed;
    Error failure;
} SharedFetch;

#endif
