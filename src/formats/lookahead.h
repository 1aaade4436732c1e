/* An Input as src/container/ sees it. */
#ifndef FORMATS_LOOKAHEAD_H
#define FORMATS_LOOKAHEAD_H

#include "src/base/input.h"
#include "src/container/lookahead.h"

_Static_assert(+MAX_LOOKAHEAD <= +INPUT_MAX_PEEK, "an Input must be able to look that far");

static inline Bytes peek_into_input(void *input, size_t wanted)
{
    return input_peek(input, wanted);
}

static inline Lookahead input_lookahead(Input *input)
{
    return (Lookahead){peek_into_input, input, input->position,
                       S_ISREG(input->status.st_mode) ? input->status.st_size : 0};
}

#endif
