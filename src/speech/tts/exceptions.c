#include "src/speech/tts/exceptions.h"

#include <ctype.h>

#include "src/base/words.h"
#include "src/speech/text/characters.h"
#include "src/speech/text/sounds.h"

/* Lists of neighbours. "^" is the start of a phrase, and "$" is its end. */
#define OWNERS "my your his her its our their whose "
#define DETERMINERS OWNERS "a an the no any every each another some "
#define PREPOSITIONS "of in on at for with from by into about without under over per during "
#define SUBJECTS "i you we they who "
#define HELPERS                                                                                    \
    "to will would can could shall should may might must do does did don't doesn't didn't can't "  \
    "cannot won't wouldn't couldn't shouldn't i'll you'll we'll they'll he'll she'll it'll i'd "   \
    "you'd we'd they'd let's please "
#define BE                                                                                         \
    "is are was were be been being am isn't aren't wasn't weren't it's i'm we're they're you're "  \
    "he's she's that's "
#define HAVE "have has had having i've you've we've they've haven't hasn't hadn't "
#define PRONOUNS "me him us them it "
#define OBJECTS OWNERS PRONOUNS "a an the this these those all some every enough "
#define ADVERBS                                                                                    \
    "not never also just only always often already still then now really ever first all both "     \
    "usually automatically quickly slowly carefully simply recently currently actually"
#define NUMBERS "two three four five six seven eight nine ten twenty hundred thousand million many "
#define PAST "yesterday ago last earlier was were had said did went came left wrote took once"

static bool has_neighbour(const char *list, Text word, const char *edge)
{
    return is_listed(list, word.size > 0 ? word : text_of(edge));
}

/* The word before, past any adverb. */
static Text lead_of(const Neighbours *neighbours)
{
    return is_listed(ADVERBS, neighbours->before) ? neighbours->earlier : neighbours->before;
}

static bool ends_in_s(Text word)
{
    return word.size > 3 && tolower((uint8_t)word.start[word.size - 1]) == 's' &&
           !strchr("su'i", word.start[word.size - 2]);
}

bool is_verb(const Neighbours *neighbours)
{
    const Text lead = lead_of(neighbours), after = neighbours->after;
    const bool inflected = ends_in_s(neighbours->word);
    if (is_listed(DETERMINERS PREPOSITIONS BE, lead))
        return false;
    if (is_listed(inflected ? "he she it who which" : SUBJECTS HELPERS, lead))
        return true;
    const bool after_plural = !inflected && (ends_in_s(lead) || is_listed("people children", lead));
    if (is_listed(DETERMINERS, neighbours->earlier) && !after_plural && !inflected)
        return false;
    if (is_listed(OBJECTS, after) && (lead.size == 0 || !is_listed("this every all", after)))
        return true;
    if (!inflected && is_listed(HELPERS, neighbours->earlier) && is_listed(PRONOUNS "he she", lead))
        return true;
    return after_plural && !has_neighbour(BE HAVE "of $", after, "$");
}

typedef struct {
    const char *word, *sounds;
    /* All that are given must hold. `nearby` is met by a word anywhere in the sentence. */
    const char *before, *after, *nearby;
    bool verb;
} Exception;

#define IS(word_, sounds_) .word = (word_), .sounds = (sounds_)

/* A word's first row that fits is taken. If none does, the lexicon decides. */
/* clang-format off */
static const Exception exceptions[] = {
    {IS("aged", "ey1 jh d")},
    {IS( "bass", "b ae1 s" ), .nearby =
        "fish fishing caught catch lake river sea striped grilled largemouth bait"},
    {IS("bass", "b ey1 s")},
    {IS("blessed", "b l eh1 s t")},
    {IS("bow", "b aw1"), .after = "down out to before"},
    {IS( "bow", "b aw1" ), .nearby =
        "ship ship's boat stern port starboard took take takes deep head heads"},
    {IS("bow", "b aw1"), .verb = true},
    {IS("bow", "b ow1")},
    {IS("bows", "b ow1 z"), .nearby = "arrows ribbon ribbons hair violin tied"},
    {IS("close", "k l ow1 z"), .before = SUBJECTS HELPERS},
    {IS("close", "k l ow1 z"), .before = "a the market", .after = "$ of"},
    {IS( "close", "k l ow1 s" ), .after = "to by enough together behind range call calls friend "
        "friends race attention contact look second relative family proximity quarters"},
    {IS( "close", "k l ow1 s" ), .before = DETERMINERS BE PREPOSITIONS "so too very pretty quite "
        "how as that this get gets got getting come comes came stay stayed keep up really fairly"},
    {IS("close", "k l ow1 z")},
    {IS("console", "k aa1 n s ow l"), .before = "to", .after = "$"},
    {IS( "content", "k ax n t eh1 n t" ), .before = BE
        "seem seems seemed feel feels felt look looks looked quite very perfectly", .after =
        "$ with to and"},
    {IS("contents", "k aa1 n t eh n t s")},
    {IS("certificate", "s er t ih1 f ih k ax t")},
    {IS("concert", "k aa1 n s er t")},
    {IS("dove", "d ow1 v"), .after = "into in off under down for headfirst through deep straight"},
    {IS("dove", "d ow1 v"), .before = SUBJECTS "he she it"},
    {IS("entrance", "eh1 n t r ax n s")},
    {IS( "house", "hh aw1 z" ), .before = SUBJECTS HELPERS, .after = OBJECTS NUMBERS
        "up more people"},
    {IS("house", "hh aw1 s"), .before = "to"},
    {IS("houses", "hh aw1 z ih z")},
    {IS("lead", "l iy1 d"), .before = SUBJECTS HELPERS, .after = OBJECTS "to"},
    {IS( "lead", "l eh1 d" ), .after = "paint pipe pipes poisoning acid pencil pencils weight "
        "weights levels level exposure free based shot solder dust contamination crystal balloon "
        "content"},
    {IS("lead", "l eh1 d"), .before = "of contain contains containing pencil molten like"},
    {IS("lead", "l eh1 d"), .nearby = "mercury zinc copper metal metals toxic arsenic cadmium tin"},
    {IS("lead", "l eh1 d"), .before = "^", .after = "is was"},
    {IS("live", "l ih1 v"), .before = SUBJECTS HELPERS},
    {IS( "live", "l ay1 v" ), .before = DETERMINERS BE PREPOSITIONS "go goes going went gone "
        "broadcast streamed streaming perform performed performing play played playing watch "
        "recorded aired airs it"},
    {IS( "live", "l ay1 v" ), .after = "music stream streams feed video view show shows coverage "
        "broadcast tv wire performance concert event events updates data chat audience demo from"},
    {IS("live", "l ih1 v")},
    {IS("lives", "l ih1 v z"), .before = "he she it who that which one everyone nobody someone"},
    {IS( "lives", "l ay1 v z" ), .before = DETERMINERS PREPOSITIONS NUMBERS "^ save saves saved "
        "saving lost lose cost costs claimed risk risked change changes changed changing improve "
        "improves daily own human people's private innocent more whose those these countless young "
        "past everyday real entire"},
    {IS("lives", "l ay1 v z"), .after = "of were are have matter lost depend"},
    {IS("lives", "l ih1 v z"), .nearby = "where still"},
    {IS("lives", "l ay1 v z"), .after = "$"},
    {IS( "minute", "m ay n uw1 t" ), .after = "amount amounts detail details quantity quantities "
        "particles particle traces trace differences difference fraction", .before = DETERMINERS
        PREPOSITIONS "^ contains only most"},
    {IS("mouth", "m aw1 th")},
    {IS( "polish", "p ow1 l ih sh" ), .after =
        "people language government city border food army citizen citizens president friend and"},
    {IS("polish", "p ow1 l ih sh"), .before = BE "in speak speaks into from"},
    {IS( "produce", "p r ow1 d uw s" ), .before = DETERMINERS PREPOSITIONS
        "fresh local organic farm"},
    {IS("produce", "p r ax d uw1 s")},
    {IS("read", "r iy1 d"), .after = "only receipts access"},
    {IS("read", "r iy1 d"), .before = HELPERS "^ a good quick"},
    {IS("read", "r eh1 d"), .before = HAVE BE "he she it as widely well get gets got"},
    {IS( "read", "r iy1 d" ), .nearby =
        "did didn't do does don't can could will would should please"},
    {IS("read", "r eh1 d"), .nearby = PAST " already just have has haven't hasn't"},
    {IS("read", "r eh1 d"), .before = "sign note message letter headline label"},
    {IS("reading", "r iy1 d ih ng")},
    {IS("refuse", "r eh1 f y uw s"), .before = DETERMINERS PREPOSITIONS "household garden"},
    {IS("refuse", "r eh1 f y uw s"), .after = "collection bin bins truck"},
    {IS("refuse", "r ih f y uw1 z")},
    {IS("resume", "r eh1 z ax m ey"), .before = DETERMINERS},
    {IS("row", "r aw1"), .before = "blazing furious bitter diplomatic"},
    {IS("sow", "s aw1"), .before = DETERMINERS},
    {IS("sow", "s ow1")},
    {IS("tear", "t eh1 r"), .verb = true},
    {IS( "tear", "t ih1 r" ), .nearby =
        "eye eyes cheek cheeks face shed wiped cry cried gas duct drop"},
    {IS("tear", "t eh1 r")},
    {IS("tears", "t eh1 r z"), .after = "up apart down off open through"},
    {IS("use", "y uw1 z"), .before = SUBJECTS HELPERS "^ and or"},
    {IS( "use", "y uw1 s" ), .before = DETERMINERS PREPOSITIONS
        "make makes made good personal daily"},
    {IS("use", "y uw1 z"), .verb = true},
    {IS("use", "y uw1 s")},
    {IS( "used", "y uw1 s t" ), .before = SUBJECTS "he she it there get got getting i'm", .after =
        "to"},
    {IS( "uses", "y uw1 s ih z" ), .before = DETERMINERS PREPOSITIONS NUMBERS
        "other several common practical"},
    {IS("uses", "y uw1 z ih z")},
    {IS("wind", "w ay1 n d"), .after = "up down back"},
    {IS("wind", "w ih1 n d"), .after = "speed speeds chill gusts direction power and"},
    {IS("winds", "w ay1 n d z"), .before = "road path river trail he she it street"},
    {IS("winds", "w ay1 n d z"), .after = "its down"},
    {IS("wound", "w uw1 n d"), .before = DETERMINERS PREPOSITIONS HELPERS "open deep"},
    {IS("wound", "w aw1 n d"), .after = OBJECTS "up down around round through tight tightly back"},
    {IS("wound", "w aw1 n d"), .before = HAVE BE "tightly"},
    {IS("wound", "w uw1 n d")},
    {IS("wounds", "w uw1 n d z")},

    /* With its d, "and a half" is heard as "in the half". */
    {IS("and", "ae1 n"), .after = "a", .nearby = "half quarter third"},

    /* Interjections, in their shortest spelling. */
    {IS("ahh", "aa1")}, {IS("argh", "aa1 r g")}, {IS("aww", "ao1")}, {IS("brr", "b er1")},
    {IS("eek", "iy1 k")}, {IS("erm", "er1 m")}, {IS("ew", "iy1 uw")}, {IS("eww", "iy1 uw")},
    {IS("grr", "g er1")}, {IS("haha", "hh aa1 hh aa1")}, {IS("hahaha", "hh aa1 hh aa hh aa1")},
    {IS("hehe", "hh iy1 hh iy1")}, {IS("hm", "hh ah1 m")}, {IS("hmm", "hh ah1 m m")},
    {IS("hmph", "hh ah1 m f")}, {IS("meh", "m eh1")}, {IS("mhm", "ax m hh ah1 m")},
    {IS("mm", "ax m m"), .before = "^"}, {IS("nah", "n aa1")}, {IS("ohh", "ow1")},
    {IS("oof", "uw1 f")}, {IS("ooh", "uw1")}, {IS("oops", "uh1 p s")}, {IS("pfft", "p f t")},
    {IS("phew", "f y uw1")}, {IS("psst", "p s s t")}, {IS("shh", "sh sh")},
    {IS("tsk", "t ih1 s k")}, {IS("ugh", "ah1 g")}, {IS("uhh", "ah1")}, {IS("uhm", "ah1 m")},
    {IS("umm", "ah1 m")},
    {IS("whew", "hh y uw1")}, {IS("woah", "w ow1")}, {IS("woohoo", "w uw1 hh uw1")},
    {IS("yay", "y ey1")}, {IS("yikes", "y ay1 k s")}, {IS("yuck", "y ah1 k")}, {IS("zz", "z z")},

    /* Words that the lexicon lacks, and the network misreads. */
    {IS("bitcoin", "b ih1 t k oy n")}, {IS("centibar", "s eh1 n t ax b aa r")},
    {IS("dehumidifier", "d iy hh y uw m ih1 d ax f ay er")}, {IS("ethernet", "iy1 th er n eh t")},
    {IS("gibibyte", "g ih1 b iy b ay t")}, {IS("gibibytes", "g ih1 b iy b ay t s")},
    {IS("gigajoule", "g ih1 g ax jh uw l")}, {IS("gigajoules", "g ih1 g ax jh uw l z")},
    {IS("hectopascal", "hh eh1 k t ow p ae s k ae1 l")},
    {IS("hectopascals", "hh eh1 k t ow p ae s k ae1 l z")}, {IS("hex", "hh eh1 k s")},
    {IS("kilocalorie", "k ih1 l ow k ae1 l er iy")},
    {IS("kilocalories", "k ih1 l ow k ae1 l er iy z")}, {IS("kilojoule", "k ih1 l ax jh uw l")},
    {IS("kilojoules", "k ih1 l ax jh uw l z")}, {IS("microliter", "m ay1 k r ow l iy t er")},
    {IS("microliters", "m ay1 k r ow l iy t er z")},
    {IS("microsecond", "m ay1 k r ow s eh k ax n d")},
    {IS("microseconds", "m ay1 k r ow s eh k ax n d z")}, {IS("milliamp", "m ih1 l iy ae m p")},
    {IS("milliamps", "m ih1 l iy ae m p s")}, {IS("milliwatt", "m ih1 l ih w aa t")},
    {IS("milliwatts", "m ih1 l ih w aa t s")}, {IS("nabla", "n aa1 b l ax")},
    {IS("nanometer", "n ae1 n ow m iy t er")}, {IS("nanometers", "n ae1 n ow m iy t er z")},
    {IS("nanosecond", "n ae1 n ow s eh k ax n d")},
    {IS("nanoseconds", "n ae1 n ow s eh k ax n d z")}, {IS("setpoint", "s eh1 t p oy n t")},
    {IS("spotify", "s p aa1 t ax f ay")}, {IS("vac", "v ae1 k")}, {IS("var", "v aa1 r")},
};
/* clang-format on */

static bool is_nearby(const char *list, const char *sentence)
{
    for (size_t size; *sentence; sentence += size + (sentence[size] == ' '))
        if (is_listed(list, (Text){sentence, size = strcspn(sentence, " ")}))
            return true;
    return false;
}

static bool fits(const Exception *row, const Neighbours *neighbours)
{
    return (!row->before || has_neighbour(row->before, neighbours->before, "^") ||
            has_neighbour(row->before, lead_of(neighbours), "^")) &&
           (!row->after || has_neighbour(row->after, neighbours->after, "$")) &&
           (!row->nearby || is_nearby(row->nearby, neighbours->sentence)) &&
           (!row->verb || is_verb(neighbours));
}

bool find_exception(Sounds *sounds, const char *word, const Neighbours *neighbours)
{
    for (const Exception *row = exceptions; row < exceptions + COUNT_OF(exceptions); row++)
        if (strcmp(row->word, word) == 0 && fits(row, neighbours))
            return parse_arpabet(sounds, text_of(row->sounds)).size == 0;
    return false;
}

/* The usual key to respellings. A longer spelling comes before any that it starts with. */
bool find_syllable(Sounds *sounds, const char *syllable)
{
    /* clang-format off */
    static const char *const key[][2] = {
        {"eye", "ay"}, {"air", "eh r"}, {"eer", "ih r"}, {"ah", "aa"}, {"aw", "ao"}, {"ay", "ey"},
        {"ee", "iy"}, {"eh", "eh"}, {"er", "er"}, {"ew", "y uw"}, {"ih", "ih"}, {"oh", "ow"},
        {"oo", "uw"}, {"ow", "aw"}, {"oy", "oy"}, {"uh", "ah"}, {"ur", "er"}, {"ar", "aa r"},
        {"or", "ao r"}, {"a", "ae"}, {"e", "eh"}, {"i", "ih"}, {"o", "aa"}, {"u", "ah"},
        {"ch", "ch"}, {"sh", "sh"}, {"th", "th"}, {"zh", "zh"}, {"ng", "ng"}, {"ck", "k"},
        {"ss", "s"}, {"h", "hh"}, {"j", "jh"}, {"x", "k s"}};
    /* clang-format on */
    int vowels = 0;
    for (sounds->count = 0; *syllable;) {
        size_t row = 0;
        while (row < COUNT_OF(key) && !has_prefix(syllable, key[row][0]))
            row++;
        Sounds part;
        const bool keyed = row < COUNT_OF(key);
        if (parse_arpabet(&part, keyed ? text_of(key[row][1]) : (Text){syllable, 1}).size > 0)
            return false;
        for (int i = 0; i < part.count; i++) {
            vowels += is_vowel(part.at[i]);
            sounds_add(sounds, part.at[i]);
        }
        syllable += keyed ? strlen(key[row][0]) : 1;
    }
    return vowels == 1;
}

static bool is_vowel_letter(char letter)
{
    return letter && strchr("aeiouy", letter);
}

static int most_consonants(const char *word)
{
    int longest = 0;
    for (int run = 0; *word; word++) {
        run = is_vowel_letter(*word) ? 0 : run + 1;
        longest = run > longest ? run : longest;
    }
    return longest;
}

bool is_initialism(const char *word, bool known, bool among_capitals)
{
    static const char spelled[] = "led usa usb api ceo cia dui eta faq gpu ibm ict irs mba nba suv "
                                  "ufo ups url uv ac ai eu ev "
                                  "dna rna sos aarp aclu adhd asap "
                                  "espn fyi iou ucla usda usps uuid uefi ymca ywca imei";
    static const char said[] = "no on go do is be of to my up so me we he if or at by an as the "
                               "and all you are off out any "
                               "yes end one two why how not now new low hot red big bad but can "
                               "did for get got had has her him "
                               "his its let man may our put run say see set she sun ten too top "
                               "try use war was way win won yet "
                               "ago air arm ask buy car cat day die dog dry eat far few fan fix "
                               "fly fun gas hey hit ice job "
                               "key law lot map max mix oil old own pay raw sad six sky tax tip "
                               "via wet wow zip bug cut add "
                               "age due fee log mom dad net box bus ban ram rom pin sim lan wan "
                               "gif dos cad vat mac bit pop "
                               "fax vin sap";
    const Text text = text_of(word);
    if (has_word(spelled, text))
        return true;
    if (has_word(said, text) || (among_capitals && known))
        return false;
    return text.size <= 3 || (!known && most_consonants(word) >= (text.size > 4 ? 3 : 2));
}
