/* Fuzzes the control socket's reader. Whatever comes in, one line of valid JSON must go out. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "src/servers/control/server.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static json_t *obey(void *context, const ControlCommand *command, Error *error)
{
    (void)context;
    error_describe(error, "unknown command %.5s", command->name);
    return strcmp(command->name, "status") == 0 ? json_object() : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *answer = control_answer((const char *)data, size, -1, obey, NULL);
    char *reply = json_dumps(answer, JSON_COMPACT);
    json_decref(answer);
    json_t *parsed = reply ? json_loads(reply, 0, NULL) : NULL;
    if (!json_is_object(parsed) || strchr(reply, '\n'))
        abort();
    json_decref(parsed);
    free(reply);
    return 0;
}
