#include "src/settings/settings.h"

#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <string.h>

#include "src/base/key.h"
#include "src/base/path.h"
#include "src/base/words.h"

typedef enum { KIND_INTEGER, KIND_BOOLEAN, KIND_CHOICE, KIND_TEXT } Kind;

typedef struct {
    const char *key;
    size_t offset;
    Kind kind;
    int initial, least, most;
    bool zero_is_automatic, takes_words, is_path, may_hold_secrets;
    const char *initial_text;
    const char *const *choices; /* `initial` is the default's index */
} Setting;

#define KEY(member) #member, offsetof(Settings, member)
#define CHOICES(...)                                                                               \
    KIND_CHOICE, .choices = (const char *const[])                                                  \
    {                                                                                              \
        __VA_ARGS__, NULL                                                                          \
    }

/* The keys of a group stay together. */
static const Setting table[] = {
    {KEY(mode), KIND_CHOICE, .choices = (const char *const[]){FOR_EACH_MODE(MODE_NAME) NULL}},
    {KEY(audio.input), KIND_TEXT, .initial_text = "default"},
    {KEY(audio.output), KIND_TEXT, .initial_text = "default"},
    {KEY(audio.rate), KIND_INTEGER, .least = 8000, .most = 192000, .zero_is_automatic = true},
    {KEY(audio.channels), KIND_INTEGER, .least = 1, .most = 64, .zero_is_automatic = true},
    {KEY(audio.latency_ms), KIND_INTEGER, .initial = 30, .least = 5, .most = 500},
    {KEY(audio.margin_ms), KIND_INTEGER, .initial = 40, .least = 10, .most = 500},
    {KEY(audio.volume), KIND_INTEGER, .initial = 100, .least = 0, .most = MOST_VOLUME},
    {KEY(audio.levelling), KIND_BOOLEAN, .initial = false},
    {KEY(audio.start_muted), KIND_BOOLEAN, .initial = false},
    {KEY(codec.model), KIND_TEXT, .initial_text = NEWEST_MODEL, .is_path = true},
    {KEY(codec.codebooks), KIND_INTEGER, .initial = 16, .least = 1, .most = 16},
    {KEY(codec.cpu), CHOICES("auto", "c", "avx2", "avx512", "neon", "sse4")},
    {KEY(codec.precision), CHOICES("auto", "int8", "f32")},
    {KEY(codec.conceal), CHOICES("heads", "repeat")},
    {KEY(codec.sound), CHOICES(SOUND_NAMES)},
    {KEY(codec.denoise), KIND_BOOLEAN, .initial = SETTING_AUTO},
    {KEY(codec.threads), KIND_INTEGER, .initial = 4, .least = 1, .most = 1024},
    {KEY(link.listen), KIND_TEXT, .initial_text = ""},
    {KEY(link.peer), KIND_TEXT, .initial_text = ""},
    {KEY(link.key_file), KIND_TEXT, .initial_text = "", .is_path = true},
    {KEY(link.insecure), KIND_BOOLEAN, .initial = false},
    {KEY(link.redundancy), KIND_INTEGER, .initial = 2, .least = 0, .most = 8},
    {KEY(link.packet_ms), KIND_INTEGER, .initial = 80, .least = 80, .most = 720},
    {KEY(link.skip_pauses), KIND_BOOLEAN, .initial = true},
    {KEY(link.cancel_echo), KIND_BOOLEAN, .initial = true},
    {KEY(link.room), KIND_BOOLEAN, .initial = false},
    {KEY(link.name), KIND_TEXT, .initial_text = ""},
    {KEY(link.tones), KIND_BOOLEAN, .initial = true},
    {KEY(radio.tnc), KIND_TEXT, .initial_text = "", .is_path = true},
    {KEY(radio.serial_rate), KIND_INTEGER, .initial = 115200, .least = 1200, .most = 4000000},
    {KEY(radio.port), KIND_INTEGER, .least = 0, .most = 15},
    {KEY(radio.callsign), KIND_TEXT, .initial_text = ""},
    {KEY(radio.ptt), CHOICES("manual", "vox")},
    {KEY(radio.limit_s), KIND_INTEGER, .initial = 180, .least = 1, .most = 3600},
    {KEY(radio.packet_ms), KIND_INTEGER, .initial = RADIO_PACKET_MS, .least = 80, .most = 4000},
    {KEY(radio.packet_bytes), KIND_INTEGER, .initial = RADIO_MAX_SIZE, .least = 80,
     .most = RADIO_MAX_SIZE},
    {KEY(radio.parity), KIND_INTEGER, .initial = SETTING_AUTO, .least = 0, .most = 200},
    {KEY(radio.plain_codes), KIND_BOOLEAN, .initial = false},
    {KEY(radio.air_rate), KIND_INTEGER, .least = 100, .most = 10000000, .zero_is_automatic = true},
    {KEY(radio.keyup_ms), KIND_INTEGER, .least = 1, .most = 5000, .zero_is_automatic = true},
    {KEY(radio.key_file), KIND_TEXT, .initial_text = "", .is_path = true},
    {KEY(voice.model), KIND_TEXT, .initial_text = "", .is_path = true},
    {KEY(voice.name), KIND_TEXT, .initial_text = "", .is_path = true},
    {KEY(voice.command), KIND_TEXT, .initial_text = "", .takes_words = true,
     .may_hold_secrets = true},
    {KEY(voice.url), KIND_TEXT, .initial_text = "", .may_hold_secrets = true},
    {KEY(voice.key_file), KIND_TEXT, .initial_text = "", .is_path = true},
    {KEY(voice.timeout_s), KIND_INTEGER, .initial = 30, .least = 1, .most = 3600},
    {KEY(voice.language), KIND_TEXT, .initial_text = "en"},
    {KEY(voice.rate), KIND_INTEGER, .initial = 100, .least = 25, .most = 400},
    {KEY(voice.volume), KIND_INTEGER, .initial = 100, .least = 0, .most = 200},
    {KEY(voice.dictionary), KIND_TEXT, .initial_text = "", .is_path = true},
    {KEY(recognizer.model), KIND_TEXT, .initial_text = "", .is_path = true},
    {KEY(recognizer.language), KIND_TEXT, .initial_text = ""},
    {KEY(assistant.model), KIND_TEXT, .initial_text = "", .is_path = true},
    {KEY(assistant.prompt), KIND_TEXT, .initial_text = ""},
    {KEY(assistant.pause_ms), KIND_INTEGER, .initial = 480, .least = 240, .most = 5000},
    {KEY(assistant.url), KIND_TEXT, .initial_text = "", .may_hold_secrets = true},
    {KEY(assistant.key_file), KIND_TEXT, .initial_text = "", .is_path = true},
    {KEY(assistant.timeout_s), KIND_INTEGER, .initial = 60, .least = 1, .most = 3600},
    {KEY(http.listen), KIND_TEXT, .initial_text = ""},
    {KEY(http.key_file), KIND_TEXT, .initial_text = "", .is_path = true},
    {KEY(http.deadline_s), KIND_INTEGER, .initial = 7200, .least = 1, .most = 604800},
    {KEY(wyoming.listen), KIND_TEXT, .initial_text = ""},
    {KEY(wyoming.deadline_s), KIND_INTEGER, .initial = 7200, .least = 1, .most = 604800},
    {KEY(hooks.command), KIND_TEXT, .initial_text = "", .takes_words = true,
     .may_hold_secrets = true},
    {KEY(store.folder), KIND_TEXT, .initial_text = "", .is_path = true},
    {KEY(control.socket), KIND_TEXT, .initial_text = "", .is_path = true},
    {KEY(log.level), CHOICES(LEVEL_NAMES), .initial = LEVEL_INFO},
};

static void *field(const Settings *settings, const Setting *setting)
{
    return (char *)settings + setting->offset;
}

void settings_init(Settings *settings)
{
    memset(settings, 0, sizeof *settings);
    for (const Setting *setting = table; setting < table + COUNT_OF(table); setting++) {
        if (setting->kind == KIND_TEXT)
            snprintf(field(settings, setting), SETTING_TEXT_SIZE, "%s", setting->initial_text);
        else
            *(int *)field(settings, setting) = setting->initial;
    }
}

static const Setting *find(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (strcmp(table[i].key, key) == 0)
            return &table[i];
    return NULL;
}

bool setting_takes_text(const char *key)
{
    const Setting *setting = find(key);
    return setting && (setting->kind == KIND_TEXT || setting->kind == KIND_CHOICE);
}

bool setting_takes_words(const char *key)
{
    const Setting *setting = find(key);
    return setting && setting->takes_words;
}

bool is_setting_group(const char *name)
{
    for (size_t i = 0, length = strlen(name); i < COUNT_OF(table); i++)
        if (strncmp(table[i].key, name, length) == 0 && table[i].key[length] == '.')
            return true;
    return false;
}

static const char *without_group(const char *key)
{
    const char *dot = strrchr(key, '.');
    return dot ? dot + 1 : key;
}

/* For "did you mean". The right name in the wrong group, or in no group, is a near miss. */
static const char *nearest_key(const char *typed)
{
    const char *nearest = NULL;
    int least = INT_MAX;
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        const int whole = 2 * word_distance(typed, table[i].key);
        const int last = 3 * word_distance(without_group(typed), without_group(table[i].key)) + 3;
        if (whole < least || last < least) {
            least = whole < last ? whole : last;
            nearest = table[i].key;
        }
    }
    return nearest;
}

static bool is_auto(const Setting *setting, SettingValue value)
{
    return setting->initial == SETTING_AUTO && value.type == VALUE_TEXT &&
           strcmp(value.text, "auto") == 0;
}

static int assign_integer(int *target, const Setting *setting, SettingValue value,
                          const char *place, Error *error)
{
    const double x = value.number;
    const bool in_range =
        (x >= setting->least && x <= setting->most) || (x == 0 && setting->zero_is_automatic);
    if (is_auto(setting, value) || (value.type == VALUE_NUMBER && in_range && x == floor(x))) {
        *target = is_auto(setting, value) ? SETTING_AUTO : (int)x;
        return 0;
    }
    char given[64] = "text";
    if (value.type == VALUE_NUMBER)
        snprintf(given, sizeof given, "%.15g", x);
    return FAIL(error, "%s: %s must be %sa whole number from %d to %d, not %s", place, setting->key,
                setting->zero_is_automatic         ? "0 or "
                : setting->initial == SETTING_AUTO ? "\"auto\" or "
                                                   : "",
                setting->least, setting->most,
                value.type == VALUE_BOOLEAN ? "true or false"
                : value.type >= VALUE_WORDS ? "a list or group"
                                            : given);
}

static int assign_boolean(int *target, const Setting *setting, SettingValue value,
                          const char *place, Error *error)
{
    const bool has_auto = setting->initial == SETTING_AUTO;
    if (value.type == VALUE_BOOLEAN)
        *target = value.number != 0;
    else if (is_auto(setting, value))
        *target = SETTING_AUTO;
    else
        return FAIL(error, "%s: %s must be %s", place, setting->key,
                    has_auto ? "true, false or \"auto\"" : "true or false");
    return 0;
}

static int assign_text(void *target, const Setting *setting, SettingValue value, const char *place,
                       Error *error)
{
    if (setting->kind == KIND_CHOICE) {
        const int choice = value.type == VALUE_TEXT ? word_find(setting->choices, value.text) : -1;
        if (choice < 0)
            return FAIL(error, "%s: %s must be %s, not %.64s", place, setting->key,
                        word_list(setting->choices).text,
                        value.type == VALUE_TEXT ? value.text : "a value without quotes");
        *(int *)target = choice;
        return 0;
    }
    if (value.type != VALUE_TEXT && (value.type != VALUE_WORDS || !setting->takes_words))
        return FAIL(error, "%s: %s must be text in double quotes", place, setting->key);
    const Path path = setting->is_path ? expand_home(value.text) : (Path){""};
    value.text = *path.text ? path.text : value.text;
    if (strlen(value.text) >= SETTING_TEXT_SIZE)
        return FAIL(error, "%s: %s is longer than %d bytes", place, setting->key,
                    SETTING_TEXT_SIZE - 1);
    /* Zeros after the text let settings be compared as bytes. */
    memcpy(memset(target, 0, SETTING_TEXT_SIZE), value.text, strlen(value.text));
    return 0;
}

/* voice.command excludes voice.model and voice.url: the later assignment wins. */
static void clear_rival_voices(VoiceSettings *voice, const void *assigned)
{
    if (assigned == voice->model || assigned == voice->url)
        memset(voice->command, 0, SETTING_TEXT_SIZE);
    if (assigned == voice->command) {
        memset(voice->model, 0, SETTING_TEXT_SIZE);
        memset(voice->url, 0, SETTING_TEXT_SIZE);
    }
}

int settings_assign(Settings *settings, const char *key, SettingValue value, const char *place,
                    Error *error)
{
    const Setting *setting = find(key);
    if (!setting && is_setting_group(key))
        return FAIL(error, "%s: %s is a group, written as %s = { ... };", place, key, key);
    if (!setting)
        return FAIL(error, "%s: unknown setting %.100s; did you mean %s?", place, key,
                    nearest_key(key));
    if (field(settings, setting) == &settings->codec.codebooks)
        snprintf(settings->codebooks_place, SETTING_TEXT_SIZE, "%s", place);
    if (setting->kind == KIND_INTEGER)
        return assign_integer(field(settings, setting), setting, value, place, error);
    if (value.text && *value.text)
        clear_rival_voices(&settings->voice, field(settings, setting));
    return setting->kind == KIND_BOOLEAN
               ? assign_boolean(field(settings, setting), setting, value, place, error)
               : assign_text(field(settings, setting), setting, value, place, error);
}

static void print_quoted(const char *text, FILE *out)
{
    fputc('"', out);
    for (; *text; text++)
        fprintf(out,
                (unsigned char)*text < ' ' ? "\\x%02X"
                : strchr("\"\\", *text)    ? "\\%c"
                                           : "%c",
                *text);
    fputc('"', out);
}

static void print_text(const Settings *settings, const Setting *setting, FILE *out)
{
    SettingText text;
    memcpy(text, field(settings, setting), sizeof text);
    if (setting->may_hold_secrets && settings->log.level < LEVEL_DEBUG)
        hide_credentials(text);
    if (strcmp(text, field(settings, setting)) != 0)
        log_note("a * stands for a secret in %s; log.level = \"debug\" shows it", setting->key);
    print_quoted(text, out);
}

static void print_value(const Settings *settings, const Setting *setting, FILE *out)
{
    const int *number = field(settings, setting);
    if (setting->initial == SETTING_AUTO && *number == SETTING_AUTO)
        print_quoted("auto", out);
    else if (setting->kind == KIND_INTEGER)
        fprintf(out, "%d", *number);
    else if (setting->kind == KIND_BOOLEAN)
        fputs(*number ? "true" : "false", out);
    else if (setting->kind == KIND_CHOICE)
        print_quoted(setting->choices[*number], out);
    else
        print_text(settings, setting, out);
}

void settings_print(const Settings *settings, FILE *out)
{
    for (const Setting *setting = table; setting < table + COUNT_OF(table); setting++) {
        fprintf(out, "%s = ", setting->key);
        print_value(settings, setting, out);
        fputs(";\n", out);
    }
}

unsigned settings_model_flags(const Settings *settings)
{
    static const unsigned precisions[] = {0, SPEECHCODEC_PRECISION_INT8, SPEECHCODEC_PRECISION_F32};
    return settings->codec.cpu | precisions[settings->codec.precision] |
           SPEECHCODEC_THREADS(settings->codec.threads);
}

unsigned decoder_flags(const Settings *settings)
{
    static const unsigned sounds[] = {
        [SOUND_NATURAL] = SPEECHCODEC_NATURAL, [SOUND_REFERENCE] = SPEECHCODEC_REFERENCE};
    return sounds[settings->codec.sound] |
           (settings->codec.conceal ? SPEECHCODEC_CONCEAL_REPEAT : 0);
}
