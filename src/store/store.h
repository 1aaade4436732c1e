/* Where models and voices are kept. Nothing here touches the network. */
#ifndef STORE_STORE_H
#define STORE_STORE_H

#include "src/base/path.h"
#include "src/settings/settings.h"
#include "src/store/catalogue.h"

/*
 * The stores, in the order that they are searched: the one that is written to, and then the
 * system's. Returns false past the last.
 */
bool store_folder(Path *folder, const Settings *settings, int index);
/* Whether that store also comes earlier in the order. */
bool store_is_repeated(const Settings *settings, int index);
/* Makes `part` of the first store. For the system's, it also sets a umask that lets all read. */
int store_prepare(Path *folder, const Settings *settings, const char *part, Error *error);

/* For messages: how to install a model where this process looks (with sudo for the service). */
const char *fetch_command(void);

/* Where Hugging Face's tools keep their cache and their token. */
Path hub_home(void);
/* The model's folder in the Hugging Face cache, at a commit or a branch. It may not exist. */
Path cached_snapshot(const PublishedModel *model, const char *revision);
/* Looks in the stores, and then in that cache. */
bool find_installed(Path *folder, const Settings *settings, const PublishedModel *model);

/* `name` is a published model's, or a folder. */
int find_model(Path *folder, const Settings *settings, const char *name, Error *error);

#endif
