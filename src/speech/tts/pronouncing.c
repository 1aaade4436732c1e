#include "src/speech/tts/pronouncing.h"

#include <ctype.h>

#include "src/base/words.h"

enum {
    /* Past this a script ends at a pause, since all of it is read before its first sound. */
    ENOUGH_PHONEMES = 120,
    SOUNDS_OF_W = 7,
    MOST_WORD_PHONEMES = SOUNDS_OF_W * MAX_LETTERS + 2,
};

typedef struct {
    char text[MAX_LETTERS + 1];
} Lower;

static Lower lower(Text word)
{
    Lower result = {""};
    for (size_t i = 0; i < word.size && i < MAX_LETTERS; i++)
        result.text[i] = (char)tolower((uint8_t)word.start[i]);
    return result;
}

static bool is_one_of(Text word, const char *const *words)
{
    return word_find(words, lower(word).text) >= 0;
}

static size_t count_capitals(Text text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += isupper((uint8_t)text.start[i]) != 0;
    return count;
}

static Text word_at(const char *words)
{
    words += *words == ' ';
    return (Text){words, strcspn(words, " ")};
}

static bool is_pause(Text word)
{
    return word.size == 0 || *word.start == WORD_PAUSE;
}

/* Three words or more in capitals, and hardly anything else. */
static bool is_shouting(const char *words)
{
    int loud = 0, quiet = 0;
    for (Text word = word_at(words); word.size > 0; word = word_at(word.start + word.size)) {
        loud += count_capitals(word) > 1;
        quiet += !is_pause(word) && count_capitals(word) == 0;
    }
    return loud > 2 * quiet + 2;
}

void pronouncer_init(Pronouncer *pronouncer, const VoiceModel *model, const Wording *wording,
                     Arena *arena)
{
    *pronouncer = (Pronouncer){.lexicon = &model->lexicon,
                               .wording = wording,
                               .next = wording->words,
                               .shouting = is_shouting(wording->words)};
    stage_state_init(&pronouncer->letters, &model->letters, MAX_LETTERS, arena);
}

/* A damaged lexicon may hold any bytes. One place is left for the script's end. */
static void add_word(Script *script, const Sounds *sounds)
{
    for (int i = 0; i < sounds->count && script->count < MAX_PHONEMES - 1; i++)
        if (symbol_of(sounds->at[i]) < SYMBOLS)
            script->tokens[script->count++] = (Phoneme)(sounds->at[i] | (i == 0 ? WORD_START : 0) |
                                                        (i == sounds->count - 1 ? WORD_END : 0));
}

static void add_pause(Script *script, int symbol)
{
    for (int i = script->count - 1; symbol_of(script->tokens[i]) > SYMBOL_END; i--) {
        script->tokens[i] |= BEFORE_PAUSE;
        if (script->tokens[i] & WORD_START)
            break;
    }
    script->tokens[script->count++] = (Phoneme)symbol;
}

static void add_s(Sounds *sounds)
{
    const int last = symbol_of(sounds->at[sounds->count - 1]);
    if (last == PH_S || last == PH_Z || last == PH_SH || last == PH_ZH || last == PH_CH ||
        last == PH_JH)
        sounds_add(sounds, PH_IH);
    const bool voiceless =
        last == PH_P || last == PH_T || last == PH_K || last == PH_F || last == PH_TH;
    sounds_add(sounds, voiceless ? PH_S : PH_Z);
}

static const char *const clitics[] = {"'s", "'ll", "'ve", "'d", "'re", NULL};

/* As in train/voice/lexicon.py. `clitic` is a place in `clitics`, or -1. */
static void add_clitic(Sounds *sounds, int clitic)
{
    static const uint8_t consonants[] = {PH_Z, PH_L, PH_V, PH_D, PH_R};
    if (clitic < 0 || sounds->count == 0)
        return;
    if (clitic == 0) {
        add_s(sounds);
        return;
    }
    if (!is_vowel(sounds->at[sounds->count - 1]))
        sounds_add(sounds, PH_AX);
    sounds_add(sounds, consonants[clitic]);
}

static void spell(const Pronouncer *pronouncer, Script *script, const char *word, int clitic)
{
    for (; *word; word++) {
        Sounds name = {{PH_EY | STRESSED}, *word == 'a'};
        if (*word != 'a')
            lexicon_find(pronouncer->lexicon, &name, (char[]){*word, 0}, false);
        add_clitic(&name, word[1] ? -1 : clitic);
        add_word(script, &name);
    }
}

static bool is_vowel_letter(char letter)
{
    return letter && strchr("aeiouy", letter);
}

/* NASA and RAM are words, and IT and FBI are not. */
static bool is_acronym_said(const char *word, bool known)
{
    static const char *const stressed[] = {"the", "and", "all", "you", "are", "off", "out", "any",
                                           "yes", "end", "one", "two", "why", "how", "no",  "on",
                                           "go",  "do",  "is",  "be",  "of",  "to",  "my",  NULL};
    const size_t size = strlen(word);
    int run = 0, longest = 0;
    for (size_t i = 0; i < size; i++) {
        run = is_vowel_letter(word[i]) ? 0 : run + 1;
        longest = run > longest ? run : longest;
    }
    if (size > 3)
        return known || longest < (size > 4 ? 3 : 2);
    return word_find(stressed, word) >= 0 ||
           (known && size == 3 && longest == 1 && !is_vowel_letter(word[0]) &&
            !is_vowel_letter(word[2]));
}

/* "A" is the article only in front of a word, and as a capital only where a phrase starts. */
static bool is_article(const Pronouncer *pronouncer, Text word, Text after)
{
    const bool among_letters = after.size == 1 && count_capitals(word) == count_capitals(after);
    return !is_pause(after) && !among_letters &&
           (*word.start == 'a' || pronouncer->shouting || pronouncer->previous.size == 0);
}

static bool is_spelled(const Pronouncer *pronouncer, Text word, const char *plain, bool known)
{
    if (strcmp(plain, "a") == 0)
        return word.size > 1 || !is_article(pronouncer, word, word_at(word.start + 1));
    if (count_capitals(word) >= strlen(plain) && !(pronouncer->shouting && known))
        return !is_acronym_said(plain, known);
    return !known && (!strpbrk(plain, "aeiouy") || strlen(plain) <= (count_capitals(word) ? 2 : 3));
}

static bool is_verb(Text before, Text after)
{
    static const char *const leads[] = {"to",    "i",      "you",   "we",    "they",  "who",
                                        "will",  "would",  "can",   "could", "shall", "should",
                                        "may",   "might",  "must",  "don't", "can't", "won't",
                                        "let's", "please", "never", NULL};
    static const char *const objects[] = {"the", "a",   "an",   "my",   "your", "his",
                                          "her", "our", "this", "them", "it",   NULL};
    return is_one_of(before, leads) || (before.size == 0 && is_one_of(after, objects));
}

static bool look_up(const Pronouncer *pronouncer, Sounds *sounds, Text word, const char *plain)
{
    static const char *const perfect[] = {"have", "has",  "had",     "i've", "was",
                                          "were", "been", "already", "be",   NULL};
    if (strcmp(plain, "read") == 0 && is_one_of(pronouncer->previous, perfect))
        plain = "red";
    return lexicon_find(pronouncer->lexicon, sounds, plain,
                        is_verb(pronouncer->previous, word_at(word.start + word.size)));
}

/* Takes off an ending such as 's, or an acronym's s, and returns its place in `clitics`, or -1. */
static int strip_clitic(Lower *plain, Text word)
{
    char *mark = strrchr(plain->text, '\''), *out = plain->text;
    int clitic = mark ? word_find(clitics, mark) : -1;
    if (!mark && word.size > 2 && word.start[word.size - 1] == 's' &&
        count_capitals(word) == word.size - 1) {
        mark = plain->text + word.size - 1;
        clitic = 0;
    }
    if (clitic >= 0)
        *mark = '\0';
    for (const char *at = plain->text; *at; at++)
        if (*at != '\'')
            *out++ = *at;
    *out = '\0';
    return clitic;
}

static void pronounce(Pronouncer *pronouncer, Script *script, Text word)
{
    Sounds sounds = {0};
    Lower plain = lower(word);
    if (strchr(plain.text, '\'') && look_up(pronouncer, &sounds, word, plain.text)) {
        add_word(script, &sounds);
        return;
    }
    const int clitic = strip_clitic(&plain, word);
    const bool known = look_up(pronouncer, &sounds, word, plain.text);
    if (is_spelled(pronouncer, word, plain.text, known))
        sounds.count = 0;
    else if (!known)
        sound_out(&pronouncer->letters, &sounds, plain.text);
    if (sounds.count == 0)
        spell(pronouncer, script, plain.text, clitic);
    add_clitic(&sounds, clitic);
    add_word(script, &sounds);
}

/* A word that the lexicon lacks is cut where its case shows a new one, as in getHTTPStatus. */
static Text first_part(const Pronouncer *pronouncer, Text word)
{
    word.size = word.size < MAX_LETTERS ? word.size : MAX_LETTERS;
    Lower plain = lower(word);
    strip_clitic(&plain, word);
    if (lexicon_find(pronouncer->lexicon, &(Sounds){0}, plain.text, false))
        return word;
    for (size_t i = 1; i < word.size; i++) {
        const uint8_t *at = (const uint8_t *)word.start + i;
        if (isupper(*at) &&
            (islower(at[-1]) || (isupper(at[-1]) && islower(at[1]) && islower(at[2]))))
            return (Text){word.start, i};
    }
    return word;
}

/* Whether only a pause follows. */
static bool is_done(const Pronouncer *pronouncer)
{
    return !pronouncer->next[strspn(pronouncer->next, (char[]){' ', WORD_PAUSE, 0})];
}

bool pronouncer_next(Pronouncer *pronouncer, Script *script)
{
    if (is_done(pronouncer))
        return false;
    *script = (Script){.tokens = {SYMBOL_START}, .count = 1};
    while (!is_done(pronouncer) && script->count < MAX_PHONEMES - MOST_WORD_PHONEMES - 1) {
        Text word = word_at(pronouncer->next);
        const bool pause = is_pause(word);
        if (!pause)
            pronounce(pronouncer, script, word = first_part(pronouncer, word));
        pronouncer->next = word.start + word.size;
        pronouncer->previous = pause ? text_of("") : word;
        if (pause && script->count >= ENOUGH_PHONEMES)
            break;
        if (pause)
            add_pause(script, SYMBOL_PAUSE);
    }
    const bool ends = is_done(pronouncer) && !pronouncer->wording->is_unfinished;
    script->rises = is_done(pronouncer) && pronouncer->wording->is_question;
    add_pause(script, ends ? SYMBOL_END : SYMBOL_PAUSE);
    return true;
}
