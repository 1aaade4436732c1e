/* Prints the codes of the .spch file that is named. */
#include <speechcodec.h>
#include <stdio.h>

static ptrdiff_t read_bytes(void *file, void *bytes, size_t size)
{
    return (ptrdiff_t)fread(bytes, 1, size, file);
}

int main(int count, char **arguments)
{
    const SpeechcodecSource source = {.read = read_bytes,
                                      .context = fopen(arguments[count - 1], "rb")};
    SpeechcodecReader *reader;
    SpeechcodecFrame frame;
    if (!source.context || speechcodec_reader_create(&reader, NULL, &source) < 0)
        return 1;
    int event;
    while ((event = speechcodec_read(reader, &frame)) > 0) {
        const int codebooks = speechcodec_reader_stream(reader)->codebooks;
        for (int i = 0; event == SPEECHCODEC_FRAME && i < codebooks; i++)
            printf("%d ", frame.codes[i]);
    }
    return event < 0;
}
