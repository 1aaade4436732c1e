/* The routes that take a file: OpenAI's transcriptions and translations, and the codec's two. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/base/words.h"
#include "src/convert/job.h"
#include "src/servers/http/routes.h"
#include "src/servers/http/stated_length.h"
#include "src/speech/stt/transcript.h"
#include "src/store/opening.h"

#define TEXT "text/plain; charset=utf-8"
#define BYTES "application/octet-stream"

enum { MOST_SECONDS = 2 * 3600 };

static const char *const booleans[] = {"false", "true", NULL};

typedef struct {
    Settings settings;
    Job job;
} Upload;

static int convert(Exchange *exchange, void *context, Output *output, Stopper stopper)
{
    Upload *upload = context;
    upload->job.settings = &upload->settings;
    upload->job.stopper = stopper;
    if (check_stated_length(&upload->job, exchange->body.descriptor, output->error) < 0)
        return -1;
    lseek(exchange->body.descriptor, 0, SEEK_SET);
    Input *input =
        input_adopt(fcntl(exchange->body.descriptor, F_DUPFD_CLOEXEC, 0), "file", output->error);
    if (!input)
        return -1;
    input->quiet = true;
    const int result = convert_stream(&upload->job, input, output);
    /* A streamed reply has sent its headers already. */
    if (output->seekable) {
        snprintf(exchange->warning, sizeof exchange->warning, "%s", input->first_warning);
        make_printable(exchange->warning);
    }
    input_close(input);
    return result;
}

static int read_time(Exchange *exchange, const char *name, double *seconds)
{
    const char *value = request_field(exchange, name);
    return !value || parse_time(value, seconds)
               ? 0
               : REFUSE(exchange, name, "%s must be a time, as in 90.5 or 1:30", name);
}

static int choose(Exchange *exchange, const char *name, const char *const *words, int usual)
{
    const char *value = request_field(exchange, name);
    const int choice = value ? word_find(words, value) : usual;
    return choice >= 0 ? choice
                       : REFUSE(exchange, name, "%s must be %s, not %.64s", name,
                                word_list(words).text, value);
}

static int begin_upload(Exchange *exchange, Upload *upload)
{
    const SharedModels *models = exchange->models;
    *upload = (Upload){models->settings,
                       {.sample_format = PCM_S16,
                        .codec = models->codec,
                        .recognition.detector = models->detector,
                        .most_seconds = MOST_SECONDS}};
    const int mono = choose(exchange, "mono", booleans, false);
    upload->job.input.mono = mono > 0;
    if (mono < 0 || read_time(exchange, "start", &upload->job.input.span.start) < 0 ||
        read_time(exchange, "duration", &upload->job.input.span.duration) < 0)
        return -1;
    if (exchange->fields && !exchange->has_file)
        return REFUSE(exchange, "file", "the form has no field named file");
    return exchange->body.written > 0 ? 0 : REFUSE(exchange, "file", "the file is empty");
}

static int read_recognition_options(Exchange *exchange, Job *job)
{
    RecognitionModels *recognition = &job->recognition;
    const char *temperature = request_field(exchange, "temperature"),
               *language = request_field(exchange, "language");
    RecognitionOptions *options = &recognition->options;
    if (shared_models_recognition(exchange->models, recognition, &exchange->error) < 0)
        return -1;
    char *end = "";
    options->temperature = temperature ? strtof(temperature, &end) : 0;
    options->language = language ? language : options->language;
    options->prompt = request_field(exchange, "prompt");
    if (*end || !(options->temperature >= 0 && options->temperature <= 1))
        return REFUSE(exchange, "temperature", "temperature must be a number from 0 to 1");
    const int split = choose(exchange, "split_channels", booleans, false);
    options->channels = split > 0 ? CHANNELS_SPLIT : CHANNELS_MIXED;
    job->input.mono |= split == 0 && request_field(exchange, "split_channels");
    return split < 0 ? -1 : recognizer_check(recognition->recognizer, options, &exchange->error);
}

/* Some clients leave the brackets off the field's name. */
static int read_word_times(Exchange *exchange, TranscriptForm form, RecognitionOptions *options)
{
    static const char *const names[] = {"timestamp_granularities[]", "timestamp_granularities"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *wanted = request_field(exchange, names[i]);
        options->word_times |= wanted && strstr(wanted, "word");
    }
    return options->word_times && form != TRANSCRIPT_JSON
               ? REFUSE(exchange, names[0],
                        "word times need the response_format verbose_json, without stream")
               : 0;
}

enum MHD_Result serve_recognition(Exchange *exchange)
{
    static const char *const forms[] = {"text", "srt", "vtt", "verbose_json", "json", NULL};
    static const char *const types[] = {TEXT,
                                        TEXT,
                                        "text/vtt; charset=utf-8",
                                        "application/json",
                                        "application/json",
                                        "text/event-stream"};
    Upload upload;
    const bool good = begin_upload(exchange, &upload) == 0 &&
                      read_recognition_options(exchange, &upload.job) == 0;
    const int wanted =
        good ? choose(exchange, "response_format", forms, TRANSCRIPT_BRIEF_JSON) : -1;
    const int events = wanted < 0 ? -1 : choose(exchange, "stream", booleans, false);
    const int form = events ? TRANSCRIPT_EVENTS : wanted;
    RecognitionOptions *options = &upload.job.recognition.options;
    if (events < 0 || read_word_times(exchange, form, options) < 0)
        return reply_failure(exchange, 0);
    options->translate = exchange->route->translates;
    upload.job.output_format = FORMAT_TRANSCRIPT + form;
    return reply_by_task(exchange,
                         &(TaskPlan){JOB_RECOGNITION, events ? DELIVER_AS_MADE : DELIVER_WHOLE,
                                     types[form], convert, &upload, sizeof upload});
}

/* A client may choose the server's codec or a built-in one, but may never name a folder. */
static int read_codec_options(Exchange *exchange, Upload *upload)
{
    const char *model = request_field(exchange, "model"),
               *codebooks = request_field(exchange, "codebooks");
    const char *own = speechcodec_model_name(upload->job.codec);
    long long count = upload->settings.codec.codebooks;
    if (codebooks && !parse_integer(codebooks, 1, SPEECHCODEC_MAX_CODEBOOKS, &count))
        return REFUSE(exchange, "codebooks", "codebooks must be a whole number from 1 to %d",
                      SPEECHCODEC_MAX_CODEBOOKS);
    if (model && strcmp(model, own) != 0 && !is_builtin(model))
        return REFUSE(exchange, "model", "there is no codec \"%.64s\" here; this server's is %s",
                      model, own);
    if (model && (strcmp(model, own) != 0 || is_builtin(upload->settings.codec.model)))
        snprintf(upload->settings.codec.model, SETTING_TEXT_SIZE, "%s", model);
    upload->job.model_chosen = model;
    upload->job.codebooks_chosen = codebooks;
    upload->settings.codec.codebooks = (int)count;
    snprintf(upload->settings.codebooks_place, SETTING_TEXT_SIZE, "codebooks");
    return 0;
}

static int read_stream_options(Exchange *exchange, Upload *upload)
{
    static const char *const sounds[] = {SOUND_NAMES, NULL}, *const inputs[] = {"auto", "packets",
                                                                                NULL};
    const bool usual = encoder_flags(&upload->settings, false);
    int sound, packets, denoise;
    if (choose(exchange, "stream_version", (const char *const[]){"2", NULL}, 0) < 0 ||
        (sound = choose(exchange, "sound", sounds, upload->settings.codec.sound)) < 0 ||
        (packets = choose(exchange, "input_format", inputs, 0)) < 0 ||
        (denoise = choose(exchange, "denoise", booleans, usual)) < 0)
        return -1;
    upload->job.denoise_chosen = denoise && !usual;
    upload->settings.codec.denoise = denoise;
    upload->settings.codec.sound = sound;
    upload->job.input.format = packets ? INPUT_PACKETS : INPUT_BY_CONTENT;
    return 0;
}

enum MHD_Result serve_codec(Exchange *exchange)
{
    static const char *const formats[] = {CODEC_FORMAT_NAMES, NULL};
    static const char *const types[] = {"audio/wav",       "audio/flac", "audio/ogg", "audio/ogg",
                                        "audio/mpeg",      "audio/mp4",  "audio/aac", BYTES,
                                        "application/ogg", BYTES,        BYTES,       BYTES,
                                        "image/png",       TEXT};
    Upload upload;
    const bool good = begin_upload(exchange, &upload) == 0 &&
                      read_codec_options(exchange, &upload) == 0 &&
                      read_stream_options(exchange, &upload) == 0;
    const int format = upload.job.output_format =
        good ? choose(exchange, "format", formats,
                      exchange->route->encodes ? FORMAT_SPCH : AUDIO_WAV)
             : -1;
    const int music =
        format < 0 ? -1
                   : choose(exchange, "keep_music", booleans, job_keeps_music_unasked(&upload.job));
    upload.job.input.keep_music = music > 0;
    return music < 0 ? reply_failure(exchange, 0)
                     : reply_by_task(exchange, &(TaskPlan){JOB_CODEC, DELIVER_WHOLE, types[format],
                                                           convert, &upload, sizeof upload});
}
