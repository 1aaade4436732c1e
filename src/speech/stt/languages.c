#include "src/speech/stt/languages.h"

#include <stdbool.h>
#include <string.h>

static const struct {
    const char *code, *others;
} languages[MAX_LANGUAGES] = {
    {"af", "afr afrikaans"},
    {"am", "amh amharic"},
    {"ar", "ara arb arabic"},
    {"as", "asm assamese"},
    {"az", "aze azerbaijani"},
    {"ba", "bak bashkir"},
    {"be", "bel belarusian"},
    {"bg", "bul bulgarian"},
    {"bn", "ben bengali bangla"},
    {"bo", "bod tib tibetan"},
    {"br", "bre breton"},
    {"bs", "bos bosnian"},
    {"ca", "cat catalan valencian"},
    {"cs", "ces cze czech"},
    {"cy", "cym wel welsh"},
    {"da", "dan danish"},
    {"de", "deu ger german deutsch"},
    {"el", "ell gre greek"},
    {"en", "eng english"},
    {"es", "spa spanish castilian español"},
    {"et", "est estonian"},
    {"eu", "eus baq basque"},
    {"fa", "fas per pes persian farsi"},
    {"fi", "fin finnish"},
    {"fo", "fao faroese"},
    {"fr", "fra fre french français"},
    {"gl", "glg galician"},
    {"gu", "guj gujarati"},
    {"ha", "hau hausa"},
    {"haw", "hawaiian"},
    {"he", "iw heb hebrew"},
    {"hi", "hin hindi"},
    {"hr", "hrv croatian"},
    {"ht", "hat haitian"},
    {"hu", "hun hungarian"},
    {"hy", "hye arm armenian"},
    {"id", "in ind indonesian"},
    {"is", "isl ice icelandic"},
    {"it", "ita italian"},
    {"ja", "jpn japanese"},
    {"jw", "jv jav javanese"},
    {"ka", "kat geo georgian"},
    {"kk", "kaz kazakh"},
    {"km", "khm khmer"},
    {"kn", "kan kannada"},
    {"ko", "kor korean"},
    {"la", "lat latin"},
    {"lb", "ltz luxembourgish letzeburgesch"},
    {"ln", "lin lingala"},
    {"lo", "lao"},
    {"lt", "lit lithuanian"},
    {"lv", "lav latvian"},
    {"mg", "mlg malagasy"},
    {"mi", "mri mao maori"},
    {"mk", "mkd mac macedonian"},
    {"ml", "mal malayalam"},
    {"mn", "mon mongolian"},
    {"mr", "mar marathi"},
    {"ms", "msa may malay"},
    {"mt", "mlt maltese"},
    {"my", "mya bur myanmar burmese"},
    {"ne", "nep nepali"},
    {"nl", "nld dut dutch flemish"},
    {"nn", "nno nynorsk"},
    {"no", "nb nor nob norwegian bokmal bokmål"},
    {"oc", "oci occitan"},
    {"pa", "pan punjabi panjabi"},
    {"pl", "pol polish"},
    {"ps", "pus pashto pushto"},
    {"pt", "por portuguese"},
    {"ro", "mo ron rum romanian moldavian moldovan"},
    {"ru", "rus russian"},
    {"sa", "san sanskrit"},
    {"sd", "snd sindhi"},
    {"si", "sin sinhala sinhalese"},
    {"sk", "slk slo slovak"},
    {"sl", "slv slovenian slovene"},
    {"sn", "sna shona"},
    {"so", "som somali"},
    {"sq", "sqi alb albanian"},
    {"sr", "srp serbian"},
    {"su", "sun sundanese"},
    {"sv", "swe swedish"},
    {"sw", "swa swahili"},
    {"ta", "tam tamil"},
    {"te", "tel telugu"},
    {"tg", "tgk tajik"},
    {"th", "tha thai"},
    {"tk", "tuk turkmen"},
    {"tl", "fil tgl tagalog filipino"},
    {"tr", "tur turkish"},
    {"tt", "tat tatar"},
    {"uk", "ukr ukrainian"},
    {"ur", "urd urdu"},
    {"uz", "uzb uzbek"},
    {"vi", "vie vietnamese"},
    {"yi", "ji yid yiddish"},
    {"yo", "yor yoruba"},
    {"yue", "cantonese"},
    {"zh", "zho chi cmn chinese mandarin"},
};

static bool is_listed(const char *list, const char *name, size_t size)
{
    for (size_t length; *list; list += length + (list[length] == ' ')) {
        length = strcspn(list, " ");
        if (length == size && strncasecmp(list, name, size) == 0)
            return true;
    }
    return false;
}

const char *language_code(const char *name)
{
    if (strcasecmp(name, "norwegian nynorsk") == 0)
        return "nn";
    /* Ignores a region, script, encoding or second word, as in pt-BR or Haitian Creole. */
    const size_t size = strcspn(name, "-_.@ ");
    for (int i = 0; i < MAX_LANGUAGES; i++)
        if (is_listed(languages[i].code, name, size) || is_listed(languages[i].others, name, size))
            return languages[i].code;
    return NULL;
}
