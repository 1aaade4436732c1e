#include "src/base/library.h"

#include <dlfcn.h>
#include <string.h>

int library_load(const char *file, const LibraryFunction *functions, size_t count, Error *error)
{
    void *library = dlopen(file, RTLD_NOW);
    for (size_t i = 0; i < count; i++) {
        void *address = library ? dlsym(library, functions[i].name) : NULL;
        if (!address)
            return FAIL(error, "this needs the library %s: %s", file, dlerror());
        memcpy(functions[i].pointer, &address, sizeof address);
    }
    return 0;
}
