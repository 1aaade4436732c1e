/* What speechd-fetch and speechd-post both ask of libcurl. */
#ifndef STORE_TRANSFER_H
#define STORE_TRANSFER_H

#include <curl/curl.h>

/* Follows SSL_CERT_FILE, SSL_CERT_DIR, CURL_CA_BUNDLE and REQUESTS_CA_BUNDLE. */
void trust_certificates(CURL *handle);

/* The HTTP status, or 0 if no reply came. */
long status_of(CURL *handle);

/* What Retry-After or RateLimit asks for, or else 1, 2, 4 s and so on. */
long seconds_before_retry(CURL *handle, int retries);

#endif
