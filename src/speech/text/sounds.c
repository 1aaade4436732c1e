#include "src/speech/text/sounds.h"

#include <strings.h>

#include "src/base/words.h"
#include "src/speech/text/characters.h"

/* From PH_AA on, as in train/voice/phonemes.py. */
static const char *const names[SYMBOLS - PH_AA] = {
    "aa", "ae", "ah", "ao", "aw", "ax", "ay", "eh", "er", "ey", "ih", "iy", "ow", "oy",
    "uh", "uw", "b",  "ch", "d",  "dh", "f",  "g",  "hh", "jh", "k",  "l",  "m",  "n",
    "ng", "p",  "r",  "s",  "sh", "t",  "th", "v",  "w",  "y",  "z",  "zh"};

void print_phoneme(FILE *out, Phoneme token)
{
    fprintf(out, "%s%s", names[symbol_of(token) - PH_AA], token & STRESSED ? "1" : "");
}

/* Returns -1 if there is none. */
static int phoneme_named(Text name)
{
    const char stress = name.start[name.size - 1];
    name.size -= stress >= '0' && stress <= '2';
    for (int symbol = PH_AA; symbol < SYMBOLS; symbol++) {
        if (!is_listed(names[symbol - PH_AA], name))
            continue;
        if (symbol == PH_AH && stress == '0')
            return PH_AX;
        return symbol | (is_vowel(symbol) && (stress == '1' || stress == '2') ? STRESSED : 0);
    }
    return -1;
}

static bool is_in_name(uint32_t character)
{
    return !is_among(character, U" |");
}

Text parse_arpabet(Sounds *sounds, Text text)
{
    for (sounds->count = 0; text.size > 0; text = text_from(text, text.size > 0)) {
        const Text name = take_run(&text, is_in_name);
        if (name.size > 0 && phoneme_named(name) < 0)
            return name;
        if (name.size > 0)
            sounds_add(sounds, phoneme_named(name));
    }
    return text;
}

/* A longer spelling comes before any that it starts with. Foreign sounds get the nearest. */
/* clang-format off */
static const struct {
    const char *spelling;
    int symbol;
} ipa[] = {
    {"aɪ", PH_AY}, {"aʊ", PH_AW}, {"eɪ", PH_EY}, {"oʊ", PH_OW}, {"əʊ", PH_OW}, {"ɔɪ", PH_OY},
    {"ɜːr", PH_ER}, {"ɜr", PH_ER}, {"ɜɹ", PH_ER}, {"ər", PH_ER}, {"əɹ", PH_ER}, {"ɜ", PH_ER},
    {"ɝ", PH_ER}, {"ɚ", PH_ER}, {"ø", PH_ER}, {"œ", PH_ER}, {"eː", PH_EY}, {"ɑ", PH_AA},
    {"ɒ", PH_AA}, {"a", PH_AA}, {"æ", PH_AE}, {"ʌ", PH_AH}, {"ɐ", PH_AH}, {"ɔ", PH_AO},
    {"ə", PH_AX}, {"ɛ", PH_EH}, {"e", PH_EH}, {"ɪ", PH_IH}, {"ᵻ", PH_IH}, {"ɨ", PH_IH},
    {"i", PH_IY}, {"o", PH_OW}, {"ʊ", PH_UH}, {"u", PH_UW}, {"y", PH_UW},
    {"tʃ", PH_CH}, {"t͡ʃ", PH_CH}, {"ʧ", PH_CH}, {"dʒ", PH_JH}, {"d͡ʒ", PH_JH}, {"ʤ", PH_JH},
    {"b", PH_B}, {"d", PH_D}, {"ɾ", PH_D}, {"ð", PH_DH}, {"f", PH_F}, {"g", PH_G}, {"ɡ", PH_G},
    {"h", PH_HH}, {"k", PH_K}, {"x", PH_K}, {"l", PH_L}, {"ɫ", PH_L}, {"m", PH_M}, {"n", PH_N},
    {"ŋ", PH_NG}, {"p", PH_P}, {"r", PH_R}, {"ɹ", PH_R}, {"ʁ", PH_R}, {"s", PH_S}, {"ʃ", PH_SH},
    {"t", PH_T}, {"ʔ", PH_T}, {"θ", PH_TH}, {"v", PH_V}, {"w", PH_W}, {"ʍ", PH_W}, {"j", PH_Y},
    {"z", PH_Z}, {"ʒ", PH_ZH},
};
/* clang-format on */

Text parse_ipa(Sounds *sounds, Text text)
{
    bool stress_due = false;
    for (sounds->count = 0; text.size > 0;) {
        uint32_t mark;
        size_t size = utf8_decode(text, &mark), row = 0;
        while (row < COUNT_OF(ipa) && !text_starts_with(text, ipa[row].spelling))
            row++;
        if (row < COUNT_OF(ipa)) {
            const bool vowel = is_vowel(ipa[row].symbol);
            sounds_add(sounds, ipa[row].symbol | (vowel && stress_due ? STRESSED : 0));
            stress_due &= !vowel;
            size = strlen(ipa[row].spelling);
        } else if (is_among(mark, U"ˈˌ'’")) {
            stress_due = true;
        } else if (!is_among(mark, U" .-:ːˑʰʲ()") && (mark < 0x300 || mark >= 0x370)) {
            return (Text){text.start, size};
        }
        text = text_from(text, size);
    }
    return text;
}
