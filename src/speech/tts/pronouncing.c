#include "src/speech/tts/pronouncing.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/words.h"
#include "src/speech/text/characters.h"
#include "src/speech/tts/exceptions.h"

enum {
    /* A longer string is cut at the next pause, since its length delays the first audio. */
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

/* Whether the text is mostly in capitals, with at least three such words. */
static bool is_all_capitals(const char *words)
{
    int upper = 0, other = 0;
    for (Text word = word_at(words); word.size > 0; word = word_at(word.start + word.size)) {
        upper += count_capitals(word) > 1;
        other += !is_pause(word) && count_capitals(word) == 0;
    }
    return upper > 2 * other + 2;
}

void pronouncer_init(Pronouncer *pronouncer, const VoiceModel *model, const Dictionary *dictionary,
                     const Wording *wording, Arena *arena)
{
    *pronouncer = (Pronouncer){.lexicon = &model->lexicon,
                               .dictionary = dictionary,
                               .wording = wording,
                               .earlier = text_of(""),
                               .previous = text_of(""),
                               .next = wording->words,
                               .all_capitals = is_all_capitals(wording->words)};
    stage_state_init(&pronouncer->letters, &model->letters, MAX_LETTERS, arena);
}

/* Skips invalid symbols, which a damaged lexicon may hold. Leaves room for the end symbol. */
static void add_word(const Pronouncer *pronouncer, PhonemeString *phonemes, const Sounds *sounds,
                     Text word, const char *ending)
{
    if (pronouncer->said && sounds->count > 0)
        fprintf(pronouncer->said, "%s%.*s%s", phonemes->count > 1 ? " " : "", (int)word.size,
                word.start, ending);
    for (int i = 0; i < sounds->count && phonemes->count < MAX_PHONEMES - 1; i++)
        if (symbol_of(sounds->at[i]) < SYMBOLS)
            phonemes->tokens[phonemes->count++] =
                (Phoneme)(sounds->at[i] | (i == 0 ? WORD_START : 0) |
                          (i == sounds->count - 1 ? WORD_END : 0));
}

static void add_pause(const Pronouncer *pronouncer, PhonemeString *phonemes, int symbol)
{
    if (pronouncer->said)
        fputc(phonemes->rises ? '?' : symbol == SYMBOL_END ? '.' : ',', pronouncer->said);
    for (int i = phonemes->count - 1; symbol_of(phonemes->tokens[i]) > SYMBOL_END; i--) {
        phonemes->tokens[i] |= BEFORE_PAUSE;
        if (phonemes->tokens[i] & WORD_START)
            break;
    }
    phonemes->tokens[phonemes->count++] = (Phoneme)symbol;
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

/* As in train/voice/lexicon.py. `clitic` is an index into `clitics`, or -1. */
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

static void spell(const Pronouncer *pronouncer, PhonemeString *phonemes, const char *word,
                  int clitic)
{
    for (; *word; word++) {
        Sounds name = {{PH_EY | STRESSED}, *word == 'a'};
        if (*word != 'a')
            lexicon_find(pronouncer->lexicon, &name, (char[]){*word, 0}, false);
        add_clitic(&name, word[1] ? -1 : clitic);
        add_word(pronouncer, phonemes, &name, (Text){&(char){(char)toupper((uint8_t)*word)}, 1},
                 word[1] || clitic < 0 ? "" : clitics[clitic]);
    }
}

/* "A" is the article only in front of a word, and as a capital only where a phrase starts. */
static bool is_article(const Pronouncer *pronouncer, Text word, Text after)
{
    const bool among_letters = after.size == 1 && count_capitals(word) == count_capitals(after);
    return !is_pause(after) && !among_letters &&
           (*word.start == 'a' || pronouncer->all_capitals || pronouncer->previous.size == 0);
}

static bool is_spelled(const Pronouncer *pronouncer, Text word, const char *plain, bool known)
{
    if (strcmp(plain, "a") == 0)
        return word.size > 1 || !is_article(pronouncer, word, word_at(word.start + 1));
    if (count_capitals(word) >= strlen(plain))
        return is_initialism(plain, known, pronouncer->all_capitals);
    return !known && (!strpbrk(plain, "aeiouy") || strlen(plain) <= (count_capitals(word) ? 2 : 3));
}

static bool look_up(const Pronouncer *pronouncer, Sounds *sounds, Text word, const char *plain)
{
    const Text after = word_at(word.start + word.size);
    const Neighbours neighbours = {pronouncer->earlier, pronouncer->previous, word,
                                   is_pause(after) ? text_of("") : after,
                                   pronouncer->wording->words};
    return find_exception(sounds, plain, &neighbours) ||
           lexicon_find(pronouncer->lexicon, sounds, plain, is_verb(&neighbours));
}

/* Finds "sooo" as "so", and "hmmmm" as "hmm". */
static bool look_up_drawn_out(const Pronouncer *pronouncer, Sounds *sounds, Text word, Lower *plain)
{
    for (size_t most = 1; most <= 2; most++) {
        Lower brief = {""};
        char *out = brief.text;
        for (const char *at = plain->text; *at;) {
            const size_t run = strspn(at, (char[]){*at, 0});
            out = mempcpy(out, at, run > 2 ? most : run);
            at += run;
        }
        if (out - brief.text > 1 && strcmp(brief.text, plain->text) != 0 &&
            look_up(pronouncer, sounds, word, brief.text)) {
            *plain = brief;
            return true;
        }
    }
    return false;
}

/* Removes an ending such as 's, or an acronym's s. Returns its index in `clitics`, or -1. */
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
        if (isalpha((uint8_t)*at))
            *out++ = *at;
    *out = '\0';
    return clitic;
}

/* Each syllable of "shih-VAWN" is read as a word, and only those in capitals keep their stress. */
static void join_syllables(Pronouncer *pronouncer, Sounds *sounds, Text rest)
{
    for (Text syllable; rest.size > 0; rest = text_from(rest, rest.size > 0)) {
        syllable = take_run(&rest, is_letter);
        Sounds part = {0};
        if (!find_syllable(&part, lower(syllable).text) &&
            !lexicon_find(pronouncer->lexicon, &part, lower(syllable).text, false))
            sound_out(&pronouncer->letters, &part, lower(syllable).text);
        const bool stressed = count_capitals(syllable) == syllable.size;
        for (int i = 0; i < part.count; i++)
            sounds_add(sounds,
                       symbol_of(part.at[i]) | (stressed && is_vowel(part.at[i]) ? STRESSED : 0));
    }
}

static void pronounce_entry(Pronouncer *pronouncer, PhonemeString *phonemes, const Entry *entry,
                            Text ending)
{
    Sounds sounds = entry->sounds;
    if (sounds.count == 0)
        join_syllables(pronouncer, &sounds, entry->respelling);
    const int clitic = word_find(clitics, lower(ending).text);
    add_clitic(&sounds, clitic);
    add_word(pronouncer, phonemes, &sounds, entry->word, clitic < 0 ? "" : clitics[clitic]);
}

static void pronounce(Pronouncer *pronouncer, PhonemeString *phonemes, Text word)
{
    Sounds sounds = {0};
    Lower plain = lower(word);
    if (strchr(plain.text, '\'') && look_up(pronouncer, &sounds, word, plain.text)) {
        add_word(pronouncer, phonemes, &sounds, word, "");
        return;
    }
    const int clitic = strip_clitic(&plain, word);
    const bool known = look_up(pronouncer, &sounds, word, plain.text);
    if (!known && look_up_drawn_out(pronouncer, &sounds, word, &plain))
        word = text_of(plain.text);
    else if (is_spelled(pronouncer, word, plain.text, known))
        sounds.count = 0;
    else if (!known)
        sound_out(&pronouncer->letters, &sounds, plain.text);
    if (sounds.count == 0)
        spell(pronouncer, phonemes, plain.text, clitic);
    add_clitic(&sounds, clitic);
    add_word(pronouncer, phonemes, &sounds, word, "");
}

/* The first part of a camel-case word that the lexicon lacks, such as getHTTPStatus. */
static Text first_part(const Pronouncer *pronouncer, Text word)
{
    word.size = word.size < MAX_LETTERS ? word.size : MAX_LETTERS;
    Lower plain = lower(word);
    strip_clitic(&plain, word);
    if (look_up(pronouncer, &(Sounds){0}, word, plain.text))
        return word;
    for (size_t i = 1; i < word.size; i++) {
        const uint8_t *at = (const uint8_t *)word.start + i;
        if (isupper(*at) &&
            (islower(at[-1]) || (isupper(at[-1]) && islower(at[1]) && islower(at[2]))))
            return (Text){word.start, i};
    }
    return word;
}

/* Returns the part of `word` that it has taken. */
static Text pronounce_next(Pronouncer *pronouncer, PhonemeString *phonemes, Text word)
{
    uint32_t first;
    const int size = utf8_decode(word, &first);
    const Entry *entry = dictionary_entry(pronouncer->dictionary, first);
    if (entry)
        pronounce_entry(pronouncer, phonemes, entry, text_from(word, size));
    else if (!stands_for_entry(first))
        pronounce(pronouncer, phonemes, word = first_part(pronouncer, word));
    return word;
}

/* Whether only a pause follows. */
static bool is_done(const Pronouncer *pronouncer)
{
    return !pronouncer->next[strspn(pronouncer->next, (char[]){' ', WORD_PAUSE, 0})];
}

bool pronouncer_next(Pronouncer *pronouncer, PhonemeString *phonemes)
{
    if (is_done(pronouncer))
        return false;
    *phonemes = (PhonemeString){.tokens = {SYMBOL_START}, .count = 1};
    while (!is_done(pronouncer) && phonemes->count < MAX_PHONEMES - MOST_WORD_PHONEMES - 1) {
        Text word = word_at(pronouncer->next);
        const bool pause = is_pause(word);
        if (!pause)
            word = pronounce_next(pronouncer, phonemes, word);
        pronouncer->next = word.start + word.size;
        pronouncer->earlier = pause ? text_of("") : pronouncer->previous;
        pronouncer->previous = pause ? text_of("") : word;
        if (pause && phonemes->count >= ENOUGH_PHONEMES)
            break;
        if (pause)
            add_pause(pronouncer, phonemes, SYMBOL_PAUSE);
    }
    const bool ends = is_done(pronouncer) && !pronouncer->wording->is_unfinished;
    phonemes->rises = is_done(pronouncer) && pronouncer->wording->is_question;
    add_pause(pronouncer, phonemes, ends ? SYMBOL_END : SYMBOL_PAUSE);
    return true;
}

bool lexicon_has(const void *lexicon, Text word)
{
    return word.size <= MAX_LETTERS && lexicon_find(lexicon, &(Sounds){0}, lower(word).text, false);
}
