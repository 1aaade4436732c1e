#include "src/base/path.h"

#include <dirent.h>
#include <errno.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

Path path_format(const char *format, ...)
{
    Path path;
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(path.text, sizeof path.text, format, arguments) >= (int)sizeof path.text)
        path.text[0] = '\0';
    va_end(arguments);
    return path;
}

const char *environment(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

Path expand_home(const char *text)
{
    if (*text != '~')
        return path_format("%s", text);
    const char *rest = text + strcspn(text, "/");
    const Path user = path_format("%.*s", (int)(rest - text - 1), text + 1);
    if (!*user.text && environment("HOME"))
        return path_format("%s%s", environment("HOME"), rest);
    struct passwd entry, *found = NULL;
    char strings[4096];
    if (*user.text)
        getpwnam_r(user.text, &entry, strings, sizeof strings, &found);
    else
        getpwuid_r(geteuid(), &entry, strings, sizeof strings, &found);
    return found ? path_format("%s%s", found->pw_dir, rest) : path_format("%s", text);
}

const char *folder_list_rest(const char *list)
{
    const char *colon = strchr(list, ':');
    return colon ? colon + 1 : NULL;
}

Path folder_list_path(const char *list, const char *name)
{
    return path_format("%.*s/%s", (int)strcspn(list, ":"), list, name);
}

bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

int make_folder(const char *path, Error *error)
{
    for (size_t end = 1; end <= strlen(path); end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        const Path start = path_format("%.*s", (int)end, path);
        if (!is_folder(start.text) && mkdir(start.text, 0777) < 0 && errno != EEXIST)
            return FAIL(error, "cannot make the folder %s: %s", start.text, strerror(errno));
    }
    return is_folder(path) ? 0 : FAIL(error, "%s is not a folder", path);
}

void remove_flat_folder(const char *path)
{
    struct stat status;
    DIR *folder = lstat(path, &status) == 0 && S_ISDIR(status.st_mode) ? opendir(path) : NULL;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    if (folder)
        closedir(folder);
    remove(path);
}

Path path_unused(const char *path)
{
    for (int number = 1;; number++) {
        const Path unused = path_format("%s.~%d~", path, number);
        if (access(unused.text, F_OK) < 0)
            return unused;
    }
}
