#include "src/store/curl_library.h"

#include <dlfcn.h>
#include <string.h>

static bool find(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address;
}

int curl_load(Curl *curl, Error *error)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
    if (library && find(library, "curl_easy_init", &curl->create) &&
        find(library, "curl_easy_cleanup", &curl->destroy) &&
        find(library, "curl_easy_setopt", &curl->set) &&
        find(library, "curl_easy_getinfo", &curl->get) &&
        find(library, "curl_easy_perform", &curl->perform) &&
        find(library, "curl_easy_strerror", &curl->describe))
        return 0;
    return FAIL(error, "downloading needs libcurl (Debian's libcurl4): %s", dlerror());
}
