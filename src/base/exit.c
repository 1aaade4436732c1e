#include "src/base/exit.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/log.h"

enum { EXIT_WRONG_CALL = 2 };

int exit_after_wrong_call(const Error *error)
{
    log_error("%s", error->message);
    log_note("see %s --help", program_invocation_short_name);
    return EXIT_WRONG_CALL;
}

int exit_after(int result, Error *error)
{
    if (result < 0 && error->fault == FAULT_CALL)
        return exit_after_wrong_call(error);
    if (fflush(stdout) != 0 || ferror(stdout))
        result = FAIL(error, "standard output: cannot write: %s", strerror(errno));
    if (result < 0)
        log_error("%s", error->message);
    return result < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
