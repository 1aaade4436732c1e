/* Fuzzes the reader of a chat server's reply. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "src/base/descriptor.h"
#include "src/speech/remote/remote_chat.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int file = memfd_create("reply", 0);
    if (write_all(file, data, size) < 0 || lseek(file, 0, SEEK_SET) < 0)
        abort();
    Error error = {0};
    ChatStream stream = {.input = input_adopt(file, "reply", &error)};
    Text piece;
    ReplyState state;
    while ((state = chat_stream_next(&stream, &piece)) == REPLY_GOES_ON)
        if (utf8_valid_size(piece) != piece.size)
            abort();
    if ((state == REPLY_FAILED) != error_is_set(&error) || strpbrk(error.message, "\n\033"))
        abort();
    input_close(stream.input);
    return 0;
}
