#include "src/base/json.h"
#include "src/servers/wyoming/session.h"

/* Takes over `more`, which gives the further keys. */
static json_t *described(const char *name, const char *maker, json_t *more)
{
    json_t *entry = json_pack("{so so s{ss ss} sb ss}", "name", json_text(name), "description",
                              json_text(name), "attribution", "name", maker, "url", "", "installed",
                              true, "version", PACKAGE_VERSION);
    json_object_update_new(entry, more);
    return entry;
}

typedef struct {
    json_t *list;
    const char *language;
} Voices;

static void add_voice(void *context, const char *name, const char *path)
{
    (void)path;
    const Voices *voices = context;
    json_array_append_new(voices->list,
                          described(name, PACKAGE_NAME,
                                    json_pack("{s[o]}", "languages", json_text(voices->language))));
}

static json_t *describe_speech(const SharedModels *models)
{
    Voices voices = {json_array(), models->settings.voice.language};
    shared_models_list_voices(models, add_voice, &voices);
    return described(
        PACKAGE_NAME, PACKAGE_NAME,
        json_pack("{so sb}", "voices", voices.list, "supports_synthesize_streaming", true));
}

static json_t *describe_recognition(const Recognizer *recognizer)
{
    json_t *languages = json_array();
    for (int i = 0; recognizer_language(recognizer, i); i++)
        json_array_append_new(languages, json_string(recognizer_language(recognizer, i)));
    json_t *model =
        described(recognizer_name(recognizer), "OpenAI", json_pack("{so}", "languages", languages));
    return described(
        PACKAGE_NAME, PACKAGE_NAME,
        json_pack("{s[o] sb}", "models", model, "supports_transcript_streaming", true));
}

json_t *wyoming_info(const SharedModels *models)
{
    return json_pack("{s[o*] s[o*]}", "tts", models->voice ? describe_speech(models) : NULL, "asr",
                     models->recognizer ? describe_recognition(models->recognizer) : NULL);
}
