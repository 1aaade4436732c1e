/* The settings. One table gives their defaults, their limits and their printed form. */
#ifndef SETTINGS_SETTINGS_H
#define SETTINGS_SETTINGS_H

#include <stdio.h>

#include "models/base/error.h"
#include "src/codec/speechcodec.h"

/* The model of bare codes, unless one is named. It must never change. */
#define BARE_CODES_MODEL "builtin-1"
/* The name for the newest built-in model. */
#define NEWEST_MODEL "builtin"

enum { SETTING_TEXT_SIZE = 1024 };
/* The further value of a boolean or a number whose default is "auto". */
enum { SETTING_AUTO = -1 };

typedef char SettingText[SETTING_TEXT_SIZE];

/* The table of modes; the first is the default. src/live/mode_NAME.c defines each as mode_NAME. */
#define FOR_EACH_MODE(ROW) ROW(loop) ROW(link) ROW(relay) ROW(radio) ROW(assistant) ROW(serve)
#define MODE_NAME(name) #name,

/* The choices of codec.precision, after "auto". */
enum { SETTING_INT8 = 1, SETTING_F32 };

typedef enum { SOUND_AUTO, SOUND_NATURAL, SOUND_REFERENCE } Sound;
#define SOUND_NAMES "auto", "natural", "reference"

typedef struct {
    SettingText input, output;
    int rate, channels; /* 0 lets the device choose */
    int latency_ms, margin_ms;
    int volume, levelling, start_muted; /* these need no new devices */
} AudioSettings;

/* A setting with a list of choices holds the index of its choice. */
typedef struct {
    SettingText model;
    int codebooks, cpu, precision, conceal, sound, threads;
    int denoise; /* true, false or SETTING_AUTO */
} CodecSettings;

typedef struct {
    SettingText listen, peer, key_file, name;
    int insecure, redundancy, packet_ms, skip_pauses, cancel_echo, room, tones;
} LinkSettings;

typedef enum { PTT_MANUAL, PTT_VOX } PttKind;

/* At 1200 baud, shorter packets spend too much time on keying up. */
enum { RADIO_PACKET_MS = 1040 };
enum { RADIO_MAX_SIZE = 255 }; /* LoRa's largest payload */
enum { MOST_VOLUME = 400 };

typedef struct {
    SettingText tnc, callsign, key_file;
    int serial_rate, packet_ms, ptt, limit_s;
    int port, packet_bytes, plain_codes;
    int parity;             /* in percent, or SETTING_AUTO */
    int air_rate, keyup_ms; /* 0 goes by whether there is a call sign */
} RadioSettings;

typedef struct {
    SettingText model, name, command, language, url, key_file, dictionary;
    int rate, volume; /* in percent */
    int timeout_s;
} VoiceSettings;

typedef struct {
    int mode; /* an index into the table of modes */
    AudioSettings audio;
    CodecSettings codec;
    LinkSettings link;
    RadioSettings radio;
    VoiceSettings voice;
    struct {
        SettingText model, language;
    } recognizer;
    struct {
        SettingText model, prompt, url, key_file;
        int pause_ms, timeout_s;
    } assistant;
    struct {
        SettingText listen, key_file;
        int deadline_s;
    } http;
    struct {
        SettingText listen;
        int deadline_s;
    } wyoming;
    struct {
        SettingText command;
    } hooks;
    struct {
        SettingText folder;
    } store;
    struct {
        SettingText socket;
    } control;
    struct {
        int level; /* a LogLevel */
    } log;
    SettingText codebooks_place; /* where codec.codebooks was set */
} Settings;

typedef struct {
    /* VALUE_WORDS is a list of strings, joined into `text` with shell quoting. */
    enum { VALUE_NUMBER, VALUE_BOOLEAN, VALUE_TEXT, VALUE_WORDS, VALUE_OTHER } type;
    double number;
    const char *text;
} SettingValue;

void settings_init(Settings *settings);

/* `place`, such as "FILE:LINE", prefixes any error message. */
int settings_assign(Settings *settings, const char *key, SettingValue value, const char *place,
                    Error *error);
/* Whether `key` is known, and takes text. */
bool setting_takes_text(const char *key);
bool setting_takes_words(const char *key);
/* Whether some key starts with `name` and a dot. */
bool is_setting_group(const char *name);

/* Prints every setting in the form of a settings file. Below LEVEL_DEBUG, it hides secrets. */
void settings_print(const Settings *settings, FILE *out);

/* codec.cpu, codec.precision and codec.threads as model flags. They apply to every model. */
unsigned settings_model_flags(const Settings *settings);
/* codec.sound and codec.conceal as a decoder's flags. */
unsigned decoder_flags(const Settings *settings);

#endif
