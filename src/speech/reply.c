#include "src/speech/reply.h"

#include <string.h>

#include "src/base/log.h"

void excerpt_add(Excerpt *excerpt, Text text)
{
    const size_t used = strlen(excerpt->text), room = sizeof excerpt->text - 1 - used;
    const size_t size = utf8_valid_size((Text){text.start, text.size < room ? text.size : room});
    *(char *)mempcpy(excerpt->text + used, text.start, size) = '\0';
}

int speak_reply(Dialogue *dialogue, TextReader *reader, Stopper stopper, Excerpt *said,
                Error *error)
{
    Text piece;
    ReplyState state;
    while ((state = dialogue_next(dialogue, &piece, stopper, error)) == REPLY_GOES_ON) {
        excerpt_add(said, piece);
        if (check_stopper(stopper, error) < 0 || text_reader_add(reader, piece) < 0) {
            dialogue_interrupt(dialogue);
            return -1;
        }
    }
    if (state == REPLY_TOO_LONG)
        log_warning("the reply was cut off at its limit");
    return state == REPLY_FAILED ? -1 : 0;
}
