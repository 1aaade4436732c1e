#include "src/speech/text/language.h"

#include <ctype.h>
#include <locale.h>
#include <pthread.h>
#include <wctype.h>

/* A word of one letter, or with a stop inside as in "z.B.", needs no entry unless it leads. */
static const StopRules languages[] = {
    {"en",
     "mr mrs ms dr prof st mt jr sr vs e.g i.e u.s u.k cf fig approx capt lt sgt gen rev jan feb "
     "aug sept oct nov dec",
     "etc inc ltd co corp dept", false, NULL},
    {"de",
     "dr prof hr fr frl st ca bzw z.b d.h u.a v.a z.t vgl ggf ggfs evtl inkl exkl zzgl bspw sog nr "
     "abs abb bd kap tel geb dipl ing med rer nat mio mrd tsd feb apr aug sep sept okt nov dez "
     "mo di mi sa vs bzgl gem lt allg zb mind pkt",
     "usw max etc usf str std min sek jh jhd jan co ff", true,
     "der die das den dem ein eine ich du er sie es wir ihr man dann danach da dort hier aber und "
     "oder doch am im in an auf bei mit nach was wer wie wo wann warum wenn als so also bitte "
     "heute morgen jetzt nun dies diese dieser dieses mein meine dein sein seine soll kann ist"},
    {"fr",
     "m mm mme mmes mlle dr pr me st ste cf ex p.ex env av bd chap fig janv févr avr juil oct "
     "nov déc tél apr c.-à-d n.b réf",
     "etc sept vol art min", false, NULL},
    {"es ca gl",
     "sr sra srta sres dr dra d dña prof ing lic av avda pág págs núm aprox ej p.ej tel "
     "sta sto ee gral cap",
     "etc ud uds vd vds uu art min", false, NULL},
    {"it",
     "sig sig.ra sigg dott dott.ssa dr prof prof.ssa ing avv arch on gen es p.es ca pag cfr "
     "tel art",
     "ecc etc min", false, NULL},
    {"pt", "sr sra srta dr dra prof profa eng av pág p.ex ex aprox tel exmo exma sto sta art",
     "etc ltda min", false, NULL},
    {"nl af",
     "dhr mevr mw dr drs prof mr ir ing bijv bv ca nr blz o.a d.w.z m.b.t i.p.v incl excl "
     "evt st tel",
     "enz etc jl min", false, NULL},
    {"sv", "dr prof t.ex bl.a d.v.s dvs s.k ca kl nr st tel jfr resp", "osv etc mm kr min", false,
     NULL},
    {"da nb nn no", "dr prof hr fr f.eks bl.a dvs ca kl nr st tlf jf evt inkl ekskl pga",
     "osv etc mv kr min", true, NULL},
    {"fi et", "esim mm ns n prof tri klo puh ks vrt nt dr hr pr nr", "jne ym yms tms jm", true,
     NULL},
    {"pl", "dr prof mgr inż np tzn tj tzw m.in ul al godz nr św tel ks im ok", "itd itp tys zł min",
     true, NULL},
    {"cs sk", "dr prof doc ing mgr bc mudr judr např napr tj tzn tzv ul č str sv tel cca resp",
     "atd atď apod tis min hod", true, NULL},
    {"hu hr sr bs sl lv is tr fo eu", "dr prof pl kb ún npr tj tzv br ul sv doç sn örn", NULL, true,
     NULL},
    {"ru uk be bg", "ул пр пер им проф акад тов т.е т.к т.н напр стр рис тел св вул просп",
     "др руб коп тыс млн млрд гг вв мин сек см кв грн тис", false, NULL},
    {NULL, "dr prof mr mrs ms", NULL, false, NULL},
};

LanguageTag language_tag(const char *typed)
{
    LanguageTag tag = {""};
    for (size_t i = 0; i < sizeof tag.text - 1 && !strchr(".@", typed[i]); i++)
        tag.text[i] = (char)(typed[i] == '_' ? '-' : tolower((uint8_t)typed[i]));
    const bool named = *tag.text && !is_listed("c posix english", text_of(tag.text));
    return named ? tag : (LanguageTag){"en"};
}

bool language_is(const char *typed, const char *code)
{
    const LanguageTag tag = language_tag(typed);
    return is_listed(code, (Text){tag.text, strcspn(tag.text, "-+")});
}

const StopRules *stop_rules(const char *language)
{
    const StopRules *rules = languages;
    while (rules->codes && !language_is(language, rules->codes))
        rules++;
    return rules;
}

static locale_t unicode_locale;

static void open_unicode_locale(void)
{
    unicode_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

/* ASCII does without the locale, which takes time to load. */
static bool needs_unicode(uint32_t character)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    return character > 0x7F && pthread_once(&once, open_unicode_locale) == 0 && unicode_locale;
}

bool is_letter(uint32_t character)
{
    return needs_unicode(character) ? iswalpha_l(character, unicode_locale) : iswalpha(character);
}

bool is_lower_case(uint32_t character)
{
    return needs_unicode(character) ? iswlower_l(character, unicode_locale) : iswlower(character);
}

static uint32_t lower_case(uint32_t character)
{
    return needs_unicode(character) ? towlower_l(character, unicode_locale) : towlower(character);
}

bool is_upper_case(uint32_t character)
{
    return lower_case(character) != character;
}

bool is_listed(const char *list, Text word)
{
    char lower[32];
    size_t size = 0;
    uint32_t character;
    for (int step; size + 4 <= sizeof lower && (step = utf8_decode(word, &character)) > 0;
         word = text_from(word, step))
        size += utf8_encode(lower + size, lower_case(character));
    for (size_t length; list && *list && word.size == 0; list += length + (list[length] == ' '))
        if ((length = strcspn(list, " ")) == size && memcmp(list, lower, size) == 0)
            return true;
    return false;
}
