#include "src/servers/http/microhttpd_library.h"

#include "src/base/library.h"
#include "src/base/words.h"

int microhttpd_load(Microhttpd *library, Error *error)
{
#define X(name) {"MHD_" #name, &library->name},
    const LibraryFunction functions[] = {MICROHTTPD_FUNCTIONS(X)};
#undef X
    return library_load("libmicrohttpd.so.12", functions, COUNT_OF(functions), error);
}
