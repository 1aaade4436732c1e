#include "src/speech/tts/saved_voices.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "models/base/utf8.h"
#include "src/formats/detect.h"
#include "src/store/opening.h"

#define EXTENSION ".npy"

enum { MAX_NAME = 64 };

const char *saved_voice_codec(const Settings *settings)
{
    return kind_of_model(settings->codec.model) == MODEL_CODEC ? settings->codec.model : MOSS_NANO;
}

static bool is_valid_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if ((uint8_t)*at < ' ' || *at == '/')
            return false;
    return *name && *name != '.' && strlen(name) <= MAX_NAME &&
           utf8_valid_size(text_of(name)) == strlen(name);
}

static bool find_saved(Path *path, const Settings *settings, const char *name)
{
    Path store;
    for (int i = 0; is_valid_name(name) && store_folder(&store, settings, i); i++) {
        *path = path_format("%s/voices/%s" EXTENSION, store.text, name);
        if (access(path->text, F_OK) == 0)
            return true;
    }
    return false;
}

bool saved_voice_exists(const Settings *settings, const char *name)
{
    Path path;
    return find_saved(&path, settings, name);
}

typedef struct {
    FrameSink base;
    SavedVoice *voice;
    const CodeSource *source;
    const CodedStream *stream;
} Collector;

static int begin(FrameSink *base, const CodedStream *stream)
{
    Collector *collector = (Collector *)base;
    const CodeSource *source = collector->source;
    collector->stream = stream;
    if (!is_same_model(stream->model, source->model))
        return INPUT_FAIL(source->input, "was made by another model, %s, and a voice needs %s",
                          speechcodec_model_name(stream->model),
                          speechcodec_model_name(source->model));
    return keep_codebooks(&collector->voice->codebooks, stream, collector->source->input->error);
}

/* The model was trained without a clip's last, partial frame. */
static int collect(FrameSink *base, const SpeechcodecFrame *frame)
{
    const Collector *collector = (Collector *)base;
    const CodeSource *source = collector->source;
    const CodedStream *stream = collector->stream;
    SavedVoice *voice = collector->voice;
    if (!frame->codebooks || (stream->length >= 0 &&
                              speechcodec_frames_to_samples(source->model, voice->frames + 1,
                                                            stream->format.rate) > stream->length))
        return 0;
    if (voice->frames == MAX_REFERENCE_FRAMES)
        return INPUT_FAIL(source->input,
                          "a voice's clip may last %.0f s at most; 5 to 15 s is usual",
                          MAX_REFERENCE_FRAMES * frame_seconds(source->model));
    memcpy(voice->codes + voice->frames++ * voice->codebooks, frame->codes,
           voice->codebooks * sizeof *frame->codes);
    return 0;
}

static int read_clip(SavedVoice *voice, Input *input, const Settings *settings)
{
    const InputOptions by_content = {0};
    Detection detection;
    SpeechcodecModel *codec;
    if (detect_input(&detection, input, &by_content) < 0)
        return -1;
    if (open_codec(&codec, settings, saved_voice_codec(settings), input->error) < 0)
        return -1;
    Collector collector = {{begin, collect, sink_do_nothing, NULL, NULL}, voice, NULL, NULL};
    const CodeSource source = {.input = input,
                               .model = codec,
                               .codebooks = MOSS_CODEBOOKS,
                               .sink = &collector.base,
                               .radio = &settings->radio};
    collector.source = &source;
    voice->frames = voice->codebooks = 0;
    const int result = detection.read_codes ? detection.read_codes(&source)
                                            : code_audio(&source, &detection, &by_content, NULL);
    speechcodec_model_close(codec);
    if (result < 0 || error_is_set(input->error))
        return -1;
    return voice->frames > 0 ? 0 : INPUT_FAIL(input, "is too short to take a voice from");
}

int saved_voice_load(SavedVoice *voice, const Settings *settings, const char *name, Error *error)
{
    Path path;
    const bool saved = find_saved(&path, settings, name);
    if (!saved && is_valid_name(name) && access(name, F_OK) < 0)
        return FAIL(
            error,
            "%s is neither a saved voice nor a file; save one with: speechd --save-voice NAME CLIP",
            name);
    Input *input = input_open(saved ? path.text : name, error);
    const int result = input ? read_clip(voice, input, settings) : -1;
    input_close(input);
    return result;
}

static int write_codes(const SavedVoice *voice, Output *output)
{
    FrameSink *sink = bare_writer_create(output, true);
    if (!sink)
        return -1;
    int result = sink->begin(sink, &(CodedStream){.codebooks = voice->codebooks});
    for (int i = 0; result == 0 && i < voice->frames; i++) {
        SpeechcodecFrame frame = {.codebooks = voice->codebooks};
        memcpy(frame.codes, voice->codes + i * frame.codebooks,
               frame.codebooks * sizeof *frame.codes);
        result = sink->frame(sink, &frame);
    }
    result = result < 0 || sink->finish(sink) < 0 ? -1 : output_commit(output);
    sink->destroy(sink);
    return result;
}

int saved_voice_save(const Settings *settings, const char *name, const char *clip, Error *error)
{
    if (!is_valid_name(name))
        return FAIL_FOR(
            FAULT_CALL, error,
            "a voice's name has up to %d bytes, no slash, and no dot in front; %s is not one",
            MAX_NAME, name);
    SavedVoice voice;
    Path folder;
    Input *input = input_open(clip, error);
    const bool ready = input && read_clip(&voice, input, settings) == 0 &&
                       store_prepare(&folder, settings, "voices", error) == 0;
    input_close(input);
    if (!ready)
        return -1;
    const Path path = path_format("%s/%s" EXTENSION, folder.text, name);
    const bool replacing = access(path.text, F_OK) == 0;
    Output output;
    const int result =
        output_open(&output, path.text, NULL, error) < 0 ? -1 : write_codes(&voice, &output);
    output_close(&output);
    if (result == 0)
        log_note("%s the voice %s: %s", replacing ? "replaced" : "saved", name, path.text);
    return result;
}

void saved_voices_list(const Settings *settings, SavedVoiceVisitor visit, void *context)
{
    Path store, found;
    for (int i = 0; store_folder(&store, settings, i); i++) {
        if (store_is_repeated(settings, i))
            continue;
        const Path folder = path_format("%s/voices", store.text);
        struct dirent **entries = NULL;
        const int count = scandir(folder.text, &entries, NULL, alphasort);
        for (int j = 0; j < count; j++) {
            const char *file = entries[j]->d_name;
            const Path name =
                path_format("%.*s", (int)(strlen(file) - strnlen(file, strlen(EXTENSION))), file);
            if (find_saved(&found, settings, name.text) &&
                strcmp(found.text, path_format("%s/%s", folder.text, file).text) == 0)
                visit(context, name.text, found.text);
            free(entries[j]);
        }
        free(entries);
    }
}
