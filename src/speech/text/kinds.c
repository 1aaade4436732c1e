#include "src/speech/text/kinds.h"

#include <stddef.h>

#include "src/base/words.h"
#include "src/speech/text/numbers.h"

/* clang-format off */
#define START "(?<![\\p{L}\\d])"
#define END "(?![\\p{L}\\d])"
#define DASH "[-‐‑‒–—]"
#define MINUS "[-‐‑‒–−]"
#define NAME "\\p{Lu}[\\p{L}'’]+"
#define OPENER "(?:The|An?|It|We|He|She|They|I|You|This|That|Then|There|But|Please)\\b(?!\\.)"
#define CLAUSE_END "(?=[,.;:!?)]|$)"
/* Words that follow a noun, and so show that what came before is not an adjective. */
#define LINKS "(?:a|an|and|or|but|to|of|in|on|at|for|from|by|with|per|is|was|are|were|the|each|" \
    "than|as|if|so|ago|away|more|less|today|now|it|that)\\b"

#define WHOLE "(?:[1-9]\\d{0,2}(?:(?:,\\d\\d)*(?:,\\d{3})+|(?:['’]\\d{3})+|" \
    "(?<!\\d \\d|\\d \\d\\d|\\d \\d{3})(?: \\d{3})+|(?:\\.\\d{3}){2,})(?!\\d)|\\d++)"
#define FRACTION "(?:[1-9]\\d?[/⁄](?:[2-9]|1[026]|32|64)(?![\\d/])|[" VULGAR_FRACTIONS "])"
#define PLAIN_NUMBER "(?:\\d+[ -]" FRACTION "|\\d*[" VULGAR_FRACTIONS "]|" WHOLE "(?:\\.\\d++)?|" \
    "(?<![\\w.])\\.\\d++)"
/* Beside a unit or a currency, a comma may also be a decimal mark. */
#define NUMBER "((?<![\\d,])(?:\\d{1,3}(?:[. ]\\d{3})+|\\d+),\\d\\d?(?!,?\\d)|0,\\d++|" \
    "(?<![\\d/])" FRACTION "|" PLAIN_NUMBER ")"
#define NO_MORE_DIGITS "(?![.,:/]?\\d)"

/* "2 in the box", "3 T-shirts", "42 N Main St" and "in 2020 A new" have no unit. */
#define NO_UNIT "(?<= )in\\b(?![/²³,;)]|\\.? (?:x|×|by|wide|long|tall|high|deep|thick)\\b|" \
    "\\. \\p{Ll}|\\.?$)|(?<= )[vwd]\\b|[A-Z][-.]\\p{L}|[NW]\\.? (?:" NAME " |\\d+" TH " ){1,2}" \
    STREET "|(?<=\\d{4} )[AJN]\\b"
#define UNIT "(?!" NO_UNIT ")([%‰′″¢]|(?=[°˚\\p{L}℃℉㎡])[°˚]?+[\\p{L}℃℉㎡]*+(?:[²³]|" \
    "(?<=m)[23](?!\\d))?+)(?![\\p{L}&]|['’]\\p{L})"
#define PERIOD "(?i:second|minute|hour|day|night|week|month|quarter|year|person|head|user|unit|" \
    "share|item|piece|seat|mile|gallon|liter|litre|pound|ton|barrel|serving|dose)\\b"
#define CURRENCY "((?:\\b[A-Z]{1,2})?\\$|\\p{Sc}|\\b(?:[A-Z]{3}|Rs)(?=\\.? ?\\d))\\.?? ?"
#define SCALE \
    "(?|([kKmMbBT]|[mbBt]n|MM)\\b| ((?i:thousand|[mb]illion|trillion|lakh|crore)|[mb]l?n)\\b)?"

#define YEAR "(1[1-9]\\d\\d|20\\d\\d)"
#define DAY "(3[01]|[12]\\d|0?[1-9])"
#define MONTH_NUMBER "(1[0-2]|0?[1-9])"
#define TH "(?i:st|nd|rd|th)"
#define MONTH "(?!ma(?:y|r|rch)\\b(?! \\d{4}| \\d\\d?" TH "))((?i:January|February|March|April|" \
    "May|June|July|August|September|October|November|December)\\b|(?i:Jan|Feb|Mar|Apr|Jun|Jul|" \
    "Aug|Sept?|Oct|Nov|Dec)\\b" INNER_STOP ")"
/* An abbreviation's stop, unless it also ends the sentence. */
#define INNER_STOP "(?:\\.(?!$| " OPENER "))?"
#define WEEKDAY "(?:Mon|Tues?|Weds?|Thu(?:rs?)?|Fri|Sat|Sun|MON|TUE|WED|THU|FRI|SAT|SUN)"
#define ANY_WEEKDAY "(?:" WEEKDAY "\\b\\.?|[A-Z][a-z]{2,5}day)"
#define HALF_DAY "(?: ?([apAP])(?:\\.? ?[mM]\\b(?<! [mM])|\\. [mM]\\b)" INNER_STOP ")"
#define HOUR "(?<![\\d:.])(2[0-4]|[01]?\\d)"

/* What may come between a word such as "code" and its digits. */
#define UP_TO_DIGITS "(?:[.:,]| ?#| (?i:number|no|code|id|is|was|reads|now|to|at|on|us|me|them|" \
    "in|with)\\b| (?:for|of) (?:\\p{L}+ ){1,3}is)* ?"
#define DIGIT_GROUPS "\\d++(?:[- ]\\d{2,}+)*+" NO_MORE_DIGITS "(?![\\p{L}%°])"
#define PLACE "(?i:room|rm|suite|ste|apt|apartment|flat|flight|highway|hwy|route|rte|" \
    "interstate|bus|error|status|HTTP)\\.? #?"
#define STREET "(?:Street|Avenue|Road|Drive|Lane|Boulevard|Way|Court|Place|Parkway|Broadway|Expy|" \
    "Hwy|St|Ave|Rd|Dr|Ln|Blvd|Ct|Pl|Pkwy)\\b"

#define ROMAN "(?=[IVXLC])((?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3}))" END
#define RULERS "(?:Henry|Edward|George|William|Charles|James|Richard|John|Elizabeth|Mary|Louis|" \
    "Philip|Felipe|Frederick|Wilhelm|Napoleon|Peter|Catherine|Nicholas|Alexander|Ivan|Paul|Pius|" \
    "Leo|Benedict|Gregory|Clement|Innocent|Urban|Francis|Ferdinand|Alfonso|Carlos|Gustaf|Gustav|" \
    "Christian|Harald|Margrethe|Otto|Leopold|Joseph|Ramesses|Ramses|Ptolemy|Darius|Constantine|" \
    "Mehmed|Abdullah|Isabella|Cleopatra|Robert|David|Thomas|Michael)"
#define PARTS "(?:War|Chapter|Part|Act|Scene|Book|Volume|Vol\\.|Section|Article|Title|Phase|" \
    "Stage|Type|Class|Grade|Level|Tier|Division|Category|Schedule|Episode|Season|Series|Round|" \
    "Table|Figure|Annex|Appendix|Unit|Module|Psalm|Canto|Mark|Mk|Bowl|Vatican|Apollo|Saturn)"
#define OPERAND "(?:\\d|\\b\\p{L}\\b|[)%²³])"

const TokenKind token_kinds[] = {
    /* URLs, e-mail addresses, paths and hosts. */
    {0, "(?<![\\w@./-])(?:[a-z]+://|www\\.|[\\w.+-]+@(?=\\w+[\\w-]*\\.\\w)|"
        "(?:[a-zA-Z\\d-]+\\.)+(?:com|org|net|edu|gov|io|ai|dev|app|info|uk|de|fr|ca|eu|us|tv|"
        "local)\\b|(?<![^ (\"])(?:~|\\.\\.?)?/(?=[\\p{L}.])|[A-Z]:\\\\)(?:[^ ]*[^ .,;:!?)'\"”’>])?",
        "{address 0}"},
    {NUMERIC, START "(?<!\\d\\.|ersion )(?:(?:25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)(?:\\.|\\b)){4}"
        "(?<=\\d)(?<!^\\d)(?!\\.\\d)(?:[:/]\\d+)?", "{address 0}"},
    {NUMERIC, "\\b(?:localhost\\K:\\d+|[\\dA-Fa-f]{2}(?::[\\dA-Fa-f]{2}){5}\\b)", "{address 0}"},

    /* Dates. */
    {NUMERIC, START YEAR "([-/.])" MONTH_NUMBER "\\2" DAY "(?:([T ])(?=\\d\\d?:\\d)|(?!-?\\d))",
        "{month 3}{ordinal 4},{pairs 1}{5? at}"},
    {NUMERIC | DAY_FIRST, START DAY "([-/.])" MONTH_NUMBER "\\2(?|" YEAR "|(?<=/)(\\d\\d))"
        NO_MORE_DIGITS, "the{ordinal 1} of{month 3},{pairs 4}"},
    {NUMERIC, START MONTH_NUMBER "([-/])" DAY "\\2(?|" YEAR "|(?<=/)(\\d\\d))" NO_MORE_DIGITS,
        "{month 1}{ordinal 3},{pairs 4}"},
    {NUMERIC, START DAY "([-/.])" MONTH_NUMBER "\\2(?|" YEAR "|(?<=/)(\\d\\d))" NO_MORE_DIGITS,
        "the{ordinal 1} of{month 3},{pairs 4}"},
    {NUMERIC, START MONTH_NUMBER "\\." DAY "\\." YEAR END, "{month 1}{ordinal 2},{pairs 3}"},
    {NUMERIC, START DAY "[-/]?" MONTH "[-/]?(\\d{4}|\\d\\d)" END,
        "the{ordinal 1} of{month 2},{pairs 3}"},
    {NUMERIC, "\\b" MONTH "[-/]" DAY "[-/]" YEAR END, "{month 1}{ordinal 2},{pairs 3}"},
    {NUMERIC, "\\b" MONTH " (?:the )?" DAY TH "?(?: ?" DASH " ?| (?:to|through) )" DAY TH "?" END
        NO_MORE_DIGITS "(?! ?[ap]\\.?m| \\p{Lu}\\p{Ll})", "{month 1}{ordinal 2} to{ordinal 3}"},
    {NUMERIC, "(?<!\\d )\\b" MONTH " " DAY TH "?" END NO_MORE_DIGITS "(?!%| ?[ap]\\.?m\\b)",
        "{month 1}{ordinal 2}"},
    {NUMERIC, "(?:\\b[Tt]he )?" START DAY TH "? ?" DASH " ?" DAY TH "? (?=[A-Z])" MONTH,
        "the{ordinal 1} to the{ordinal 2} of{month 3}"},
    {NUMERIC, "(?:\\b[Tt]he )?(?<![\\w:.,$£€])" DAY "(?:" TH "(?: of)?)? (?!august \\p{Ll})" MONTH
        "(?! \\d\\d?\\b(?![:.]\\d| ?[ap]m))", "the{ordinal 1} of{month 2}"},
    {NUMERIC, "\\b" MONTH "(?=[ ,-]+['’]?\\d)", "{month 1}"},
    {NUMERIC, "\\b(?i:exp|expires|expiry|expiration|valid thru)(?: date)?[.:]? (?:is |on |in )?\\K"
        MONTH_NUMBER "/(\\d\\d|\\d{4})" NO_MORE_DIGITS, "{month 1}{pairs 2}"},
    {NUMERIC, START MONTH_NUMBER "/((?:19|20)\\d\\d)" NO_MORE_DIGITS, "{month 1}{pairs 2}"},
    {NUMERIC, START "(?!20(?:0\\d|1[01])-)" YEAR "-(0[1-9]|1[0-2])" END "(?!-)",
        "{month 2}{pairs 1}"},
    {NUMERIC | DAY_FIRST, "(?<![\\w/])(?=0|\\d+/0)" DAY "/" MONTH_NUMBER NO_MORE_DIGITS,
        "the{ordinal 1} of{month 2}"},
    {NUMERIC, "(?<![\\w/])(?=0|\\d+/0)" MONTH_NUMBER "/" DAY NO_MORE_DIGITS,
        "{month 1}{ordinal 2}"},
    {NUMERIC, START "(?|(24)/(7)|(50)/(50)|(20)/(20)|(9)/(11))" NO_MORE_DIGITS,
        "{count 1}{count 2}"},
    {NUMERIC | DAY_FIRST, "\\b(?:(?i:on|due|until|since|dated)|" ANY_WEEKDAY ",?) \\K" DAY "/"
        MONTH_NUMBER NO_MORE_DIGITS "(?! of)", "the{ordinal 1} of{month 2}"},
    {NUMERIC, "\\b(?:(?i:on|due|until|since|dated)|" ANY_WEEKDAY
        ",?|(?i:by|from|for|to|is|before|after)(?= (?:0|\\d+/(?:0|1[1345789]|2\\d|3[01])))) \\K"
        MONTH_NUMBER "/" DAY NO_MORE_DIGITS "(?! of)", "{month 1}{ordinal 2}"},
    {0, "\\b(?:" ANY_WEEKDAY "|Jan|Feb|Mar|Apr|May|June?|July?|Aug|Sept?|Oct|Nov|Dec|noon|"
        "[A-Z][a-z]+(?:uary|arch|pril|ust|ber))\\K(?: ?– ?|-| - )(?=" ANY_WEEKDAY "|" MONTH ")",
        "to"},
    {0, "\\b(?:(?i:in|since|until|till|early|late|mid|last|next|this|during)[ -]|"
        "(?:[A-Z][a-z]{2,3}\\.? ?" DASH " ?))\\K(?:Jan|Mar|Jun)\\b" INNER_STOP, "{month 0}"},
    {0, "\\b(?:Feb|Apr|Jul|Aug|Sept?|Oct|Nov|Dec|(?:Jan|Mar|Jun)(?=\\.? ?(?:" DASH "|to |and ) ?"
        MONTH "))\\b" INNER_STOP, "{month 0}"},
    {0, "\\b" WEEKDAY "\\b\\.?(?=,? (?:\\d|" MONTH "|(?:morning|afternoon|evening|night)\\b)|"
        " ?(?:" DASH "|[/&,]|and|or|to) ?" WEEKDAY "\\b)", "{weekday 0}"},
    {0, "\\b(?:(?i:on|next|every|this|last|until|by|due) |" WEEKDAY "\\.? ?(?:" DASH
        "|[/&,]|and|or|to) ?)\\K" WEEKDAY "\\b" INNER_STOP, "{weekday 0}"},
    {0, "\\b(?:Tues?|Thu(?:rs?)?|Fri|Weds|(?:Mon|Wed|Sat)(?! \\p{Ll}+ \\p{Ll}| \\p{Lu})|"
        "(?<=\\p{Ll} )(?:Mon|Wed|Sat)(?! \\p{Lu}))\\b" INNER_STOP, "{weekday 0}"},

    /* Times, durations and ratios. */
    {NUMERIC, START "(\\d+):(\\d+)(?= (?:ratio|scale|aspect|odds|mix|screen|display)\\b)",
        "{number 1} to{number 2}"},
    {NUMERIC, HOUR ":([0-5]\\d):00(?:\\.\\d+)?+(?![\\d:])" HALF_DAY "?", "{time 1 2 3}"},
    {NUMERIC, "(?<![\\d:])0?0:([0-5]\\d):([0-5]\\d)(?![\\d:.Z+-])",
        "{count 1} minutes and{count 2} seconds"},
    {NUMERIC, HOUR ":([0-5]\\d):0?((?<=0)1(?!\\.\\d)|((?:(?<=0)|[1-5])\\d(?:\\.\\d+)?))(?![\\d:])"
        HALF_DAY "?", "{time 1 2 5} and{number 3} second{4?s}"},
    {NUMERIC, "(?<![\\d:])(\\d\\d?):([0-5]\\d\\.\\d+)", "{count 1} minutes{number 2} seconds"},
    {NUMERIC, HOUR "(?:[:.]([0-5]\\d))?" HALF_DAY, "{time 1 2 3}"},
    {NUMERIC, HOUR "(?::00(?= (?:noon|midnight|o['’]clock)| ?" DASH " ?[\\d:]+ ?[apAP]\\.?[mM]))",
        "{count 1}"},
    {NUMERIC, HOUR ":([0-5]\\d)(?!\\d|:\\d)(?: ?(?:h|hrs)\\b)?", "{time 1 2}"},
    {NUMERIC, "\\d:\\d\\d(?:\\.\\d+)?\\K(?:Z|\\+00:?00)\\b", "U T C"},
    {NUMERIC,
        "(?:T\\d\\d|\\d:\\d\\d):\\d\\d(?:\\.\\d+)?\\K([-+])(0\\d|1[0-4]):?(?:00|(30|45))(?![\\d:])",
        "U T C{sign 1}{count 2}{count 3}"},
    {NUMERIC, "\\b(?:UTC|GMT) ?\\K(\\+|" MINUS ")([01]?\\d)(?::?00|:?(30|45))?(?!\\d)",
        "{sign 1}{count 2}{count 3}"},
    {NUMERIC, "(?<![\\d:])([2-5]\\d):([0-5]\\d)(?!\\d|:\\d)", "{time 1 2}"},
    {NUMERIC, "(?<=\\d):(?=\\d)", "to"},
    {NUMERIC, "\\d ?h(?:rs?)? ?\\K(1|(\\d\\d?)) ?m(?!\\p{L})", "{count 1} minute{2?s}"},
    {NUMERIC, START "(1|(\\d+)) ?m(?= ?\\d+ ?s\\b| (?:ago|left|remaining)\\b)",
        "{count 1} minute{2?s}"},

    /* Telephone numbers, codes and postcodes. */
    {NUMERIC, START "1(?:-800-|[. ]800[. ](?=\\d{3}[-. ]\\d{4}))(\\d{3}[-. ]\\d{4}\\b)?",
        "one, eight hundred,{digits 1}"},
    {NUMERIC, START "\\+(?=(?:[-. ()]{0,2}\\d){8})\\d++(?:[-. ]?\\(\\d+\\)[- ]?\\d++|[-. ]\\d++)*",
        "plus{digits 0}"},
    {NUMERIC, START
        "(?:1[-. ]?)?(?:\\(\\d{2,5}\\)[- ]?\\d{3,4}[-. ]?\\d{3,4}|\\d{3}([-. ])\\d{3}\\1\\d{4})\\b",
        "{digits 0}"},
    {NUMERIC, START "(?![1-9]\\d0-\\d\\d[05]0)[2-9]\\d\\d[-‐‑‒]\\d{4}" END NO_MORE_DIGITS
        "(?! ?(?:AD|CE|BC|[kmMG]?(?:m|g|W|Hz))\\b)", "{digits 0}"},
    {NUMERIC, "(?<![\\w.,:])(?:0\\d++(?:[- ]\\d{2,}+)+|\\d++(?:-\\d++){2,}(?<=\\d\\d)|"
        "\\d{5}-\\d{4}|\\d{4}(?: \\d{4}){2,}|\\d{10,}+(?<!000))" END NO_MORE_DIGITS, "{digits 0}"},
    {NUMERIC, "\\b(?i:(?:pass|zip|post|bar)?code|pin|password|otp|zip|extension|ext|ending|"
        "ends(?= in| with)|id|serial|isbn|cvv|ssn|iban|port|tel|fax|phone|mobile|(?:po|"
        "p\\.o\\.) box(?= \\d{4})|(?:account|card|order|tracking|reference|confirmation|ticket|"
        "invoice|case|policy|booking|routing|model|cell|telephone|my|your|our|his|her|"
        "their) (?:number|no))" UP_TO_DIGITS "\\K(?<!ending in |ends in )(?=(?:[- ]?\\d){3})"
        DIGIT_GROUPS, "{digits 0}"},
    {NUMERIC, "\\b(?i:card|account|number|visa|mastercard)(?: \\p{L}+)? (?:ending|ends)(?: in|"
        " with)? \\K\\d{3,}", "{digits 0}"},
    {NUMERIC, "\\b(?i:order|ticket|invoice|account|case|reference|ref|confirmation|tracking|call|"
        "dial|ring|text|enter|parcel|package)" UP_TO_DIGITS "\\K(?=(?:[- ]?\\d){5})" DIGIT_GROUPS
        "(?<!000)", "{digits 0}"},
    {NUMERIC, "\\b(?i:call(?:ed|ing)?|dial(?:l?ed|l?ing)?|ring|text) \\K(?:[2-9]11|999|112|111|988|"
        "101|000)" END NO_MORE_DIGITS, "{digits 0}"},
    {NUMERIC, START "(?=(?:[- ]?\\d){4})" DIGIT_GROUPS
        "(?= is your (?:\\S+ ){0,3}(?i:(?:pass)?code|pin|otp)\\b)", "{digits 0}"},
    {NUMERIC, "(?:#|\\bNo\\. ?)(\\d{5,})" END, "number{digits 1}"},
    {NUMERIC, "#(?=\\d*[A-Fa-f])(?=[A-Fa-f]*\\d)([\\dA-Fa-f]{6})\\b", "hash{characters 1}"},
    {NUMERIC, "#(?= ?\\d)", "number"},
    {NUMERIC, "\\p{Ll},? \\K([A-Z]{2}),? (\\d{5}(?:-\\d{4})?)\\b", "{state 1}{digits 2}"},
    {NUMERIC, "\\b(?:[A-Z]{1,2}\\d[A-Z\\d]? \\d[A-Z]{2}|[A-Z]\\d[A-Z] \\d[A-Z]\\d)\\b",
        "{characters 0}"},
    {NUMERIC, "\\b(40[13])\\(?([kKb])(?:\\)|\\b)", "{pairs 1}{characters 2}"},
    {NUMERIC, "\\b(?i:seat|gate|apt|apartment|room|unit|suite|row|platform|flat|section|figure|fig|"
        "table|class|grade|form|size|exit|floor|terminal|route|bus|"
        "step)\\.? (?:is )?#?\\K(\\d{1,3})([A-Za-z])\\b", "{pairs 1}{characters 2}"},
    {NUMERIC, "\\b(?:" PLACE "|I-|US-|Boeing |Airbus A)\\K\\d{3,4}" END NO_MORE_DIGITS,
        "{pairs 0}"},
    {NUMERIC, START "(\\d{3,5})([A-D]?)(?= (?:[NSEW]{1,2}\\.? )?(?:(?:" NAME "|\\d+" TH ") ){0,3}"
        STREET ")", "{pairs 1}{characters 2}"},
    {NUMERIC, "\\b(360|480|720|1080|1440|2160)([pi])\\b", "{pairs 1}{characters 2}"},
    {NUMERIC, "\\b0x([\\dA-Fa-f]+)\\b", "hex{characters 1}"},

    /* Money. */
    {NUMERIC, "\\b[Aa]n? \\K" CURRENCY NUMBER SCALE "(?= (?!" LINKS ")\\p{Ll})", "{price 2 1 3}"},
    {NUMERIC, CURRENCY "(" WHOLE "(?:\\.\\d)?)" DASH "\\1?" NUMBER SCALE,
        "{number 2} to{money 3 1 4}"},
    {NUMERIC, CURRENCY "(" MINUS ")?" NUMBER SCALE, "{2?minus}{money 3 1 4}"},
    {NUMERIC, NUMBER SCALE " ?(\\p{Sc}(?! ?\\d)|(?:[A-Z]{3}|kr|zł|Kč)" END ")", "{money 1 3 2}"},
    {NUMERIC, START "(\\d\\d?)p" END, "{number 1} pence"},

    /* Decades, scales, ordinals and other endings that are no units. */
    {NUMERIC, "['’]?\\b(?|((?:1\\d|20)\\d0)|(?<=['’])(\\d0))['’]?(s)\\b", "{pairs 1 2}"},
    {NUMERIC, "\\b(?:(?i:the|his|her|their|my|your|our|early|late|mid|low|high|upper|lower)[ -]|"
        "\\d+0s(?:(?:,| and| or| to) |[-–/]))\\K([1-9]0)['’]?(s)\\b", "{pairs 1 2}"},
    {NUMERIC, "\\b1(?:(0)|(00)|(,?000))s(?= of)", "{1?tens}{2?hundreds}{3?thousands}"},
    {NUMERIC, "(?<![\\d.,])(\\d{1,3}(?:,\\d{3})+|\\d{1,15})" TH END, "{ordinal 1}"},
    {NUMERIC, START "(?|([1-9])([KG]|[dD](?! ago))|(\\d\\d?)([kK])(?= (?:run|race|walk)))" END,
        "{number 1}{characters 2}"},
    {NUMERIC, START "(?!\\d{4}K)" NUMBER "(?|([kKM]|bn|(?<=\\.\\d|\\.\\d\\d)B)" END
        "| ?(m)(?= (?:people|users|views|viewers|followers|customers|homes|copies|dollars|pounds|"
        "euros)))", "{number 1}{scale 2}"},
    {NUMERIC, START "(\\d+(?:\\.\\d+)?)[eE](?:\\+|(" MINUS "))?(\\d{1,3})" END,
        "{number 1} times ten to the power of{2? minus}{count 3}"},
    {NUMERIC, "\\b[vV](\\d+(?:\\.\\d+)+)", "version{version 1}"},
    {NUMERIC, "\\b(?i:version|release|python|ios|macos|android|firmware) \\K\\d+(?:\\.\\d+)+",
        "{version 0}"},
    {NUMERIC, "(?<![\\d.])(?![1-9]\\d{0,2}(?:\\.\\d{3})+(?!\\.?\\d))\\d+(?:\\.\\d+){2,}",
        "{version 0}"},

    /* Angles, heights and sizes. */
    {NUMERIC, START NUMBER "° ?(?:(\\d+)['′’] ?(?:([\\d.]+)[\"″”] ?)?)?([NSEW])\\b",
        "{number 1} degrees{number 2}{2? minutes}{number 3}{3? seconds}{bearing 4}"},
    {NUMERIC, START "(\\d\\d?)['′’] ?(\\d\\d?(?:\\.\\d+)?)(?!\\d)(?:[\"″”]|'')?",
        "{number 1} foot{number 2}"},
    {NUMERIC, "^[^\"“]*\\b[Aa]n? \\K" NUMBER "[\"”](?= \\p{L})", "{number 1} inch"},
    {NUMERIC, "\\b[Aa]n? \\K" NUMBER "['’](?= \\p{L})", "{number 1} foot"},
    {NUMERIC, "\"[^\"]*(?<!\\d)\"(*SKIP)(*F)|(?<!\\d)[\"“][^\"”]*[\"”](*SKIP)(*F)|(?<=\\d)[\"”]",
        "inches"},
    {NUMERIC, "(?<!\\S)['‘][^'’]*['’](*SKIP)(*F)|(?<=\\d)['’]" END, "feet"},
    {NUMERIC, "(?<![\\d.])(\\d{3,4}) ?[x×] ?(\\d{3,4})\\b(?![.,]\\d| ?=)", "{pairs 1} by{pairs 2}"},
    {NUMERIC, "\\d\\K ?[x×] ?(?=[\\d.,]+ ?=|10(?:\\^|[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]))", "times"},
    {NUMERIC, "\\d(?: ?(?:[cm]?m|in|ft)|[\"'″′])?\\K(?: ?x ?|×| × (?=[\\d.]+ ?(?:×|[cm]?m\\b|in\\b|"
        "ft\\b)))(?=\\d)", "by"},
    {NUMERIC, "(?<=\\d)x" END "(?! ?[-+=^])", "times"},

    /* Units. Before a noun, and after a hyphen, they are singular. */
    {NUMERIC, NUMBER "(?: ?|-)(?:(sq)|(cu)|(fl))\\.? ?" UNIT "(?:\\.(?= \\p{Ll}))?",
        "{number 1}{2? square}{3? cubic}{4? fluid}{unit 5 1}"},
    {NUMERIC, "\\b[Aa]n? \\K" NUMBER " ?" UNIT "(?= (?!" LINKS ")\\p{Ll})", "{number 1}{unit 2}"},
    {NUMERIC, "(?<!\\p{Lu})" NUMBER "-" UNIT "(?!-\\d)", "{number 1}{unit 2}"},
    {NUMERIC, "(?<!\\p{Lu})" NUMBER " ?(?:° (?=[CF]\\b))?" UNIT
        "(?:(?<=\\p{Ll})\\.(?= \\p{Ll}| \\d|,))?", "{number 1}{unit 2 1}"},
    {NUMERIC, "\\d ?[\\p{L}\\p{Sc}°%²³]*(?:/[\\p{L}²³]+)*\\K ?/ ?(" PERIOD ")", "per{written 1}"},
    {NUMERIC, "(?:\\d ?[\\p{L}\\p{Sc}°%²³]+(?:/[\\p{L}²³]+)*\\K/(?:(10+) ?)?|\\d\\K/|"
        "\\d ?\\p{L}+ \\K/ )(?:(sq)\\.? ?)?" UNIT, "per{number 1}{2? square}{unit 3 1}"},
    {0, START "(?=\\p{L}\\p{L}|m/s|\\p{L}/\\p{L}[\\p{L}²³])(?!in/)" UNIT "/" UNIT,
        "{units 1} per{unit 2}"},
    {0, "\\b(?:per|each|every) \\K(?!in\\b|\\p{L}\\b(?![²³])|pp|ha|mo\\b)" UNIT, "{unit 1}"},
    {0, START "(?:[kMG]Wh?|[kcm]m[²³]?|m[²³]|k?[mk]g|lbs|mph|[kMG]Hz|[kMG]bps|hPa|ppm|tb?sp|°[CF])"
        END, "{units 0}"},

    /* Fractions and scores. */
    {NUMERIC,
        "\\b(?i:step|page|part|slide|question|item|track|attempt|round|episode) \\K(\\d+)/(?=\\d)",
        "{number 1} of"},
    {NUMERIC, "\\b(?i:rat(?:ed|ing|es?)|scor(?:ed|es?)|gave|give|got|grade|marks?|"
        "stars?)\\b[^/]{0,20}?\\K(?<![\\d.])([\\d.]+)/(5|10|20|25|50|100)" NO_MORE_DIGITS,
        "{rising 1 2}{number 1} out of{number 2}"},
    {NUMERIC, "(?<![\\d./])(?|(\\d+\\.\\d)/(5|10)|(\\d)/(5|10)(?= (?!cups|inches|miles)"
        "(?:\\p{Ll}{3,}s|people)\\b)|(10)/(10)|(5)/(5))" NO_MORE_DIGITS,
        "{number 1} out of{number 2}"},
    {NUMERIC, "(?<![\\d/.])([1-9]\\d?[/⁄](?:[2-9]|1[026]|20|32|64|100|1000))(?:" TH
        "s?\\b|(?![\\d/]| ?=))", "{fraction 1}"},
    {NUMERIC, START YEAR "/(\\d\\d(?:\\d\\d)?)" END, "{pairs 1}{pairs 2}"},
    {NUMERIC, "(?<=[\\d)])(?: / |/(?=\\d+ ?=))(?=[\\d(])", "divided by"},
    {NUMERIC, "(?<![\\d/])\\d+\\K/(?=\\d+(?![\\d/]))", "over"},

    /* Signs, ranges and operators. */
    {0, "\\b(?:is|are|was|be) \\K(?:!==?|=/=|<>|≠)", "not equal to"},
    {0, "(?:!==?|=/=|<>)", "is not equal to"},
    {0, "(?:<=>|<->)", "to and from"},
    {0, "(?:--?>|==?>)", "to"},
    {0, "<-(?!\\d)", "from"},
    {0, "(?:<=|=<)", "less than or equal to"},
    {0, ">=", "greater than or equal to"},
    {0, "(?:~=|=~)", "is approximately"},
    {0, "===?", "equals"},
    {0, "(?:\\+/?" MINUS ")(?= ?[\\d.$£€])", "plus or minus"},
    {0, "&&", "and"},
    {0, "\\|\\|", "or"},
    {0, "(?<= )\\|(?= \\p{Ll})", "pipe"},
    {0, "-(?==)", "minus"},
    {0, "(?<![^ (])!(?=[\\p{L}(])", "not"},
    {0, "\\b(?:Settings|Preferences|Menu|File|Edit|View|Tools|Home)"
        "(?: >? ?[\\p{L}&]+){0,8}? \\K[>›»](?= \\p{Lu})", "then"},
    {0, "\\p{L} > \\p{Lu}[\\p{L}& ]* \\K>(?= \\p{Lu}\\p{Ll})", "then"},
    {0, OPERAND " ?\\K(?:\\^|\\*\\*) ?(?:(2)|(3))(?![\\d.])", "{1?squared}{2?cubed}"},
    {0, OPERAND " ?\\K(?:\\^|\\*\\*) ?(?:(" MINUS ")|(?=[\\w(]))", "to the power of{1? minus}"},
    {0, OPERAND "\\K ?[*·] ?(?=[\\d(]|-\\d|\\p{L}\\b)", "times"},
    {0, "\\b\\p{L} \\K/(?= \\p{L}\\b)", "divided by"},
    {0, "(?:[=+*×÷^][^.,;]*?" OPERAND "|\\b[a-zA-Z]\\b(?= " MINUS
        " (?:\\d|[a-z]\\b(?! \\p{L}{3}))))\\K ?" MINUS " ?(?=[\\d(]|\\p{L}\\b)", "minus"},
    {0, OPERAND "\\K ?" MINUS
        " ?(?=(?:[\\d(]|\\p{L}\\b)[-+*/×÷^()\\d. a-z]{0,12}?(?<![a-z]{2} |[a-z]{2})=)", "minus"},
    {NUMERIC, "~ ?(?=" MINUS "?[\\d$£€])", "about"},
    {NUMERIC, "(?:(?<![\\p{L}\\d%°)'’\"”.,/‐‑‒–—-])|(?<=\\d[-–/]|°/)|(?<![^ (][\"“'‘])(?<=[\"“'‘]))"
        "(?:" MINUS "|(?<= )—)(?=\\p{Sc}?\\.?\\d|[" VULGAR_FRACTIONS "∞])", "minus"},
    {NUMERIC, "\\b(?i:what is|what['’]s|calculate|compute|solve|work out) [\\d.,]+\\K ?" MINUS
        " ?(?=\\d)", "minus"},
    {NUMERIC, "(?:\\d(?: ?[%°][CF]?)?\\K " DASH " (?=" MINUS
        "\\d)|\\b(?i:won|lost|score[ds]?|beat|leads?|ended|final)\\b[^.\\d]*\\d+\\K " DASH
        " (?=\\d))", "to"},
    {NUMERIC, "^\\p{L}+ \\d+\\K " DASH "(?= \\d)(?! [\\d.]+ ?[%°])", ","},
    {NUMERIC, "(?:\\d(?: ?[apAP]\\.?[mM]\\.?| ?[%°][CF]?)|:\\d\\d|\\p{Sc}[\\d.,]+[kKmM]?)\\K " DASH
        " (?=\\p{Sc}?-?\\d|noon)", "to"},
    {NUMERIC, "(?<![\\d.,])([\\d.,]+)\\K " DASH " (?=(\\d[\\d.,]*))", "{rising 1 2} to"},
    {NUMERIC, "(?<=\\d) - (?=[\\d.]+(?! \\p{L}|[\\d.]))", "minus"},
    {NUMERIC, "(?:(?<![\\p{L}\\d]|\\w-)\\d++[\\d.,:]*|[" VULGAR_FRACTIONS
        "]|\\dT[\\d:]+)(?: ?[apAP]\\.?[mM]\\.?| ?[%°][CF]?| ?[a-zA-Z]{1,3}(?=" DASH
        "\\d+ ?[a-zA-Z])|" TH "|[kKM])?\\K" DASH "(?=\\p{Sc}?" MINUS "?\\.?\\d|noon)", "to"},
    {NUMERIC, "(?<=\\p{L})-(?=\\d)", ""},
    {0, "(?i:blood|type|group)\\b[^.]*?\\b(?:AB|[ABO])\\K(?:(\\+)|(" MINUS "))(?![\\w+])",
        "{1?positive}{2?negative}"},
    {0, "\\b[A-F]\\K" MINUS "(?![\\p{L}\\d]| (?:and|or|to) )", "minus"},
    {0, "\\b[A-G]\\K#(?!\\w)", "sharp"},
    {0, "(?<!\\S)-(-)?(?=\\p{L})", "dash{1? dash}"},
    {0, "(?<!\\S)#(?=\\p{L})", "hashtag"},

    /* Roman numerals. */
    {0, "\\b(?:(?:King|Queen|Pope|Emperor|Empress|Tsar|Czar|Kaiser|Prince|Pharaoh|Sultan)(?: " NAME
        "){1,2} |(?:^|(?<=\\bof |\\bunder ))" RULERS " |" RULERS
        " (?!I (?!of |reigned|ruled|died)|I['’][^s]|[IVX]\\. \\p{Lu}))\\K(?![LC])" ROMAN,
        "the{regnal 1}"},
    {0, "\\b" RULERS "(?: [A-Z]\\.)?(?: " NAME "){1,2},? \\K(?:III?|IV)" END, "the{regnal 0}"},
    {0, "\\b(?:" PARTS " (?![LC]\\b|I['’][^s]|(?<=Mark |Book )I \\p{Ll})|(?i:" PARTS
        ") (?=[IVXL]{2}|[IV]" CLAUSE_END "|I (?:diabetes|error|cancer|trial|of)\\b))\\K" ROMAN,
        "{roman 1}"},
    {0, "\\b" ROMAN "(?:th)?(?= (?i:century|dynasty|olympiad|corps))(?<!\\bI)", "{regnal 1}"},
    {0, "\\b\\p{Lu}\\p{Ll}{2,}(?<!The|Her|His|Give|Start) \\K(?:IV|VI|XI|XX|(?<!^The )V" CLAUSE_END
        ")" END "(?! (?:drip|line|fluid|bag))", "{roman 0}"},
    {0, "\\b(?!IV\\b|VI\\b|XI\\b|XX+\\b|XX+L\\b)(?:[IVX]{2,}|[MDCLXVI]{5,}|MM[IVX]+)" END,
        "{roman 0}"},
    {0, "(?:(?<=\\()[ivx]+(?=\\))(?<!\\(x|\\(v)|\\b(?:iii?|viii?)\\b|^I(?=\\. \\p{Lu}))",
        "{roman 0}"},

    /* Street addresses and abbreviations. */
    {0, "(?:\\d+ (?:[NSEW]{1,2}\\.? )?(?:" NAME " ){1,3}|\\d" TH " )\\K(?:St|Dr)\\b" INNER_STOP,
        "{street 0}"},
    {0, "(?<=[\\p{Ll},] )" NAME " \\K(?:St|Dr)\\b" INNER_STOP
        "(?! (?!Apt|Suite|[NS][EW]\\b)\\p{Lu})", "{street 0}"},
    {0, START "[A-Z][A-Za-z]{1,3}\\b\\.?(?= (?!" OPENER ")\\p{Lu})", "{title 0}"},
    {0, "(?:" NAME "|\\d" TH ") \\K[A-Za-z]{2,4}\\b" INNER_STOP, "{street 0}"},
    {0, "\\bDr\\b" INNER_STOP, "Doctor"},
    {0, "\\b(?:\\d+ \\K[NSEW]{1,2}\\b\\.?(?= (?:\\p{Lu}\\p{Ll}|\\d+" TH "))|" STREET
        "\\.? \\K[NS][EW]\\b)", "{bearing 0}"},
    {0, "\\b(?i:winds?|gusts?|breeze|heading|facing|from the|to the|mph|km/h)\\b(?::| is| are|"
        " from| the| out| of)* \\K[NSEW]{1,3}\\b(?![.'’-]\\w)", "{bearing 0}"},
    {0, "\\b[NSEW]{1,3}(?= (?i:winds?|breeze)\\b| of )", "{bearing 0}"},
    {0, "\\b(?:in|to|from|of|near|at) (?:\\p{Lu}\\p{Ll}+\\.? ){0,2}\\p{Lu}\\p{Ll}+, \\K(?!OK|MD|"
        "ID)[A-Z]{2}\\b", "{state 0}"},
    {0, START "(?<!\\d |\\.)([A-Za-z]{1,4}\\b\\.?):?(?= ?[#+(]?\\d| [IVX]{2,}\\b| [A-Z]\\d)",
        "{label 1}"},
    {0, START "(?<![/.])[A-Za-z]+(?:\\.[A-Za-z]\\b)*(?:/[A-Za-z]*+|[12]\\b)?+" END INNER_STOP
        "(?<!\\.(?=\\w))", "{abbreviation 0}"},
    {0, "\\p{Ll} \\Kv\\.?(?= \\p{Lu})", "versus"},
    {0, START "(?<!\\.)[A-Za-z](?:\\.[A-Za-z]" END ")+" INNER_STOP "(?!\\.?\\w)", "{characters 0}"},
    {0, START "(?<!['’&])([A-Z])\\.(?=( " OPENER ")| \\p{Lu})", "{characters 1}{2?,}"},
    {0, START "(?:A(?=[&+/\\d]|-(?!\\p{Ll}{5})| ?[=<>])|a(?= ?[-+*/=<>!^&|]+ ?\\p{L}\\b| ?[=<>²³]|"
        " [-+*/] \\d| !=))", "{characters 0}"},

    /* Letters and digits mixed, and whatever numbers and symbols remain. */
    {NUMERIC, START "(?=[A-Z\\d-]*(?:\\d[A-Z]+\\d|[A-Z]\\d+[A-Z]+\\d|"
        "[A-Z]\\d+[A-Z]{2}))[A-Z\\d]{5,}(?:-[A-Z\\d]+)*" END, "{characters 0}"},
    {NUMERIC, START "(?=[a-f\\d]*\\d[a-f]+\\d)[a-f\\d]{6,}(?:-[a-f\\d]{4,})*" END,
        "{characters 0}"},
    {0, START "(?!(?:SIM|PIN|LAN|WAN|TOP|WIN)\\d)[A-Z]{2,3}(?=\\d|[₀-₉]|&[A-Z]\\b)",
        "{characters 0}"},
    {NUMERIC, "(?:(?<=[A-Z])\\d{3,}|(?<=[A-Z]-)\\d{5,})(?![.,]?\\d)", "{digits 0}"},
    {NUMERIC, "\\b(?:(?i:in|since|year|of|circa) |AD )\\K10\\d\\d(?<!1000|1024)"
        "(?=[,.;)]? (?!\\p{Ll}+s\\b)|[.)]?$)", "{pairs 0}"},
    {NUMERIC, "(?<=\\w )(?<![Ii]n |[Tt]he |[Ss]ince |[Bb]y |until |from |of |and |"
        "\\d )\\d{4}(?= (?!(?:was|is|has|as|its|his|this|plus|unless)\\b)(?:\\p{Ll}+s|people|"
        "feet)\\b)", "{number 0}"},
    {NUMERIC, "(?<![\\d.,])" YEAR "(?![\\d%°]|[.,]\\d)", "{pairs 1}"},
    {NUMERIC, PLAIN_NUMBER, "{number 0}"},
    {NUMERIC, "(⁻)([⁰¹²³⁴⁵⁶⁷⁸⁹]{1,9})|(?![²³](?![⁰¹²³⁴⁵⁶⁷⁸⁹]))(?<=\\d|\\b\\p{L}|\\))()"
        "([⁰¹²³⁴⁵⁶⁷⁸⁹]{1,9})", "to the power of{1? minus}{small 2}{small 4}"},
    {NUMERIC, "[₀-₉]{1,9}|(?![²³](?![⁰¹²³⁴⁵⁶⁷⁸⁹]))[⁰¹²³⁴⁵⁶⁷⁸⁹]{1,9}|[①-⑩Ⅰ-Ⅻ]", "{small 0}"},
    {0, "(?:(?<=[\\p{L}\\d])|(?<![^ (])(?=.\\p{Ll}|.NET))\\.(?=[\\p{L}\\d])", "dot"},
    {0, "[^ A-Za-z.,]", "{symbol 0}"},
    {0, NULL, NULL},
};
/* clang-format on */

_Static_assert(COUNT_OF(token_kinds) <= MAX_KINDS, "MAX_KINDS is too small");
