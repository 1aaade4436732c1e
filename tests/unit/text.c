/* What becomes of text on its way to a voice. */
#include <stdio.h>

#include "src/base/words.h"
#include "src/speech/text/cleaning.h"
#include "src/speech/text/spelling.h"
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
         "zero zero seven or five five five zero one zero zero one nine nine"},
        {"1000000000000", "one trillion"},
        {"Dr. Lee & Mrs. Ng, of Oak St., e.g. in No. 5",
         "Doctor Lee and Missus Ng, of Oak Street, for example in number five"},
        {"MP3s", "MP three s"},
        {"see https://a.example/1908?b=2&c or x9@y.example",
         "see https://a.example/1908?b=2&c or x9@y.example"},
        {"他有3个", "他有3个"},
        {"Это 1908 год", "Это 1908 год"},
    };
    Speller *speller = speller_create();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *spelled = spell_out(speller, text_of(cases[i][0]));
        assert_string_equal(spelled, cases[i][1]);
        free(spelled);
    }
    speller_destroy(speller);
}

TEST(markdown_and_emoji_are_dropped)
{
    static const char *const cases[][2] = {
        {"## A **bold** and _slanted_ `word`", "A bold and slanted word"},
        {"> - [x] see [the page](https://a.example/b_(c)), ![a cat](cat.png)",
         "see the page, a cat"},
        {"```python\nx = 2 * 3 + snake_case\n```", "x = 2 * 3 + snake_case"},
        {"| a | b |\n|---|:---:|", "a b"},
        {"Done 👍🏽 👩‍👩‍👧 🇫🇷 ❤️! Step 1️⃣", "Done! Step 1"},
        {"\xEF\xBB\xBFline\r\nbreak\x01 [[h@l'oU]]", "line break h@l'oU"},
        {"-5 at <https://a.example/_x_/>", "-5 at https://a.example/_x_/"},
        {"*** 🎉 ... --- ?!", ""},
    };
    Cleaner *cleaner = cleaner_create();
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_text(clean_sentence(cleaner, text_of(cases[i][0])), cases[i][1]);
    cleaner_destroy(cleaner);
}

/* Each is cut at its bar, and not before however little of the rest has come. */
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
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[128];
        const size_t end = strcspn(cases[i], "|");
        snprintf(text, sizeof text, "%.*s%s", (int)end, cases[i], cases[i] + end + 1);
        assert_int_equal(sentence_size(text_of(text), false), end);
        for (size_t size = 0; size <= end; size++)
            assert_int_equal(
                sentence_size((Text){text, utf8_valid_size((Text){text, size})}, false), 0);
    }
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
            const size_t size = sentence_size(rest, true);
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
        cmocka_unit_test(markdown_and_emoji_are_dropped),
        cmocka_unit_test(sentences_end_in_the_right_place),
        cmocka_unit_test(any_text_is_used_up_in_whole_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
