#include "src/store/store.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "models/base/mapping.h"

#define SYSTEM_STORE "/usr/local/share/speechd"

static Path user_folder(const char *variable, const char *under_home)
{
    if (environment(variable))
        return path_format("%s", environment(variable));
    return environment("HOME") ? path_format("%s/%s", environment("HOME"), under_home) : (Path){""};
}

/* Root installs for everyone, including the system service, which cannot see /root. */
static bool writes_system_store(const Settings *settings)
{
    return !*settings->store.folder && !environment("XDG_DATA_HOME") &&
           (geteuid() == 0 || !environment("HOME"));
}

bool store_folder(Path *folder, const Settings *settings, int index)
{
    if (writes_system_store(settings) && index-- == 0) {
        *folder = (Path){SYSTEM_STORE};
        return true;
    }
    if (index == 0) {
        const Path data = user_folder("XDG_DATA_HOME", ".local/share");
        *folder = *settings->store.folder ? path_format("%s", settings->store.folder)
                  : *data.text            ? path_format("%s/speechd", data.text)
                                          : (Path){SYSTEM_STORE};
        return true;
    }
    const char *list = environment("XDG_DATA_DIRS");
    for (list = list ? list : "/usr/local/share:/usr/share"; list && index > 1; index--)
        list = folder_list_rest(list);
    if (list)
        *folder = folder_list_path(list, "speechd");
    return list;
}

bool store_is_repeated(const Settings *settings, int index)
{
    Path folder, earlier;
    store_folder(&folder, settings, index);
    while (index-- > 0)
        if (store_folder(&earlier, settings, index) && strcmp(earlier.text, folder.text) == 0)
            return true;
    return false;
}

int store_prepare(Path *folder, const Settings *settings, const char *part, Error *error)
{
    Path store;
    store_folder(&store, settings, 0);
    if (strcmp(store.text, SYSTEM_STORE) == 0)
        umask(022);
    *folder = path_format("%s/%s", store.text, part);
    return make_folder(folder->text, error);
}

const char *fetch_command(void)
{
    const char *runtime = environment("RUNTIME_DIRECTORY");
    return runtime && strcmp(runtime, "/run/speechd") == 0 ? "sudo speechd --fetch"
                                                           : "speechd --fetch";
}

Path hub_home(void)
{
    return environment("HF_HOME")
               ? path_format("%s", environment("HF_HOME"))
               : path_format("%s/huggingface", user_folder("XDG_CACHE_HOME", ".cache").text);
}

static Path hub_cache(void)
{
    const char *chosen = environment("HF_HUB_CACHE");
    if (chosen || (chosen = environment("HUGGINGFACE_HUB_CACHE")))
        return path_format("%s", chosen);
    return path_format("%s/hub", hub_home().text);
}

Path cached_snapshot(const PublishedModel *model, const char *revision)
{
    const char *name = strchr(model->repository, '/') + 1;
    const Path root = path_format("%s/models--%.*s--%s", hub_cache().text,
                                  (int)(name - 1 - model->repository), model->repository, name);
    char commit[41];
    FILE *branch = fopen(path_format("%s/refs/%s", root.text, revision).text, "re");
    if (branch && fscanf(branch, "%40[0-9a-f]", commit) == 1)
        revision = commit;
    if (branch)
        fclose(branch);
    return path_format("%s/snapshots/%s", root.text, revision);
}

static bool has_every_file(const Path *folder, const PublishedModel *model)
{
    for (const PublishedFile *file = model->files; file->name; file++)
        if (!folder_has(folder->text, file->name))
            return false;
    return true;
}

bool find_installed(Path *folder, const Settings *settings, const PublishedModel *model)
{
    Path store;
    for (int i = 0; store_folder(&store, settings, i); i++) {
        *folder = path_format("%s/models/%s", store.text, model->name);
        if (is_folder(folder->text))
            return true;
    }
    *folder = cached_snapshot(model, model->revision);
    if (!has_every_file(folder, model))
        *folder = cached_snapshot(model, "main");
    return has_every_file(folder, model);
}

int find_model(Path *folder, const Settings *settings, const char *name, Error *error)
{
    const PublishedModel *model = catalogue_find(name);
    if (model && find_installed(folder, settings, model))
        return 0;
    *folder = path_format("%s", name);
    if (is_folder(name))
        return 0;
    if (model)
        return FAIL_FOR(FAULT_ABSENT, error, "the model %s is not installed; run: %s %s",
                        model->name, fetch_command(), model->name);
    if (access(name, F_OK) == 0)
        return FAIL(error, "model %s: is a file; name the folder that holds the model", name);
    const char *cause = strerror(errno), *meant = catalogue_suggest(name);
    return FAIL(error, "model %s: neither a known name nor a folder: %s; %s%s%s", name, cause,
                meant ? "did you mean " : "see speechd --list-models", meant ? meant : "",
                meant ? "?" : "");
}
