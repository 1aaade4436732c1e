#include "src/speech/text/vocabulary.h"

#include "src/base/words.h"
#include "src/speech/text/characters.h"

/* clang-format off */
const Term units[] = {
    {"% pct", "percent|percent"}, {"‰", "per mille|per mille"}, {"pp", "percentage point"},
    {"ppm", "part per million|parts per million"}, {"ppb", "part per billion|parts per billion"},
    {"° º deg", "degree"}, {"°C ºC ˚C ℃ °c C degC", "degree Celsius|degrees Celsius"},
    {"°F ºF ˚F ℉ °f F degF", "degree Fahrenheit|degrees Fahrenheit"}, {"K °K", "kelvin|kelvin"},
    {"¢ ct", "cent"}, {"rad", "radian"}, {"px", "pixel"}, {"pt pts", "point"}, {"pcs", "piece"},
    /* Length, area and volume. */
    {"nm", "nanometer"}, {"µm μm", "micrometer"}, {"mm", "millimeter"}, {"cm", "centimeter"},
    {"m", "meter"}, {"km kms Km KM", "kilometer"}, {"in ″", "inch|inches"}, {"ft ′", "foot|feet"},
    {"yd yds", "yard"}, {"mi", "mile"}, {"nmi", "nautical mile"}, {"ly", "light year"},
    {"ha", "hectare"}, {"sqm ㎡", "square meter"}, {"sqft", "square foot|square feet"},
    {"µl µL μl μL", "microliter"}, {"ml mL", "milliliter"}, {"cl cL", "centiliter"},
    {"dl dL", "deciliter"}, {"l L ltr", "liter"}, {"cc", "cubic centimeter"}, {"gal", "gallon"},
    {"qt", "quart"}, {"tsp Tsp", "teaspoon"}, {"tbsp Tbsp tbs", "tablespoon"},
    {"CCF", "hundred cubic feet|hundred cubic feet"},
    /* Mass, force and pressure. */
    {"µg μg ug mcg", "microgram"}, {"mg", "milligram"}, {"g", "gram"},
    {"kg kgs Kg KG", "kilogram"}, {"t", "ton"}, {"oz", "ounce"}, {"lb lbs", "pound"},
    {"mol", "mole"}, {"mmol", "millimole"}, {"IU", "international unit"}, {"N", "newton"},
    {"kN", "kilonewton"}, {"Nm", "newton meter"}, {"Pa", "pascal"}, {"hPa", "hectopascal"},
    {"kPa", "kilopascal"}, {"MPa", "megapascal"}, {"mbar", "millibar"}, {"cbar", "centibar"},
    {"atm", "atmosphere"}, {"psi", "P S I|P S I"},
    {"inHg", "inch of mercury|inches of mercury"},
    {"mmHg", "millimeter of mercury|millimeters of mercury"},
    /* Time and rates. */
    {"ns", "nanosecond"}, {"µs μs", "microsecond"}, {"ms msec", "millisecond"},
    {"s sec secs", "second"}, {"min mins", "minute"}, {"h hr hrs", "hour"}, {"d", "day"},
    {"wk wks", "week"}, {"mo mos mth", "month"}, {"yr yrs", "year"},
    {"mph MPH", "mile per hour|miles per hour"},
    {"kph kmh", "kilometer per hour|kilometers per hour"}, {"kn kt kts", "knot"},
    {"mpg MPG", "mile per gallon|miles per gallon"}, {"rpm RPM", "R P M|R P M"},
    {"bpm BPM", "beat per minute|beats per minute"},
    {"wpm WPM", "word per minute|words per minute"},
    {"fps FPS", "frame per second|frames per second"},
    {"gpm", "gallon per minute|gallons per minute"}, {"dpi DPI", "dot per inch|dots per inch"},
    {"Hz hz", "hertz|hertz"}, {"kHz KHz khz", "kilohertz|kilohertz"},
    {"MHz Mhz mhz", "megahertz|megahertz"}, {"GHz Ghz ghz", "gigahertz|gigahertz"},
    /* Energy, electricity, light and sound. */
    {"mW", "milliwatt"}, {"W w", "watt"}, {"kW KW kw", "kilowatt"}, {"MW", "megawatt"},
    {"GW", "gigawatt"}, {"TW", "terawatt"}, {"kWp", "kilowatt peak|kilowatts peak"},
    {"mWh", "milliwatt hour"}, {"Wh", "watt hour"}, {"kWh KWh kwh KWH Kwh", "kilowatt hour"},
    {"MWh", "megawatt hour"}, {"GWh", "gigawatt hour"}, {"TWh", "terawatt hour"},
    {"J", "joule"}, {"kJ", "kilojoule"}, {"MJ", "megajoule"}, {"GJ", "gigajoule"},
    {"cal Cal", "calorie"}, {"kcal", "kilocalorie"}, {"eV", "electron volt"},
    {"hp HP bhp", "horsepower|horsepower"}, {"µV μV", "microvolt"}, {"mV", "millivolt"},
    {"V v", "volt"}, {"kV", "kilovolt"}, {"VAC", "volt A C|volts A C"},
    {"VDC", "volt D C|volts D C"}, {"VA", "volt amp"}, {"kVA", "kilovolt amp"},
    {"µA μA", "microamp"}, {"mA", "milliamp"}, {"A", "amp"}, {"mAh mah", "milliamp hour"},
    {"Ah", "amp hour"}, {"\u03A9 \u2126", "ohm"}, {"k\u03A9 k\u2126", "kilo ohm"},
    {"M\u03A9 M\u2126", "mega ohm"}, {"pF", "picofarad"}, {"nF", "nanofarad"},
    {"µF μF uF", "microfarad"}, {"µS μS", "microsiemens|microsiemens"}, {"lx", "lux|lux"},
    {"lm", "lumen"}, {"cd", "candela"}, {"dB db", "decibel"}, {"dBA", "D B A.|D B A."},
    {"dBm", "D B M|D B M"}, {"Bq", "becquerel"}, {"µSv μSv", "microsievert"},
    {"mSv", "millisievert"},
    /* Data. */
    {"kB KB kb", "kilobyte"}, {"MB mb", "megabyte"}, {"GB gb", "gigabyte"}, {"TB tb", "terabyte"},
    {"PB", "petabyte"}, {"KiB", "kibibyte"}, {"MiB", "mebibyte"}, {"GiB", "gibibyte"},
    {"TiB", "tebibyte"}, {"kbit Kb", "kilobit"}, {"Mbit Mb", "megabit"}, {"Gbit Gb", "gigabit"},
    {"bps", "bit per second|bits per second"},
    {"kbps Kbps", "kilobit per second|kilobits per second"},
    {"Mbps mbps", "megabit per second|megabits per second"},
    {"Gbps gbps", "gigabit per second|gigabits per second"}, {"MP", "megapixel"},
    {NULL, NULL}};

const Term currencies[] = {
    {"$", "dollar/cent"}, {"US$ USD", "U S dollar/cent"}, {"C$ CA$ CAD", "Canadian dollar/cent"},
    {"A$ AU$ AUD", "Australian dollar/cent"}, {"NZ$ NZD", "New Zealand dollar/cent"},
    {"HK$ HKD", "Hong Kong dollar/cent"}, {"S$ SGD", "Singapore dollar/cent"},
    {"£ GBP", "pound/penny|pence"}, {"€ EUR", "euro/cent"}, {"¥ ￥ JPY", "yen|yen"},
    {"CNY RMB", "yuan|yuan"}, {"₹ INR Rs", "rupee"}, {"₩ KRW", "Korean won|Korean won"},
    {"₽ RUB", "ruble"}, {"₺", "lira|lira"}, {"₪ ILS", "shekel"}, {"₱", "peso"},
    {"MX$ MXN", "Mexican peso"}, {"R$ BRL", "Brazilian real|Brazilian reals"},
    {"CHF", "Swiss franc"}, {"SEK", "Swedish krona|Swedish kronor"}, {"kr", "krone|kroner"},
    {"NOK", "Norwegian krone|Norwegian kroner"}, {"DKK", "Danish krone|Danish kroner"},
    {"PLN zł", "zloty|zloty"}, {"CZK Kč", "Czech crown"}, {"ZAR", "rand|rand"},
    {"₴ UAH", "hryvnia"}, {"₦", "naira|naira"}, {"฿", "baht|baht"}, {"₫", "dong|dong"},
    {"₿ BTC", "bitcoin|bitcoin"},
    {NULL, NULL}};

const Term scales[] = {
    {"k K thousand", "thousand"}, {"m M mn MM mln million Million", "million"},
    {"b B bn Bn bln billion Billion", "billion"}, {"T tn trillion Trillion", "trillion"},
    {"lakh", "lakh"}, {"crore", "crore"},
    {NULL, NULL}};

/* Those with a full stop need it, and the others may have one. */
const Term abbreviations[] = {
    {"Mr MR", "Mister"}, {"Mrs MRS", "Missus"}, {"Ms", "Miz"}, {"Jr", "Junior"}, {"Sr", "Senior"},
    {"Esq", "Esquire"}, {"Ph.D PhD", "P H D"}, {"PhDs", "P H D's"}, {"MSc", "M S C"},
    {"BSc", "B S C"}, {"vs Vs VS.", "versus"}, {"etc", "et cetera"},
    {"approx Approx", "approximately"}, {"e.g E.g eg.", "for example"}, {"i.e I.e ie.", "that is"},
    {"cf.", "compare"}, {"viz.", "namely"}, {"a.k.a aka", "A. K A."}, {"Inc", "Incorporated"},
    {"Ltd", "Limited"}, {"Corp.", "Corporation"}, {"Co.", "Company"}, {"Bros", "Brothers"},
    {"dept Dept", "department"}, {"govt Govt", "government"}, {"Univ.", "University"},
    {"Assn", "Association"}, {"intl Intl", "international"}, {"natl Natl", "national"},
    {"misc Misc", "miscellaneous"}, {"avg Avg", "average"}, {"qty Qty", "quantity"},
    {"amt Amt", "amount"}, {"appt Appt", "appointment"}, {"acct Acct", "account"},
    {"attn Attn", "attention"}, {"incl Incl", "including"}, {"excl Excl", "excluding"},
    {"esp.", "especially"}, {"est.", "estimated"}, {"max.", "maximum"}, {"min. Min.", "minimum"},
    {"msg Msg", "message"}, {"pkg Pkg", "package"}, {"mtg Mtg", "meeting"}, {"mgr Mgr", "manager"},
    {"pls plz", "please"}, {"thx Thx", "thanks"}, {"tmrw", "tomorrow"}, {"hrs", "hours"},
    {"mins", "minutes"}, {"yrs", "years"}, {"Blvd", "Boulevard"}, {"Ave.", "Avenue"},
    {"Rd", "Road"}, {"Hwy hwy", "Highway"}, {"Pkwy", "Parkway"}, {"Bldg", "Building"},
    {"w/o W/o", "without"}, {"w/ W/", "with"}, {"b/c", "because"}, {"c/o", "care of"},
    {"n/a N/A", "not applicable"}, {"y/o", "years old"}, {"A/C a/c", "A. C"}, {"I/O", "I O"},
    {"and/or", "and or"}, {"he/she", "he or she"}, {"his/her", "his or her"},
    {"him/her", "him or her"}, {"yes/no Yes/No", "yes or no"}, {"on/off On/Off", "on off"},
    {"WWI WW1", "World War one"}, {"WWII WW2", "World War two"}, {"AAA", "triple A."},
    {"IEEE", "I triple E"}, {"NAACP", "N double A. C P"}, {"NCAA", "N C double A."},
    {"Ctrl CTRL ctrl", "control"}, {"Cmd", "command"}, {"Esc", "escape"}, {"Xmas", "Christmas"},
    {"iOS", "I O S"}, {"macOS MacOS", "mac O S"}, {"IoT", "I O T"}, {"pH", "P H"},
    {"PoE", "P O E"}, {"HVAC", "H vac"}, {"JPEG JPG jpeg jpg", "J peg"}, {"MPEG", "M peg"},
    {"OLED", "O led"}, {"SQLite", "S Q lite"}, {"YoY", "year over year"},
    {NULL, NULL}};

/* Before a name. */
const Term titles[] = {
    {"Dr DR.", "Doctor"}, {"Drs", "Doctors"}, {"Prof", "Professor"}, {"St ST.", "Saint"},
    {"Mt", "Mount"}, {"Ft", "Fort"}, {"Gov.", "Governor"}, {"Sen.", "Senator"},
    {"Rep.", "Representative"}, {"Pres.", "President"}, {"Gen.", "General"}, {"Col.", "Colonel"},
    {"Maj.", "Major"}, {"Capt", "Captain"}, {"Lt", "Lieutenant"}, {"Sgt", "Sergeant"},
    {"Cpl", "Corporal"}, {"Pvt", "Private"}, {"Adm.", "Admiral"}, {"Cmdr", "Commander"},
    {"Rev.", "Reverend"}, {"Fr.", "Father"}, {"Hon.", "Honorable"}, {"Det.", "Detective"},
    {"Supt", "Superintendent"}, {"Mme", "Madame"},
    {NULL, NULL}};

/* Before a number. */
const Term labels[] = {
    {"No. no. NO. Nr", "number"}, {"Nos.", "numbers"}, {"p. pg", "page"}, {"pp", "pages"},
    {"Fig fig.", "figure"}, {"Figs.", "figures"}, {"Ch ch Chap.", "chapter"},
    {"Vol vol", "volume"}, {"Sec. sec. Sect.", "section"}, {"para. Para.", "paragraph"},
    {"Art. art.", "article"}, {"Eq eq", "equation"}, {"Ep ep", "episode"}, {"Op.", "opus"},
    {"Apt apt. APT", "apartment"}, {"Ste", "suite"}, {"Rm rm.", "room"}, {"Fl.", "floor"},
    {"Ext ext", "extension"}, {"Tel tel", "telephone"}, {"Ref ref", "reference"},
    {"Rte Rt.", "route"}, {"Ver ver v.", "version"}, {"c. ca.", "circa"}, {"b.", "born"},
    {"d.", "died"}, {"Est.", "established"}, {"Exp exp", "expires"}, {"Mk", "Mark"},
    {NULL, NULL}};

/* After a name. */
const Term streets[] = {
    {"St ST st", "Street"}, {"Sts", "Streets"}, {"Dr", "Drive"}, {"Ave Av AVE", "Avenue"},
    {"Ln", "Lane"}, {"Ct", "Court"}, {"Pl", "Place"}, {"Sq", "Square"}, {"Ter", "Terrace"},
    {"Cir", "Circle"}, {"Cres", "Crescent"}, {"Trl", "Trail"}, {"Fwy", "Freeway"},
    {"Expy", "Expressway"}, {"RD", "Road"},
    {NULL, NULL}};

const Term states[] = {
    {"AL", "Alabama"}, {"AK", "Alaska"}, {"AZ", "Arizona"}, {"AR", "Arkansas"},
    {"CA", "California"}, {"CO", "Colorado"}, {"CT", "Connecticut"}, {"DE", "Delaware"},
    {"DC", "D C"}, {"FL", "Florida"}, {"GA", "Georgia"}, {"HI", "Hawaii"}, {"ID", "Idaho"},
    {"IL", "Illinois"}, {"IN", "Indiana"}, {"IA", "Iowa"}, {"KS", "Kansas"}, {"KY", "Kentucky"},
    {"LA", "Louisiana"}, {"ME", "Maine"}, {"MD", "Maryland"}, {"MA", "Massachusetts"},
    {"MI", "Michigan"}, {"MN", "Minnesota"}, {"MS", "Mississippi"}, {"MO", "Missouri"},
    {"MT", "Montana"}, {"NE", "Nebraska"}, {"NV", "Nevada"}, {"NH", "New Hampshire"},
    {"NJ", "New Jersey"}, {"NM", "New Mexico"}, {"NY", "New York"}, {"NC", "North Carolina"},
    {"ND", "North Dakota"}, {"OH", "Ohio"}, {"OK", "Oklahoma"}, {"OR", "Oregon"},
    {"PA", "Pennsylvania"}, {"RI", "Rhode Island"}, {"SC", "South Carolina"},
    {"SD", "South Dakota"}, {"TN", "Tennessee"}, {"TX", "Texas"}, {"UT", "Utah"},
    {"VT", "Vermont"}, {"VA", "Virginia"}, {"WA", "Washington"}, {"WV", "West Virginia"},
    {"WI", "Wisconsin"}, {"WY", "Wyoming"},
    {NULL, NULL}};

const Term bearings[] = {
    {"N", "north"}, {"S", "south"}, {"E", "east"}, {"W", "west"}, {"NE", "northeast"},
    {"NW", "northwest"}, {"SE", "southeast"}, {"SW", "southwest"}, {"NNE", "north northeast"},
    {"ENE", "east northeast"}, {"ESE", "east southeast"}, {"SSE", "south southeast"},
    {"SSW", "south southwest"}, {"WSW", "west southwest"}, {"WNW", "west northwest"},
    {"NNW", "north northwest"},
    {NULL, NULL}};

/* Speech Dispatcher's names for keys, where they are not plain words. */
const Term keys[] = {
    {"kp", "keypad"}, {"prior", "page up"}, {"next", "page down"}, {"num", "numb"},
    {NULL, NULL}};

const Term months[] = {
    {"jan", "January"}, {"feb", "February"}, {"mar", "March"}, {"apr", "April"}, {"may", "May"},
    {"jun", "June"}, {"jul", "July"}, {"aug", "August"}, {"sep", "September"}, {"oct", "October"},
    {"nov", "November"}, {"dec", "December"},
    {NULL, NULL}};

const Term weekdays[] = {
    {"mon", "Monday"}, {"tue", "Tuesday"}, {"wed", "Wednesday"}, {"thu", "Thursday"},
    {"fri", "Friday"}, {"sat", "Saturday"}, {"sun", "Sunday"},
    {NULL, NULL}};

#define ALL .level = PUNCTUATION_ALL
#define MOST .level = PUNCTUATION_MOST
#define SOME .level = PUNCTUATION_SOME

static const Symbol symbols[] = {
    {U".", "dot", "", ALL}, {U",", "comma", "", ALL}, {U"?", "question mark", "", ALL},
    {U"!", "exclamation mark", "", ALL}, {U"'‘’", "apostrophe", "", ALL},
    {U"…", "ellipsis", "", ALL}, {U":", "colon", "", MOST}, {U";", "semicolon", "", MOST},
    {U"\"“”„«»", "quote", "", MOST}, {U"-‐‑", "dash", "", MOST}, {U"–", "en dash", "", MOST},
    {U"—", "em dash", "", MOST}, {U"(", "left paren", "", MOST}, {U")", "right paren", "", MOST},
    {U"[", "left bracket", "", MOST}, {U"]", "right bracket", "", MOST},
    {U"{", "left brace", "", MOST}, {U"}", "right brace", "", MOST}, {U"`", "backtick", "", MOST},
    {U"_", "underscore", "", SOME}, {U"|", "bar", "", SOME}, {U"•", "bullet", "", SOME},
    {U"·", "middle dot", "", SOME}, {U"™", "trademark", "", SOME}, {U"®", "registered", "", SOME},
    {U"/⁄", "slash", SOME}, {U"\\", "backslash", SOME}, {U"@", "at", SOME}, {U"#", "hash", SOME},
    {U"%", "percent", SOME}, {U"&", "and", SOME}, {U"*∗", "star", SOME}, {U"+➕", "plus", SOME},
    {U"=", "equals", SOME}, {U"^", "caret", SOME}, {U"~", "tilde", SOME},
    {U"<", "less than", SOME}, {U">", "greater than", SOME}, {U"$", "dollar", SOME},
    {U"→⇒⟶⟹➡➔➜", "right arrow", "to", SOME}, {U"←⇐⟵⬅", "left arrow", SOME},
    {U"↑⬆▲", "up arrow", "up", SOME}, {U"↓⬇▼", "down arrow", "down", SOME},
    {U"↔⇔⟷⇄", "two way arrow", "to and from", SOME}, {U"§", "section", SOME},
    {U"²", "superscript two", "squared", SOME}, {U"³", "superscript three", "cubed", SOME},
    {U"£", "pound", SOME}, {U"€", "euro", SOME}, {U"¥", "yen", SOME}, {U"₹", "rupee", SOME},
    {U"¢", "cents", SOME}, {U"°", "degrees", SOME}, {U"℃", "degrees Celsius", SOME},
    {U"℉", "degrees Fahrenheit", SOME}, {U"‰", "per mille", SOME}, {U"¶", "paragraph", SOME},
    {U"№", "number", SOME}, {U"©", "copyright", SOME}, {U"†", "dagger", SOME},
    {U"‡", "double dagger", SOME}, {U"′", "prime", SOME}, {U"″", "double prime", SOME},
    {U"✓✔✅☑", "check mark", SOME}, {U"✗✘✕❌❎☒", "cross mark", SOME}, {U"⚠", "warning", SOME},
    {U"★⭐", "star", SOME}, {U"☆", "empty star", SOME}, {U"♯", "sharp", SOME}, {U"♭", "flat", SOME},
    {U"♀", "female", SOME}, {U"♂", "male", SOME}, {U"⌘", "command", SOME}, {U"⌥", "option", SOME},
    {U"⇧", "shift", SOME}, {U"−➖", "minus", SOME}, {U"±", "plus or minus", SOME},
    {U"∓", "minus or plus", SOME}, {U"×⋅✖", "times", SOME}, {U"÷➗", "divided by", SOME},
    {U"≤⩽≦", "less than or equal to", SOME}, {U"≥⩾≧", "greater than or equal to", SOME},
    {U"≠", "is not equal to", SOME}, {U"≈≃≅∼", "approximately", SOME},
    {U"≡", "is identical to", SOME}, {U"≪", "much less than", SOME},
    {U"≫", "much greater than", SOME}, {U"∝", "is proportional to", SOME},
    {U"√", "square root of", SOME}, {U"∛", "cube root of", SOME}, {U"∞", "infinity", SOME},
    {U"∑", "sum of", SOME}, {U"∏", "product of", SOME}, {U"∫", "integral of", SOME},
    {U"∂", "partial", SOME}, {U"∇", "nabla", SOME}, {U"∈", "is in", SOME},
    {U"∉", "is not in", SOME}, {U"⊂⊆", "is a subset of", SOME}, {U"∪", "union", SOME},
    {U"∩", "intersection", SOME}, {U"∅", "empty set", SOME}, {U"∀", "for all", SOME},
    {U"∃", "there exists", SOME}, {U"¬", "not", SOME}, {U"∧", "and", SOME}, {U"∨", "or", SOME},
    {U"∴", "therefore", SOME}, {U"∠", "angle", SOME}, {U"⊥", "is perpendicular to", SOME},
    {U"∥", "is parallel to", SOME}, {U"⌀", "diameter", SOME},
    {U"α", "alpha", ALL}, {U"β", "beta", ALL}, {U"γΓ", "gamma", ALL}, {U"δΔ∆", "delta", ALL},
    {U"ε", "epsilon", ALL}, {U"ζ", "zeta", ALL}, {U"η", "eta", ALL}, {U"θΘ", "theta", ALL},
    {U"κ", "kappa", ALL}, {U"λΛ", "lambda", ALL}, {U"µμ", "mu", ALL}, {U"ν", "nu", ALL},
    {U"ξ", "xi", ALL}, {U"πΠ", "pi", ALL}, {U"ρ", "rho", ALL}, {U"σΣ", "sigma", ALL},
    {U"τ", "tau", ALL}, {U"φΦ", "phi", ALL}, {U"χ", "chi", ALL}, {U"ψΨ", "psi", ALL},
    {U"ω\u03A9\u2126", "omega", ALL},
};
/* clang-format on */

const char *meaning_of(const Term *list, Text spelling)
{
    for (; list->spellings; list++)
        if (has_word(list->spellings, spelling))
            return list->meaning;
    return NULL;
}

const Symbol *symbol_for(uint32_t character)
{
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        if (is_among(character, symbols[i].characters))
            return &symbols[i];
    return NULL;
}
