#include "models/base/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <limits.h>
#include <sodium.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define LFS_START "version https://git-lfs"

static int open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path)
        return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    errno = ENAMETOOLONG;
    return -1;
}

bool folder_has(const char *folder, const char *name)
{
    const int descriptor = open_in(folder, name);
    if (descriptor >= 0)
        close(descriptor);
    return descriptor >= 0 || errno == EACCES;
}

static int map(Mapping *mapping, int descriptor, const char *name, size_t limit, Error *error)
{
    struct stat status;
    if (fstat(descriptor, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return FAIL(error, "%s is empty, or not a file", name);
    if ((uint64_t)status.st_size > limit)
        return FAIL(error, "%s is larger than the limit of %zu bytes", name, limit);
    void *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return FAIL(error, "cannot read %s: %s", name, strerror(errno));
    *mapping = (Mapping){bytes, status.st_size};
    if (mapping->size <= sizeof LFS_START || memcmp(bytes, LFS_START, strlen(LFS_START)) != 0)
        return 0;
    mapping_close(mapping);
    return FAIL(error, "%s is only a Git LFS pointer; run git lfs pull", name);
}

int mapping_open(Mapping *mapping, const char *folder, const char *name, size_t limit, Error *error)
{
    *mapping = (Mapping){0};
    const int descriptor = open_in(folder, name);
    if (descriptor < 0)
        return FAIL(error, "cannot open %s: %s", name, strerror(errno));
    const int result = map(mapping, descriptor, name, limit, error);
    close(descriptor);
    return result;
}

void mapping_close(Mapping *mapping)
{
    if (mapping->bytes)
        munmap((void *)mapping->bytes, mapping->size);
    *mapping = (Mapping){0};
}

void mapping_evict(const Mapping *mapping)
{
    if (mapping->bytes)
        madvise((void *)mapping->bytes, mapping->size, MADV_DONTNEED);
}

void mapping_hash(const Mapping *mapping, uint8_t hash[SHA256_SIZE])
{
    enum { PIECE = 2 << 20 };
    crypto_hash_sha256_state state;
    crypto_hash_sha256_init(&state);
    for (size_t done = 0; done < mapping->size; done += PIECE) {
        const size_t left = mapping->size - done;
        crypto_hash_sha256_update(&state, mapping->bytes + done, left < PIECE ? left : PIECE);
        mapping_evict(mapping);
    }
    crypto_hash_sha256_final(&state, hash);
}

json_t *read_json_file(const char *folder, const char *name, size_t limit, Error *error)
{
    Mapping file;
    if (mapping_open(&file, folder, name, limit, error) < 0)
        return NULL;
    const size_t mark = file.size > 3 && memcmp(file.bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    json_error_t problem;
    json_t *json = json_loadb((const char *)file.bytes + mark, file.size - mark, 0, &problem);
    mapping_close(&file);
    if (json_is_object(json))
        return json;
    error_describe(error, "%s is damaged: %s", name, json ? "not a JSON object" : problem.text);
    json_decref(json);
    return NULL;
}
