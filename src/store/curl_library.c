#include "src/store/curl_library.h"

#include "src/base/library.h"
#include "src/base/words.h"

int curl_load(Curl *curl, Error *error)
{
    const LibraryFunction functions[] = {
        {"curl_easy_init", &curl->create},     {"curl_easy_cleanup", &curl->destroy},
        {"curl_easy_setopt", &curl->set},      {"curl_easy_getinfo", &curl->get},
        {"curl_easy_perform", &curl->perform}, {"curl_easy_strerror", &curl->describe},
    };
    return library_load("libcurl.so.4", functions, COUNT_OF(functions), error);
}
