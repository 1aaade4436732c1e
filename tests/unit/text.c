/* What becomes of text on its way to a voice. */
#include <stdio.h>

#include "src/base/words.h"
#include "src/speech/text/cleaning.h"
#include "src/speech/text/naming.h"
#include "src/speech/text/normalising.h"
#include "src/speech/text/sounds.h"
#include "tests/unit/unit.h"

static void assert_text(Text text, const char *expected)
{
    char copy[256];
    snprintf(copy, sizeof copy, "%.*s", (int)text.size, text.start);
    assert_string_equal(copy, expected);
}

TEST(numbers_and_abbreviations_are_spelled_out)
{
    static const char *const cases[][2] = {
        {"$5.3 billion", "five point three billion dollars"},
        {"$1, $1.01, £0.50 and €1,200.00.",
         "one dollar, one dollar and one cent, fifty pence and one thousand two hundred euros."},
        {"$2M or -$5", "two million dollars or minus five dollars"},
        {"1908, 1900, 2005 and 2026",
         "nineteen oh eight, nineteen hundred, two thousand five and twenty twenty six"},
        {"the 1990s and '80s", "the nineteen nineties and eighties"},
        {"1,908 or 1908.5 or 1500 kg",
         "one thousand nine hundred eight or one thousand nine hundred eight point five or one "
         "thousand five hundred kilograms"},
        {"3.14, .5 and 0", "three point one four, point five and zero"},
        {"version 0.12.1.", "version zero point twelve point one."},
        {"21st, 12th, 40th, 100th", "twenty first, twelfth, fortieth, one hundredth"},
        {"(50%) at -3°C", "(fifty percent) at minus three degrees Celsius"},
        {"3:05 pm, 7:00, 9 a.m. sharp", "three oh five P M, seven o'clock, nine A M sharp"},
        {"2026-12-25", "December twenty fifth, twenty twenty six"},
        {"pages 5-10, 1/2, 2/3", "pages five to ten, one half, two thirds"},
        {"007 or 555-010-0199",
         "zero zero seven or five five five, zero one zero, zero one nine nine"},
        {"1000000000000", "one trillion"},
        {"Dr. Lee & Mrs. Ng, of Oak St., e.g. in No. 5",
         "Doctor Lee and Missus Ng, of Oak Street, for example in number five"},
        {"MP3s", "M P three s"},
        {"see https://x.example/1908?b=2&c",
         "see H T T P S colon slash slash X dot example slash one nine zero eight question mark B "
         "equals two and C"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *spelled = spell_out(text_of(cases[i][0]), "en");
        assert_string_equal(spelled, cases[i][1]);
        free(spelled);
    }
    assert_false(may_be_english(text_of("他有3个")) || may_be_english(text_of("Это 1908 год")));
}

TEST(characters_are_named_on_request)
{
    static const struct {
        Naming naming;
        const char *text, *named;
    } cases[] = {
        {{0}, "Hi, (you)!", "Hi, (you)!"},
        {{.punctuation = PUNCTUATION_SOME}, "a_b, (c)", "a underscore b, (c)"},
        {{.punctuation = PUNCTUATION_MOST}, "a: (c).", "a colon:  left paren c right paren ."},
        {{.punctuation = PUNCTUATION_ALL}, "it's 3.5, so", "it's 3 dot 5 comma, so"},
        {{.capitals = true}, "The BBC", " capital The  capital BBC"},
        {{SPELL_CHARACTERS, .capitals = true},
         "aB é.🎉",
         "A, capital B, space, é acute, dot, character 1 F 3 8 9"},
        {{.spelling = SPELL_KEYS}, "control_kp--", "control keypad dash"},
        {{.spelling = SPELL_KEYS}, "shift_prior", "shift page up"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *named = name_characters(text_of(cases[i].text), cases[i].naming, true);
        assert_string_equal(named, cases[i].named);
        free(named);
    }
}

TEST(phonemes_are_read_in_either_alphabet)
{
    Sounds arpabet, ipa;
    assert_int_equal(parse_arpabet(&arpabet, text_of("CH ER1 ch AH0 z aw2")).size, 0);
    assert_int_equal(parse_ipa(&ipa, text_of("ˈtʃɜːr.tʃəˌzaʊ")).size, 0);
    const uint8_t expected[] = {PH_CH, PH_ER | STRESSED, PH_CH, PH_AX, PH_Z, PH_AW | STRESSED};
    assert_true(arpabet.count == sizeof expected && ipa.count == sizeof expected);
    assert_memory_equal(arpabet.at, expected, sizeof expected);
    assert_memory_equal(ipa.at, expected, sizeof expected);
    assert_text(parse_arpabet(&arpabet, text_of("k qq t")), "qq");
}

TEST(markdown_and_emoji_are_dropped)
{
    static const char *const cases[][2] = {
        {"## A **bold** and _slanted_ `word`", "A bold and slanted word"},
        {"> - [x] see [the page](https://a.example/b_(c)), ![a cat](cat.png)",
         "✓ see the page, a cat"},
        {"```python\nx = 2 * 3 + snake_case\n```", "x = 2 * 3 + snake_case"},
        {"| a | b |\n|---|:---:|", "a b"},
        {"Done 👍🏽 👩‍👩‍👧 🇫🇷 ❤️! Step 1️⃣", "Done! Step 1"},
        {"\xEF\xBB\xBFline\r\nbreak\x01 [[h@l'oU]]", "line break h@l'oU"},
        {"-5 at <https://a.example/_x_/>", "-5 at https://a.example/_x_/"},
        {"Ask the \\*owner\\* of snake\\_case \\[now\\]\\!", "Ask the owner of snake_case now!"},
        {"\\# 2 \\* 3 is \\$6,\\\nin C:\\Users or \\\\host",
         "2 * 3 is $6, in C:\\Users or \\\\host"},
        {"Tom &amp; Jerry&#39;s&nbsp;&quot;show&quot;", "Tom & Jerry's \"show\""},
        {"┌──┬──┐\n│ a │ b │\n╚══╝", "a b"},
        {"⠋ ▶ Copying ████░░ 60% ✓ \xEE\x82\xB0", "Copying 60% ✓"},
        {"+----+---+\n| a | C++ |\n[====>  ] 1 == 1", "a C++ 1 == 1"},
        {"|-- src\n`-- docs", "src docs"},
        {"N\bNO\bO _\bm_\be \xC2\x9B"
         "1mnow",
         "NO me now"},
        {"nega-\r\n tive, well-\nknown, pre-\nand post-\nWar",
         "negative, well-known, pre- and post- War"},
        {"> 5 mg &deg; a || b ▲ 2%", "> 5 mg ° a || b ▲ 2%"},
        {"≠", "≠"},
        {"*** 🎉 ... --- ?!", ""},
    };
    Cleaner *cleaner = cleaner_create((KnownWords){0});
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_text(clean_sentence(cleaner, text_of(cases[i][0])), cases[i][1]);
    cleaner_destroy(cleaner);
}

TEST(escape_sequences_are_dropped_wherever_the_text_is_cut)
{
    static const char *const cases[][2] = {
        {"a \033[1;38;5;196mred\033[0m.\033[K", "a red."},
        {"\033[?25l\033[2Jup\033[3Cdown\033[2 q", "up down"},
        {"\033]0;A title. Here\atext", "text"},
        {"\033]8;;https://a.example\033\\link\033]8;;\033\\!", "link!"},
        {"\033(Bone\0337 \033Pq#0~~\033\\two\033=", "one two"},
        {"\033]never closed\nkept \033[é \033 too", "\nkept é  too"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Text whole = text_of(cases[i][0]);
        for (size_t cut = 0; cut < whole.size; cut++) {
            Text halves[] = {{whole.start, cut}, text_from(whole, cut)};
            char shown[64], *end = shown;
            EscapeState escape = ESCAPE_NONE;
            for (Text *half = halves; half < halves + 2; half++)
                while (half->size > 0) {
                    const Text piece = escapes_skip(&escape, half);
                    end = mempcpy(end, piece.start, piece.size);
                }
            assert_text((Text){shown, end - shown}, cases[i][1]);
        }
    }
}

/* It is cut at its bar, or nowhere, however little of it has come. */
static void assert_sentence(const char *language, const char *marked)
{
    char text[128];
    const size_t end = strcspn(marked, "|");
    snprintf(text, sizeof text, "%.*s%s", (int)end, marked, marked + end + !!marked[end]);
    const StopRules *rules = stop_rules(language);
    assert_text((Text){text, sentence_size(rules, text_of(text), true)}, strndupa(marked, end));
    assert_int_equal(sentence_size(rules, text_of(text), false), marked[end] ? end : 0);
    for (size_t size = 0; size < strlen(text); size++) {
        const Text start = {text, utf8_valid_size((Text){text, size})};
        const size_t found = sentence_size(rules, start, false);
        assert_true(found == 0 || (found == end && size > end));
    }
}

TEST(each_language_has_its_own_stops)
{
    static const char *const cases[][2] = {
        {"de", "Am 3. Oktober kommen ca. 20 Leute, z. B. Frau Kurz.| Gut"},
        {"de_AT.UTF-8", "Bis zum 24.12. um 18 Uhr, d. h. bis zum 3. Advent"},
        {"DE", "Heinrich VIII. wurde 55.| Dann starb er"},
        {"de", "Das war 1990.| Berlin feierte"},
        {"de", "Äpfel usw. gibt's.| Nr. 5 auch"},
        {"fr-CA", "M. Dupont et Mme. Roy, p. ex. Léa, il y en a.| Voilà"},
        {"es", "La Sra. García vive en la Avda. Sol, núm. 5.| ¿Sí?"},
        {"it", "Il sig. Rossi e il dott. Bianchi.| Poi"},
        {"nl", "Dhr. Smit, bijv. Jan.| Ja"},
        {"nb", "Den 17. mai er vi 20.| Da"},
        {"pl", "Np. ul. Długa, 3. piętro.| Tak"},
        {"ru", "В 1990 г. на ул. Ленина, т. е. у А. С. Пушкина.| Да"},
        {"el", "Ο κ. Α. Νίκου, βλ. σελ. 5, ήρθε.| Ναι"},
        {"en", "We met on the 3.| October came"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_sentence(cases[i][0], cases[i][1]);
    assert_string_equal(language_tag("pt_BR.UTF-8").text, "pt-br");
    assert_true(language_is("", "en") && language_is("en-GB", "en") && !language_is("eng", "e"));
}

TEST(a_paused_text_is_known_to_be_finished_or_not)
{
    static const char *const cases[][5] = {
        [SENTENCE_OPEN] = {"", "Let me", "Ask Dr.", "1.", "Tom &amp;"},
        [SENTENCE_MAY_END] = {"It is 3.", "At 5 p.m.", "At 5 p.m. ", "A line\n", "No."},
        [SENTENCE_ENDED] = {"For you.", "Is it 3?", "**Done!**", "He said \"no.\"", "你好。"},
    };
    for (size_t ending = 0; ending < COUNT_OF(cases); ending++)
        for (size_t i = 0; i < COUNT_OF(*cases); i++)
            assert_int_equal(sentence_ending(stop_rules("en"), text_of(cases[ending][i])), ending);
}

TEST(chunks_get_a_space_only_between_sentences)
{
    static const char *const apart[][2] = {{"you.", "It is"}, {"is 21.", "I"},  {"OK!", "Über"},
                                           {"so.", "21"},     {"\"no.\"", "A"}, {"see:", "The"}};
    static const char *const joined[][2] = {{"3.", "5"},    {"example.", "com"}, {"ASP.", "NET"},
                                            {"U.", "S"},    {"at www.", "Foo"},  {"you. ", "It"},
                                            {"i", "Phone"}, {"", "It"},          {"host:", "80"}};
    for (size_t i = 0; i < COUNT_OF(apart); i++)
        assert_true(lacks_space(text_of(apart[i][0]), text_of(apart[i][1])));
    for (size_t i = 0; i < COUNT_OF(joined); i++)
        assert_false(lacks_space(text_of(joined[i][0]), text_of(joined[i][1])));
}

TEST(sentences_end_in_the_right_place)
{
    static const char *const cases[] = {
        "Use 0.12.1 now.| Then",
        "See https://a.example/x.y?z=1;w now!| Ok",
        "Dr. J. Lee of the U.S. paid $3.50.| So",
        "He said \"no.\"| She left",
        "1. The first item|\n2. The second",
        "# A heading|\nText",
        "One line\nruns on|\n\nNext",
        "你好。|世界",
        "Really?!| Yes",
        "So did I.| Then",
        "At 5 p.m. today, in No. 5.| Then",
        "Tom &amp; Jerry;| then",
        "1\\. An item.| Then",
        "It draws 450 W.| The fan",
        "It is 21 °C.| Good",
        "On Mon. Mar. 3 and in Dec.| Then",
        "│ a │|\n│ b │",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_sentence("en", cases[i]);
    assert_int_equal(clause_size(text_of(" Well, 1,000 of them, maybe")), 21);
}

TEST(any_text_is_used_up_in_whole_characters)
{
    static const char *const parts[] = {"a", "é", "好", "𠀀", " ", ".", ",", "。", "\n", "1", "Dr"};
    for (int round = 0; round < 200; round++) {
        char bytes[4 * MAX_SENTENCE + 8], *end = bytes;
        for (const int kinds = 1 + below(COUNT_OF(parts)); end < bytes + 4 * MAX_SENTENCE;)
            end = stpcpy(end, parts[below(kinds)]);
        for (Text rest = text_of(bytes); rest.size > 0;) {
            const size_t size = sentence_size(stop_rules("en"), rest, true);
            assert_in_range(size, 1, MAX_SENTENCE);
            assert_int_equal(utf8_valid_size((Text){rest.start, size}), size);
            rest = text_from(rest, size);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_and_abbreviations_are_spelled_out),
        cmocka_unit_test(characters_are_named_on_request),
        cmocka_unit_test(phonemes_are_read_in_either_alphabet),
        cmocka_unit_test(markdown_and_emoji_are_dropped),
        cmocka_unit_test(escape_sequences_are_dropped_wherever_the_text_is_cut),
        cmocka_unit_test(each_language_has_its_own_stops),
        cmocka_unit_test(a_paused_text_is_known_to_be_finished_or_not),
        cmocka_unit_test(chunks_get_a_space_only_between_sentences),
        cmocka_unit_test(sentences_end_in_the_right_place),
        cmocka_unit_test(any_text_is_used_up_in_whole_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
