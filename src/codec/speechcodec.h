/*
 * libspeechcodec: streaming speech coding at 0.5 to 2 kbit/s. See speechcodec(3).
 *
 * Threads may share a model, which loads each of its parts when that is first used. Every other
 * object belongs to one stream and one thread at a time, and must be destroyed before its model is
 * closed. Nothing allocates after its creation, except a reset, and a reader, a player or a
 * recorder where a stream, its Opus or a second channel begins. A negative result is a
 * SpeechcodecError. Channels are interleaved, and a count of samples is for one channel.
 */
#ifndef SPEECHCODEC_H
#define SPEECHCODEC_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#ifdef SPEECHCODEC_BUILDING
#pragma GCC visibility push(default)
#endif

#define SPEECHCODEC_MAX_CODEBOOKS 16
#define SPEECHCODEC_CODE_BITS 10
#define SPEECHCODEC_HASH_SIZE 32
/* The most frames that one call of speechcodec_compress() takes. */
#define SPEECHCODEC_MAX_BLOCK_FRAMES 150

typedef struct SpeechcodecModel SpeechcodecModel;
typedef struct SpeechcodecEncoder SpeechcodecEncoder;
typedef struct SpeechcodecDecoder SpeechcodecDecoder;
typedef struct SpeechcodecCompressor SpeechcodecCompressor;

typedef enum {
    SPEECHCODEC_OK = 0,
    SPEECHCODEC_BAD_ARGUMENT = -1,
    SPEECHCODEC_NO_MEMORY = -2,
    SPEECHCODEC_BAD_MODEL = -3,
    SPEECHCODEC_UNSUPPORTED_CPU = -4,
    SPEECHCODEC_NOT_FINITE = -5,
    SPEECHCODEC_BUFFER_TOO_SMALL = -6,
    SPEECHCODEC_FINISHED = -7,
    SPEECHCODEC_NOT_IN_MODEL = -8,
    SPEECHCODEC_BAD_STREAM = -9,
    SPEECHCODEC_WRONG_MODEL = -10,
    SPEECHCODEC_IO_ERROR = -11,
    SPEECHCODEC_NOT_SEEKABLE = -12
} SpeechcodecError;

const char *speechcodec_strerror(int error);
const char *speechcodec_version(void);

/* A flag bears the mark of the calls that it is for, so that the others can refuse it. */
enum {
    SPEECHCODEC_FOR_MODEL = 1 << 26,
    SPEECHCODEC_FOR_ENCODER = 1 << 27,
    SPEECHCODEC_FOR_DECODER = 1 << 28,
    SPEECHCODEC_FOR_CODER = 1 << 29
};

/* Flags for speechcodec_model_open(). 0 means the model's own precision and the best kernels. */
enum {
    SPEECHCODEC_CPU_C = SPEECHCODEC_FOR_MODEL | 1,
    SPEECHCODEC_CPU_AVX2 = SPEECHCODEC_FOR_MODEL | 2,
    SPEECHCODEC_CPU_AVX512 = SPEECHCODEC_FOR_MODEL | 3,
    SPEECHCODEC_CPU_NEON = SPEECHCODEC_FOR_MODEL | 4,
    SPEECHCODEC_CPU_SSE4 = SPEECHCODEC_FOR_MODEL | 5,
    SPEECHCODEC_CPU_SIMD128 = SPEECHCODEC_FOR_MODEL | 6, /* WebAssembly */
    SPEECHCODEC_CPU_MASK = SPEECHCODEC_FOR_MODEL | 0xFF,
    SPEECHCODEC_PRECISION_F32 = SPEECHCODEC_FOR_MODEL | 0x100,
    SPEECHCODEC_PRECISION_INT8 = SPEECHCODEC_FOR_MODEL | 0x200,
    /* These have no effect, since only what is used is loaded. */
    SPEECHCODEC_NO_ENCODER = 0x400,
    SPEECHCODEC_NO_DECODER = 0x800,
    SPEECHCODEC_NO_HASH = 0x1000,
    SPEECHCODEC_WITH_NATURAL = 0x2000,
    SPEECHCODEC_NO_REFERENCE = 0x4000
};

/* A further flag: the most threads for a large model. Without it, one for each core up to four. */
#define SPEECHCODEC_THREADS(count) ((unsigned)(count) << 16)

/*
 * `name` is a built-in model's or a model's folder. NULL and "builtin" mean "builtin-1" for ever.
 * On failure the cause is written to `message`, unless `message_size` is 0.
 */
int speechcodec_model_open(SpeechcodecModel **model, const char *name, unsigned flags,
                           char *message, size_t message_size);

/* One of the files of a model's folder. */
typedef struct {
    const char *name;  /* as in "model.safetensors" */
    const void *bytes; /* which must outlast the model */
    size_t size;
} SpeechcodecFile;

/* Opens a model of a built-in family from memory. `id` is the hexadecimal SHA-256 of its
 * model.safetensors, and may be NULL if that file stores an id. */
int speechcodec_model_open_files(SpeechcodecModel **model, const SpeechcodecFile *files,
                                 size_t count, const char *id, unsigned flags, char *message,
                                 size_t message_size);
void speechcodec_model_close(SpeechcodecModel *model);

typedef enum {
    SPEECHCODEC_RATE = 0,
    SPEECHCODEC_CHANNELS = 1,
    SPEECHCODEC_FRAME_SAMPLES = 2,
    SPEECHCODEC_FEWEST_CODEBOOKS = 3,
    SPEECHCODEC_MOST_CODEBOOKS = 4,
    SPEECHCODEC_ENCODER_LOOKAHEAD = 5, /* samples needed past a frame's end before it is coded */
    SPEECHCODEC_DECODER_HOLDBACK = 6,  /* samples of a frame that come out with the next one */
    SPEECHCODEC_HAS_DETECTOR = 7,
    SPEECHCODEC_HAS_HEADS = 8, /* which a compressor needs */
    SPEECHCODEC_HAS_NATURAL = 9,
    SPEECHCODEC_HAS_DENOISER = 10,
    SPEECHCODEC_KERNELS = 11,          /* the SPEECHCODEC_CPU_ flag of those in use */
    SPEECHCODEC_EMBEDDING_VALUES = 12, /* for each frame; 0 if it gives no embeddings */
    SPEECHCODEC_SPEECH_ONLY = 13       /* it cannot code music */
} SpeechcodecProperty;

int speechcodec_model_get(const SpeechcodecModel *model, SpeechcodecProperty property);
const char *speechcodec_model_name(const SpeechcodecModel *model);
/* The model's id. Codes mean the same only to models with the same one. */
const uint8_t *speechcodec_model_hash(const SpeechcodecModel *model);
/* The cause, after a call that needed a part of the model has returned SPEECHCODEC_BAD_MODEL. */
const char *speechcodec_model_error(const SpeechcodecModel *model);

/*
 * This build's built-in models from index 0 on, oldest first, and then NULL. They have the flags of
 * `model`, and are closed with it.
 */
const SpeechcodecModel *speechcodec_model_builtin(const SpeechcodecModel *model, int index);
/* `model` or one of those, whichever has an id that starts with these bytes; or else NULL. */
const SpeechcodecModel *speechcodec_model_find(const SpeechcodecModel *model, const uint8_t *id,
                                               size_t size);

/* Flags for speechcodec_encoder_create(). */
enum {
    SPEECHCODEC_DETECT_SPEECH =
        SPEECHCODEC_FOR_ENCODER | 1, /* also run the speech detector; the codes are the same */
    /* Leave the noise out. Given to speechcodec_model_open(), it holds for all its encoders. */
    SPEECHCODEC_DENOISE = 0x8000
};
/*
 * A flag for an encoder or a decoder of a file: run the networks on several frames at once, and on
 * a second thread if the model may use one. The results are the same, but come up to 96 frames
 * late.
 */
enum { SPEECHCODEC_BATCH = SPEECHCODEC_FOR_CODER | 0x100 };

int speechcodec_encoder_create(SpeechcodecEncoder **encoder, const SpeechcodecModel *model,
                               unsigned flags);
void speechcodec_encoder_destroy(SpeechcodecEncoder *encoder);
/*
 * Takes any number of samples up to a frame's, with full scale at 1. Returns 1 if that completed a
 * frame, whose first `codebooks` codes are then in `codes`, and otherwise 0.
 */
int speechcodec_encode(SpeechcodecEncoder *encoder, const float *samples, size_t count,
                       uint16_t *codes, int codebooks);
/* Ends the stream. Call it until it returns 0: each 1 is one of the remaining frames. */
int speechcodec_encode_finish(SpeechcodecEncoder *encoder, uint16_t *codes, int codebooks);
/* The probability that the latest frame holds speech. Negative without SPEECHCODEC_DETECT_SPEECH.
 */
float speechcodec_encoder_activity(const SpeechcodecEncoder *encoder);

/* Flags for speechcodec_decoder_create(). 0 gives the model's best sound. */
enum {
    SPEECHCODEC_CONCEAL_REPEAT =
        SPEECHCODEC_FOR_DECODER | 1, /* repeat the last frame instead of predicting a lost one */
    SPEECHCODEC_NATURAL =
        SPEECHCODEC_FOR_DECODER | 2, /* fail if the model has no natural decoder */
    SPEECHCODEC_FULL_BAND =
        SPEECHCODEC_FOR_DECODER | 4, /* the natural decoder at 48 kHz, with sound above 8 kHz */
    SPEECHCODEC_REFERENCE =
        SPEECHCODEC_FOR_DECODER | 8 /* the decoder whose sound never changes, if there is one */
};

int speechcodec_decoder_create(SpeechcodecDecoder **decoder, const SpeechcodecModel *model,
                               unsigned flags);
void speechcodec_decoder_destroy(SpeechcodecDecoder *decoder);
/* As speechcodec_model_get(), but the rate, the frame and the holdback are the output's. */
int speechcodec_decoder_get(const SpeechcodecDecoder *decoder, SpeechcodecProperty property);
/*
 * Gives the source's bandwidth in Hz, or 0 for unknown, which is the default. From the next frame
 * on, a full-band decoder adds nothing above that. Other decoders ignore it.
 */
int speechcodec_decoder_set_bandwidth(SpeechcodecDecoder *decoder, int hertz);
/*
 * Decodes one frame, or conceals a lost one if `codes` is NULL. `samples` has room for a frame.
 * Returns the number of samples, which the first time is short by the holdback.
 */
int speechcodec_decode(SpeechcodecDecoder *decoder, const uint16_t *codes, int codebooks,
                       float *samples);
/*
 * Ends the stream, and returns the number of held-back samples now in `samples`. With
 * SPEECHCODEC_BATCH, call it until it returns 0.
 */
int speechcodec_decode_finish(SpeechcodecDecoder *decoder, float *samples);

/* A packet is one frame at 10 bits a code, high bit first, padded with zeros to whole bytes. */
#define SPEECHCODEC_PACKET_SIZE(codebooks) (((codebooks)*SPEECHCODEC_CODE_BITS + 7) / 8)

/* Both return the packet's size. */
int speechcodec_pack(uint8_t *packet, const uint16_t *codes, int codebooks);
int speechcodec_unpack(uint16_t *codes, const uint8_t *packet, int codebooks);

/* Range-codes blocks of frames without loss. Each block decodes by itself, on any machine. */
int speechcodec_compressor_create(SpeechcodecCompressor **compressor,
                                  const SpeechcodecModel *model);
void speechcodec_compressor_destroy(SpeechcodecCompressor *compressor);
/* `codes` is [frames][codebooks]. Returns the block's size. */
int speechcodec_compress(SpeechcodecCompressor *compressor, uint8_t *block, size_t capacity,
                         const uint16_t *codes, int frames, int codebooks);
/* Returns the number of frames recovered, which is less than `frames` if the block is cut short. */
int speechcodec_decompress(SpeechcodecCompressor *compressor, uint16_t *codes, int frames,
                           int codebooks, const uint8_t *block, size_t size);

/* A frame's codes, and what is known of its sound. All zeros is a lost frame. */
typedef struct {
    uint16_t codes[SPEECHCODEC_MAX_CODEBOOKS];
    int codebooks;  /* lower it to drop the later codes */
    int bandwidth;  /* of the source in Hz; 0 if it is not known */
    float activity; /* the probability of speech; negative if it is not known */
} SpeechcodecFrame;

/* How loud it is, from 0 for silence to 15, in steps of 6 dB, without decoding it. */
int speechcodec_frame_level(const SpeechcodecModel *model, const SpeechcodecFrame *frame);

/* The whole samples at `rate` that a number of frames cover. */
int64_t speechcodec_frames_to_samples(const SpeechcodecModel *model, int64_t frames, int rate);

/* An encoder for 4 to 384 kHz and 1 to 8 channels. `flags` are a SpeechcodecEncoder's. */
typedef struct SpeechcodecPcmEncoder SpeechcodecPcmEncoder;

int speechcodec_pcm_encoder_create(SpeechcodecPcmEncoder **encoder, const SpeechcodecModel *model,
                                   int rate, int channels, unsigned flags);
void speechcodec_pcm_encoder_destroy(SpeechcodecPcmEncoder *encoder);
/* Begins a new stream, whether or not the last one was finished. */
int speechcodec_pcm_encoder_reset(SpeechcodecPcmEncoder *encoder);
/* The capacity in frames that a call with `count` samples needs. Finishing counts as 0. */
size_t speechcodec_pcm_encoder_room(const SpeechcodecPcmEncoder *encoder, size_t count);
/* Each takes any number of samples, and returns the number of frames that they completed. */
int speechcodec_pcm_encode_float(SpeechcodecPcmEncoder *encoder, const float *samples, size_t count,
                                 SpeechcodecFrame *frames, size_t capacity);
int speechcodec_pcm_encode_int16(SpeechcodecPcmEncoder *encoder, const int16_t *samples,
                                 size_t count, SpeechcodecFrame *frames, size_t capacity);
int speechcodec_pcm_encode_finish(SpeechcodecPcmEncoder *encoder, SpeechcodecFrame *frames,
                                  size_t capacity);

/* builtin-1's SPEECHCODEC_EMBEDDING_VALUES. */
#define SPEECHCODEC_EMBEDDING_SIZE 70

/* Later calls also fill `embeddings`, [capacity][SPEECHCODEC_EMBEDDING_VALUES]. NULL stops that. */
int speechcodec_pcm_encoder_set_embeddings(SpeechcodecPcmEncoder *encoder, float *embeddings);
/* Later calls also give `tap` the audio, in the model's rate and channels. NULL stops that. */
typedef void (*SpeechcodecTap)(void *context, const float *samples, size_t count);
int speechcodec_pcm_encoder_set_tap(SpeechcodecPcmEncoder *encoder, SpeechcodecTap tap,
                                    void *context);

/* Likewise a decoder. Above 16 kHz, the natural one has the full band. */
typedef struct SpeechcodecPcmDecoder SpeechcodecPcmDecoder;

int speechcodec_pcm_decoder_create(SpeechcodecPcmDecoder **decoder, const SpeechcodecModel *model,
                                   int rate, int channels, unsigned flags);
void speechcodec_pcm_decoder_destroy(SpeechcodecPcmDecoder *decoder);
int speechcodec_pcm_decoder_reset(SpeechcodecPcmDecoder *decoder);
/* Cuts the stream's whole output to `length` samples, to drop the padding. -1 cuts nothing. */
int speechcodec_pcm_decoder_set_length(SpeechcodecPcmDecoder *decoder, int64_t length);
/* Later calls take the frames' values, unrounded, from `embeddings`,
 * [count][SPEECHCODEC_EMBEDDING_VALUES]. NULL stops that. */
int speechcodec_pcm_decoder_set_embeddings(SpeechcodecPcmDecoder *decoder, const float *embeddings);
/* The capacity in samples that a call with `count` frames needs. Finishing counts as 0. */
size_t speechcodec_pcm_decoder_room(const SpeechcodecPcmDecoder *decoder, size_t count);
/* Each returns the number of samples. NULL `frames` are `count` lost ones. */
int speechcodec_pcm_decode_float(SpeechcodecPcmDecoder *decoder, const SpeechcodecFrame *frames,
                                 size_t count, float *samples, size_t capacity);
int speechcodec_pcm_decode_int16(SpeechcodecPcmDecoder *decoder, const SpeechcodecFrame *frames,
                                 size_t count, int16_t *samples, size_t capacity);
int speechcodec_pcm_decode_finish_float(SpeechcodecPcmDecoder *decoder, float *samples,
                                        size_t capacity);
int speechcodec_pcm_decode_finish_int16(SpeechcodecPcmDecoder *decoder, int16_t *samples,
                                        size_t capacity);

/* A packet whose first byte states its own frames and codebooks. */
#define SPEECHCODEC_MAX_PACKET_FRAMES 16
#define SPEECHCODEC_MAX_PACKET_SIZE 321

/* The frames have equal codebooks, and none is lost. Returns the packet's size. */
int speechcodec_packet_write(uint8_t *packet, size_t capacity, const SpeechcodecFrame *frames,
                             size_t count);
int speechcodec_packet_size(uint8_t first_byte);
/* Returns the number of frames. A NULL packet gives one lost frame. */
int speechcodec_packet_read(SpeechcodecFrame *frames, size_t capacity, const uint8_t *packet,
                            size_t size);

#define SPEECHCODEC_MAX_OPUS_SIZE 1275
#define SPEECHCODEC_FULL_BALANCE 63

/* What a .spch stream may hold for a frame besides its codes. All zeros is nothing. */
typedef struct {
    const uint8_t *opus; /* a packet of 80 ms, which is played in place of the codes */
    size_t opus_size;
    int balance; /* from minus SPEECHCODEC_FULL_BALANCE, the left alone, to the right alone */
    /* If it has codebooks, the frame is the left channel and this the right, each at half level. */
    SpeechcodecFrame right;
} SpeechcodecExtras;

/* A .spch stream. A file may hold several, joined end to end. */
typedef struct {
    int version;        /* of the format; a writer takes 0, and writes the newest */
    int rate, channels; /* of the source audio */
    int codebooks;
    /* In source samples. A reader has -1 until a frame reaches past it. A writer ignores it. */
    int64_t length;
} SpeechcodecStream;

typedef struct SpeechcodecWriter SpeechcodecWriter;
/* Writes all the bytes, or returns a negative number. */
typedef int (*SpeechcodecWrite)(void *context, const void *bytes, size_t size);

int speechcodec_writer_create(SpeechcodecWriter **writer, const SpeechcodecModel *model,
                              SpeechcodecWrite write, void *context);
void speechcodec_writer_destroy(SpeechcodecWriter *writer);
int speechcodec_writer_begin(SpeechcodecWriter *writer, const SpeechcodecStream *stream);
#define SPEECHCODEC_MAX_TAG_BYTES 64000 /* of all a stream's tags, and 4 more for each */
#define SPEECHCODEC_MAX_PICTURE_SIZE 16000000
/* Adds "KEY=value", before the stream's first frame. */
int speechcodec_writer_add_tag(SpeechcodecWriter *writer, const char *tag);
/* Adds one picture block of FLAC (RFC 9639), after any tags and before the first frame. */
int speechcodec_writer_add_picture(SpeechcodecWriter *writer, const uint8_t *block, size_t size);
/* Lays an Opus packet of 80 ms over the next frame that is written. */
int speechcodec_writer_add_opus(SpeechcodecWriter *writer, const uint8_t *packet, size_t size);
/* Gives the next frame that is written all of its extras. */
int speechcodec_writer_add_extras(SpeechcodecWriter *writer, const SpeechcodecExtras *extras);
/* Codes past the stream's codebooks are dropped. */
int speechcodec_write(SpeechcodecWriter *writer, const SpeechcodecFrame *frames, size_t count);
/* `length` is the source's in samples, or -1 for whole frames. Another stream may then begin. */
int speechcodec_writer_end(SpeechcodecWriter *writer, int64_t length);

typedef struct SpeechcodecReader SpeechcodecReader;

/* Only `read` is required. */
typedef struct {
    /* Returns 1 to `size` bytes, 0 at the end, or a negative number. */
    ptrdiff_t (*read)(void *context, void *bytes, size_t size);
    /* Moves to a byte, counted from where reading began, or returns a negative number. */
    int (*seek)(void *context, int64_t offset);
    /* Is told of damage that the reader gets past. */
    void (*warn)(void *context, const char *message);
    void *context;
    int64_t size; /* in bytes; 0 if it is not known */
} SpeechcodecSource;

typedef enum { SPEECHCODEC_BEGIN = 1, SPEECHCODEC_FRAME = 2, SPEECHCODEC_END = 3 } SpeechcodecEvent;

/* It reads only the streams of `model`. With NULL, it reads those of every built-in model. */
int speechcodec_reader_create(SpeechcodecReader **reader, const SpeechcodecModel *model,
                              const SpeechcodecSource *source);
void speechcodec_reader_destroy(SpeechcodecReader *reader);
/* Offers a model for a stream that names `name`, or NULL if its header is lost. May return NULL. */
typedef const SpeechcodecModel *(*SpeechcodecFind)(void *context, const char *name);
/* Also reads streams of the built-in models, and of those that `find` gives, unless it is NULL. */
int speechcodec_reader_follow_models(SpeechcodecReader *reader, SpeechcodecFind find,
                                     void *context);
/* Returns a SpeechcodecEvent, or 0 after the last stream. Each is a BEGIN, FRAMEs and an END. */
int speechcodec_read(SpeechcodecReader *reader, SpeechcodecFrame *frame);
/* The stream of the latest event, and its model. */
const SpeechcodecModel *speechcodec_reader_model(const SpeechcodecReader *reader);
const SpeechcodecStream *speechcodec_reader_stream(const SpeechcodecReader *reader);
/* The time at which that stream begins, after any that are joined before it. */
double speechcodec_reader_stream_start(const SpeechcodecReader *reader);
/* After a BEGIN, gives each "KEY=value" in turn: the first for NULL, and NULL after the last. */
const char *speechcodec_reader_next_tag(const SpeechcodecReader *reader, const char *previous);
/* Returns the size of the stream's picture block, or 0. Ask at its first frame: it lasts until the
 * next read. */
int speechcodec_reader_picture(const SpeechcodecReader *reader, const uint8_t **block);
/*
 * Returns the size of the Opus packet that lies over the latest frame, or 0. It lasts until the
 * next read. A caller that never asks is warned of the music that it misses.
 */
int speechcodec_reader_opus(SpeechcodecReader *reader, const uint8_t **packet);
/* Likewise for all of the frame's extras. */
int speechcodec_reader_extras(SpeechcodecReader *reader, SpeechcodecExtras *extras);
/*
 * Moves to the frame that holds a time, and returns the time at which that frame starts. Reading
 * goes on as if a stream began there. Past the end, it returns the whole duration.
 */
double speechcodec_reader_seek(SpeechcodecReader *reader, double seconds);
/* The cause of the reader's failure, in more detail than speechcodec_strerror(). */
const char *speechcodec_reader_error(const SpeechcodecReader *reader);

/* Plays streams, with their bandwidth, length, concealment, channels and music, and seeks in them.
 */
typedef struct SpeechcodecPlayer SpeechcodecPlayer;

/* How long before it is heard a decoder starts, so that it has settled. */
#define SPEECHCODEC_PRE_ROLL_SECONDS 1.0

/*
 * It plays the streams of `model`, which may be NULL, and of every built-in model. A `rate` or
 * `channels` of 0 is the first stream's. `flags` are a decoder's.
 */
int speechcodec_player_create(SpeechcodecPlayer **player, const SpeechcodecModel *model,
                              const SpeechcodecSource *source, int rate, int channels,
                              unsigned flags);
void speechcodec_player_destroy(SpeechcodecPlayer *player);
/* Each returns the number of samples, which is `capacity` until the end. */
int speechcodec_player_read_float(SpeechcodecPlayer *player, float *samples, size_t capacity);
int speechcodec_player_read_int16(SpeechcodecPlayer *player, int16_t *samples, size_t capacity);
/* Moves to the sample at a time, and returns that time, or past the end the whole duration. */
double speechcodec_player_seek(SpeechcodecPlayer *player, double seconds);
/* SPEECHCODEC_RATE or SPEECHCODEC_CHANNELS of the output. Known after a read or a seek. */
int speechcodec_player_get(const SpeechcodecPlayer *player, SpeechcodecProperty property);
/* For the stream, its tags and further models. Do not read or seek through it. */
SpeechcodecReader *speechcodec_player_reader(SpeechcodecPlayer *player);
/* The cause of the player's failure, in more detail than speechcodec_strerror(). */
const char *speechcodec_player_error(const SpeechcodecPlayer *player);

#define SPEECHCODEC_OPUS_SAMPLES 3840
/*
 * Decodes an Opus packet at 48 kHz, as opus_decode_float() does, into room for
 * SPEECHCODEC_OPUS_SAMPLES. If `restart` is set it begins afresh, and `channels` may have changed.
 */
typedef int (*SpeechcodecOpus)(void *context, const uint8_t *packet, size_t size, float *samples,
                               int channels, int restart);
/* Without this, music is played from its codes, with a warning. */
int speechcodec_player_set_opus(SpeechcodecPlayer *player, SpeechcodecOpus decode, void *context);
/* Whether the latest samples held music. */
int speechcodec_player_in_music(const SpeechcodecPlayer *player);

/*
 * A player whose source has no `read` is fed frames instead, from any other container. After each
 * call, read until that gives fewer samples than were asked for. `skip` and `length` count source
 * samples: those to drop at the start, and all of the stream's, or -1 until a frame reaches past
 * them. A stream of version 0 is bare codes, whose rate says nothing of their bandwidth. A NULL
 * `frame` is a lost one, and `extras` may be NULL.
 */
int speechcodec_player_begin(SpeechcodecPlayer *player, const SpeechcodecModel *model,
                             const SpeechcodecStream *stream, int64_t skip);
int speechcodec_player_feed(SpeechcodecPlayer *player, const SpeechcodecFrame *frame,
                            const SpeechcodecExtras *extras, int64_t length);
int speechcodec_player_end(SpeechcodecPlayer *player, int64_t length);

/* Codes audio with its extras, so that two talkers' channels and music are not lost. */
typedef struct SpeechcodecRecorder SpeechcodecRecorder;

/* What a frame holds. The codes carry only the first. */
typedef enum {
    SPEECHCODEC_SPEECH = 0, /* of one talker, or noise */
    SPEECHCODEC_VOICES = 1, /* that overlap */
    SPEECHCODEC_MUSIC = 2   /* or singing, or tones */
} SpeechcodecContent;

#define SPEECHCODEC_MAX_OPUS_BITRATE 120000

/* A frame for an encoder of OPUS_APPLICATION_AUDIO at 48 kHz. */
typedef struct {
    const float *samples; /* SPEECHCODEC_OPUS_SAMPLES of each channel */
    int channels, bitrate;
    SpeechcodecContent content;
    int restart; /* the encoder must begin afresh */
} SpeechcodecOpusJob;

/* Only `frame` is required. A negative result stops the recorder. */
typedef struct {
    int (*frame)(void *context, const SpeechcodecFrame *frame, const SpeechcodecExtras *extras);
    /* Is told what each frame holds, up to 5 s after its samples. */
    void (*content)(void *context, SpeechcodecContent content);
    /* Returns the size of a packet, in room for SPEECHCODEC_MAX_OPUS_SIZE. Frames then wait for
     * their content. */
    int (*opus)(void *context, const SpeechcodecOpusJob *job, uint8_t *packet);
    void *context;
    int opus_bitrate; /* 0 for one that fits the content */
} SpeechcodecSink;

/* A flag for a recorder, besides an encoder's: code stereo as its mean alone. */
enum { SPEECHCODEC_MIX = SPEECHCODEC_FOR_ENCODER | 2 };

int speechcodec_recorder_create(SpeechcodecRecorder **recorder, const SpeechcodecModel *model,
                                const SpeechcodecSink *sink, int rate, int channels,
                                unsigned flags);
void speechcodec_recorder_destroy(SpeechcodecRecorder *recorder);
/* Takes any number of samples. */
int speechcodec_record(SpeechcodecRecorder *recorder, const float *samples, size_t count);
int speechcodec_record_finish(SpeechcodecRecorder *recorder);

/*
 * The two ends of a call over a network that loses and delays packets. The packets are those of
 * speechd's link without a key. `now` is in seconds, on any steady clock.
 */
typedef struct SpeechcodecSender SpeechcodecSender;
typedef struct SpeechcodecReceiver SpeechcodecReceiver;

#define SPEECHCODEC_MAX_CALL_PACKET 202
#define SPEECHCODEC_MAX_REDUNDANCY 8

/* It may change from frame to frame. */
typedef struct {
    int codebooks;
    int repeats;      /* earlier frames in each packet, against loss */
    int bundled;      /* frames held back for the next packet. With the repeats, at most 8 */
    int sends_pauses; /* or else a pause gets one frame a second */
} SpeechcodecSending;

/* `source` is a random number, new for each call. */
int speechcodec_sender_create(SpeechcodecSender **sender, const SpeechcodecModel *model,
                              uint32_t source);
void speechcodec_sender_destroy(SpeechcodecSender *sender);
/* Takes an encoder's frame, and the mean square of its samples. Returns the size of a packet to
 * send, in room for SPEECHCODEC_MAX_CALL_PACKET, or 0. */
int speechcodec_send(SpeechcodecSender *sender, const SpeechcodecSending *how,
                     const SpeechcodecFrame *frame, float power, double now, uint8_t *packet);

/* It gives mono at `rate`, of `model` or any built-in one. `flags` are a decoder's. */
int speechcodec_receiver_create(SpeechcodecReceiver **receiver, const SpeechcodecModel *model,
                                int rate, unsigned flags);
void speechcodec_receiver_destroy(SpeechcodecReceiver *receiver);
/* Forgets the sender. A packet of another one does so too. */
int speechcodec_receiver_reset(SpeechcodecReceiver *receiver);
/* How long past its time a frame is awaited, for a caller who has audio queued. At first 0. */
int speechcodec_receiver_set_grace(SpeechcodecReceiver *receiver, double seconds);
/* Takes packets in any order. Returns 1, or 0 if it came too late or is NULL. */
int speechcodec_receive(SpeechcodecReceiver *receiver, const uint8_t *packet, size_t size,
                        double now);
/* Returns the number of samples that are due, in room for a frame. Call it until that is 0. */
int speechcodec_receiver_play(SpeechcodecReceiver *receiver, float *samples, double now);
/* Plays a frame of `model` that came another way, at once. NULL is a lost one. */
int speechcodec_receiver_render(SpeechcodecReceiver *receiver, const SpeechcodecModel *model,
                                const SpeechcodecFrame *frame, float *samples);

typedef struct {
    int playing, talking;
    double delay;      /* of the jitter buffer, in seconds */
    int64_t concealed; /* frames, ever */
} SpeechcodecReception;

SpeechcodecReception speechcodec_receiver_state(const SpeechcodecReceiver *receiver);

#ifdef SPEECHCODEC_BUILDING
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
