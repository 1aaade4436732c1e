#include "src/formats/joins.h"

#include <ctype.h>
#include <string.h>

#include "dsp/bytes.h"
#include "src/base/words.h"
#include "src/formats/tags/metadata.h"

enum { APE_HEADER = 32, SEARCHED_BYTES = 5, SEARCH_STEP = 4 };

#define PATTERN(text) text, sizeof(text) - 1

/* '?' matches any byte. MP4's image brands are left out, since cover art may use them. */
static const struct {
    const char *text;
    size_t size;
    Mark mark;
} patterns[] = {
    {PATTERN("RIFF????WAVE"), MARK_OTHER_FILE},
    {PATTERN("RF64????WAVE"), MARK_OTHER_FILE},
    {PATTERN("BW64????WAVE"), MARK_OTHER_FILE},
    {PATTERN("RIFX????WAVE"), MARK_OTHER_FILE},
    {PATTERN("riff\x2E\x91\xCF\x11"), MARK_OTHER_FILE},
    {PATTERN("fLaC?\0\0\x22"), MARK_OTHER_FILE},
    {PATTERN("FORM????AIF"), MARK_OTHER_FILE},
    {PATTERN(".snd\0\0\0"), MARK_OTHER_FILE},
    {PATTERN("dns.?\0\0\0"), MARK_OTHER_FILE},
    {PATTERN("caff\0\1\0\0"), MARK_OTHER_FILE},
    {PATTERN("NIST_1A\n"), MARK_OTHER_FILE},
    {PATTERN("Creative Voi"), MARK_OTHER_FILE},
    {PATTERN("#!AMR\n"), MARK_OTHER_FILE},
    {PATTERN("#!AMR-WB\n"), MARK_OTHER_FILE},
    {PATTERN("\x30\x26\xB2\x75\x8E\x66\xCF\x11"), MARK_OTHER_FILE},
    {PATTERN("\0\0\0?ftypM4"), MARK_OTHER_FILE},
    {PATTERN("\0\0\0?ftypmp4"), MARK_OTHER_FILE},
    {PATTERN("\0\0\0?ftypiso"), MARK_OTHER_FILE},
    {PATTERN("\0\0\0?ftyp3g"), MARK_OTHER_FILE},
    {PATTERN("\0\0\0?ftypqt"), MARK_OTHER_FILE},
    {PATTERN("\x1A\x45\xDF\xA3?\x42\x86\x81"), MARK_MATROSKA},
    {PATTERN("\x1A\x45\xDF\xA3\1\0\0\0"), MARK_MATROSKA},
    {PATTERN("OggS\0\2\0\0\0\0"), MARK_OGG},
    {PATTERN("ID3\3\0\0\0"), MARK_ID3},
    {PATTERN("ID3\4\0\0\0"), MARK_ID3},
    {PATTERN("APETAGEX"), MARK_APE_TAG},
    {PATTERN("LIST????INFO"), MARK_INFO_LIST},
};

/* With `partly`, a prefix of a pattern at the end of the bytes also matches. */
static unsigned match(const uint8_t *bytes, size_t size, unsigned marks, bool partly)
{
    for (size_t p = 0; p < COUNT_OF(patterns); p++) {
        const char *text = patterns[p].text;
        size_t i = 0;
        while (i < size && i < patterns[p].size && (text[i] == '?' || text[i] == (char)bytes[i]))
            i++;
        if (patterns[p].mark & marks && (i == patterns[p].size || (partly && i == size)))
            return patterns[p].mark;
    }
    return 0;
}

unsigned mark_at(Bytes bytes)
{
    return match(bytes.bytes, bytes.size, ~0U, false);
}

unsigned mark_ahead(Input *input)
{
    return mark_at(input_peek(input, MARK_SIZE));
}

/*
 * For the shift-or search. Patterns share eight groups by their first byte. Byte k of mismatches[b]
 * has a bit for each group that does not allow b at place k.
 */
static void tabulate_mismatches(uint64_t mismatches[256])
{
    uint64_t fits[256] = {0}, wild = ~(uint64_t)0 << 8 * SEARCHED_BYTES;
    for (size_t p = 0; p < COUNT_OF(patterns); p++) {
        const uint8_t *text = (const uint8_t *)patterns[p].text;
        /* Quiet audio is full of zeros, so they get a group without other patterns' wildcards. */
        uint64_t bit = text[0] ? 2U << text[0] % 7 : 1;
        for (size_t k = 0; k < SEARCHED_BYTES; k++, bit <<= 8)
            *(text[k] == '?' ? &wild : &fits[text[k]]) |= bit;
    }
    for (int byte = 0; byte < 256; byte++)
        mismatches[byte] = ~(fits[byte] | wild);
}

/* The first place from `at` on where a mark could begin. */
static size_t next_candidate(Bytes held, size_t at, size_t end)
{
    enum { LAG = SEARCHED_BYTES - 1 };
    uint64_t mismatches[256], state = ~(uint64_t)0;
    tabulate_mismatches(mismatches);
    const size_t stop = end + LAG < held.size ? end + LAG : held.size;
    size_t next = at;
    for (; next + SEARCH_STEP <= stop; next += SEARCH_STEP) {
        uint64_t taken = 0;
        for (int i = 0; i < SEARCH_STEP; i++)
            taken |= mismatches[held.bytes[next + i]] << 8 * (SEARCH_STEP - 1 - i);
        /* The top bytes hold the results for the positions that this step completes. */
        state = state << 8 * SEARCH_STEP | taken;
        for (size_t start = next - LAG; ~state >> 8 * LAG && start < next; start++)
            if (match(held.bytes + start, held.size - start, ~0U, true))
                return start;
    }
    /* A mark may be cut off by the end of the buffer. */
    for (at = next > at + LAG ? next - LAG : at; at < end; at++)
        if (match(held.bytes + at, held.size - at, ~0U, true))
            break;
    return at;
}

size_t bytes_before_mark(Input *input, unsigned marks, int64_t start, size_t least, size_t most)
{
    Bytes held = input_peek(input, least);
    for (size_t at = start == input->position;; at++) {
        const size_t end = held.size < most ? held.size : most;
        if ((at = next_candidate(held, at, end)) >= end)
            return end;
        if (!match(held.bytes + at, held.size - at, marks, true))
            continue;
        if (at >= least)
            return at;
        held = input_peek(input, at + MARK_SIZE);
        if (match(held.bytes + at, held.size - at, marks, false))
            return at;
    }
}

int64_t skip_to_mark(Input *input, unsigned marks, int64_t start, int64_t count)
{
    int64_t left = count;
    for (size_t size;
         left > 0 && (size = bytes_before_mark(input, marks, start, 1,
                                               left < INPUT_MAX_PEEK ? left : INPUT_MAX_PEEK)) > 0;)
        left -= input_skip(input, (int64_t)size);
    return count - left;
}

bool is_four_letter_name(const uint8_t *name)
{
    for (int i = 0; i < 4; i++)
        if (!isalnum(name[i]) && name[i] != ' ')
            return false;
    return true;
}

/* The size of the tag that the input starts with, or 0. */
static int64_t tag_size(Input *input)
{
    const Bytes held = input_peek(input, ID3_HEADER);
    if (held.size >= ID3_HEADER && memcmp(held.bytes, "ID3", 3) == 0 && held.bytes[3] <= 4)
        return (int64_t)get_syncsafe(held.bytes + 6) +
               (held.bytes[5] & 0x10 ? 2 * ID3_HEADER : ID3_HEADER);
    if (!input_starts_with(input, "APETAGEX"))
        return 0;
    const Bytes ape = input_peek(input, APE_HEADER);
    const bool is_header = ape.size >= APE_HEADER && ape.bytes[23] & 0x20; /* else the footer */
    return APE_HEADER + (is_header ? (int64_t)get_le(ape.bytes + 12, 4) : 0);
}

bool skip_tags(Input *input)
{
    bool tagged = false;
    for (int64_t size; (size = tag_size(input)) > 0; tagged = true)
        id3_take(input, size);
    return tagged;
}
