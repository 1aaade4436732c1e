/* libcurl, loaded on demand. */
#ifndef STORE_CURL_LIBRARY_H
#define STORE_CURL_LIBRARY_H

#include <curl/curl.h>

#include "models/base/error.h"

typedef struct {
    CURL *(*create)(void);
    void (*destroy)(CURL *transfer);
    CURLcode (*set)(CURL *transfer, CURLoption option, ...);
    CURLcode (*get)(CURL *transfer, CURLINFO info, ...);
    CURLcode (*perform)(CURL *transfer);
    const char *(*describe)(CURLcode code);
} Curl;

int curl_load(Curl *curl, Error *error);

#endif
