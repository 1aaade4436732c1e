#include "src/store/transfer.h"

#include <stdlib.h>
#include <string.h>

#include "src/base/path.h"
#include "src/base/words.h"

void trust_certificates(CURL *handle)
{
    /* The last that is set wins. */
    static const char *const bundles[] = {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"};
    for (size_t i = 0; i < COUNT_OF(bundles); i++) {
        const char *path = environment(bundles[i]);
        if (path)
            curl_easy_setopt(handle, is_folder(path) ? CURLOPT_CAPATH : CURLOPT_CAINFO, path);
    }
    if (environment("SSL_CERT_DIR"))
        curl_easy_setopt(handle, CURLOPT_CAPATH, environment("SSL_CERT_DIR"));
}

long status_of(CURL *handle)
{
    long status = 0;
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

long seconds_before_retry(CURL *handle, int retries)
{
    curl_off_t asked = 0;
    struct curl_header *limit;
    curl_easy_getinfo(handle, CURLINFO_RETRY_AFTER, &asked);
    if (asked <= 0 && status_of(handle) == 429 &&
        curl_easy_header(handle, "RateLimit", 0, CURLH_HEADER, -1, &limit) == CURLHE_OK &&
        strstr(limit->value, ";t="))
        asked = strtol(strstr(limit->value, ";t=") + strlen(";t="), NULL, 10);
    return asked > 0 ? (long)asked : 1L << retries;
}
