#include "src/speech/stt/phrasing.h"

#include <ctype.h>
#include <math.h>

#include "src/base/words.h"

enum { MAX_CHARACTER_BYTES = 4 };

typedef struct {
    uint32_t first, last;
} Block;

static bool is_in(uint32_t character, const Block *blocks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (character >= blocks[i].first && character <= blocks[i].last)
            return true;
    return false;
}

/* The letters of Thai, Lao, Burmese, Khmer, kana and Han, without the marks that combine. */
static bool is_unspaced(uint32_t character)
{
    static const Block blocks[] = {{0x0E01, 0x0E2E}, {0x0E40, 0x0E44}, {0x0E81, 0x0EAE},
                                   {0x0EC0, 0x0EC4}, {0x1000, 0x102A}, {0x1780, 0x17B3},
                                   {0x3041, 0x3096}, {0x30A1, 0x30FA}, {0x3400, 0x9FFF}};
    return is_in(character, blocks, COUNT_OF(blocks));
}

/* Not a space, a punctuation mark, a symbol such as ♪, or an emoji. */
static bool is_spoken(uint32_t character)
{
    static const Block silent[] = {{0x80, 0xBF},     {0x060C, 0x061F}, {0x0964, 0x0965},
                                   {0x2000, 0x2BFF}, {0x3000, 0x3003}, {0x3008, 0x301F},
                                   {0xFE00, 0xFF0F}, {0xFF1A, 0xFF20}, {0x1F000, 0x1FAFF}};
    return character < 0x80 ? isalnum((int)character) : !is_in(character, silent, COUNT_OF(silent));
}

/* A character may be spread over several tokens. */
bool starts_word(const Vocabulary *vocabulary, const Draft *draft, int token)
{
    char bytes[MAX_CHARACTER_BYTES + MAX_TOKEN_BYTES];
    size_t size = 0;
    for (int i = token;
         i < draft->count && draft->tokens[i] < vocabulary->end && size < MAX_CHARACTER_BYTES; i++)
        size += byte_tokenizer_decode(vocabulary->tokenizer, bytes + size, draft->tokens[i]);
    uint32_t character;
    return size > 0 && utf8_decode((Text){bytes, size}, &character) > 0 &&
           (character == ' ' || is_unspaced(character));
}

/* Broken characters are left out, and so are spaces at the start. */
static int append(Phrase *phrase, int size, Text bytes)
{
    for (int used; bytes.size > 0; bytes = text_from(bytes, used ? used : 1)) {
        uint32_t character;
        used = utf8_decode(bytes, &character);
        if (used == 0 || size + used >= MAX_PHRASE_TEXT || (size == 0 && character <= ' '))
            continue;
        if (size == 0)
            phrase->space = is_unspaced(character) ? "" : " ";
        size += utf8_encode(phrase->text + size, character < ' ' ? ' ' : character);
    }
    return size;
}

/* The offset after the last spoken character, or 0. */
static size_t spoken_size(Text bytes)
{
    size_t end = 0;
    for (size_t at = 0, used; at < bytes.size; at += used ? used : 1) {
        uint32_t character;
        used = utf8_decode(text_from(bytes, at), &character);
        end = used > 0 && is_spoken(character) ? at + used : end;
    }
    return end;
}

/* Punctuation takes the time of the pause after a word, so the word ends where that begins. */
static int add_word(Phrase *phrase, int size, const Vocabulary *vocabulary, const Draft *draft,
                    const int *starts, int first, int end)
{
    char bytes[MAX_PHRASE_TEXT + MAX_TOKEN_BYTES];
    size_t count = 0, offsets[MAX_DRAFT_TOKENS];
    float sum = 0;
    for (int i = first; i < end; i++) {
        offsets[i] = count;
        if (count < MAX_PHRASE_TEXT)
            count += byte_tokenizer_decode(vocabulary->tokenizer, bytes + count, draft->tokens[i]);
        sum += expf(draft->log_probabilities[i]);
    }
    const size_t spoken = spoken_size((Text){bytes, count});
    const int grown = append(phrase, size, (Text){bytes, count});
    int after = first;
    while (after < end && offsets[after] < spoken)
        after++;
    if (spoken > 0 && grown > size)
        phrase->words[phrase->word_count++] =
            (Word){phrase->word_count ? size : 0, 0, starts[first] * POSITION_SECONDS,
                   starts[after] * POSITION_SECONDS, sum / (float)(end - first)};
    return grown;
}

void phrase_spell(Phrase *phrase, const Vocabulary *vocabulary, const Draft *draft,
                  const int *starts, int first, int end)
{
    *phrase = (Phrase){.token_count = end - first,
                       .temperature = draft->temperature,
                       .mean_log_probability = draft->mean_log_probability,
                       .compression_ratio = draft->compression_ratio,
                       .no_speech_probability = draft->no_speech_probability};
    memcpy(phrase->tokens, draft->tokens + first, phrase->token_count * sizeof *phrase->tokens);
    int size = 0;
    for (int token = first + 1; token <= end; token++)
        if (token == end || starts_word(vocabulary, draft, token)) {
            size = add_word(phrase, size, vocabulary, draft, starts, first, token);
            first = token;
        }
    while (size > 0 && phrase->text[size - 1] == ' ')
        phrase->text[--size] = '\0';
    for (int i = phrase->word_count - 1; i >= 0; i--) {
        Word *word = &phrase->words[i];
        const Text text = text_trimmed((Text){phrase->text + word->offset, size - word->offset});
        size = word->offset;
        word->offset = (int)(text.start - phrase->text);
        word->size = (int)text.size;
    }
}
