/* Whisper's vocabulary, and one decoding pass over a window of audio, by OpenAI's rules. */
#ifndef SPEECH_STT_DECODING_H
#define SPEECH_STT_DECODING_H

#include "models/tokenizers/byte_bpe.h"
#include "models/whisper.h"
#include "src/speech/stt/languages.h"
#include "src/speech/stt/phrase.h"

enum { MAX_ALIGNMENT_HEADS = 512 };

typedef struct {
    ByteTokenizer *tokenizer;
    int32_t end; /* the ids below it are text */
    int32_t start, previous, transcribe, translate, no_speech;
    int32_t first_time;   /* the timestamp 0; one for each position of the audio follows */
    TokenList suppressed; /* suppressed tokens: symbols that are not spoken */
    TokenList sounds;     /* the suppressed tokens that start a sound caption, as in [Music] */
    /* Their ids follow `start`. An English-only model has none. */
    char languages[MAX_LANGUAGES][LANGUAGE_CODE_SIZE];
    int language_count;
    /* The heads whose cross-attention follows the speech. */
    WhisperHead alignment_heads[MAX_ALIGNMENT_HEADS];
    int alignment_head_count;
} Vocabulary;

/* Takes whatever language_code() does. Returns the language's index, or -1. */
int vocabulary_language(const Vocabulary *vocabulary, const char *name);

enum { MAX_DECODED_TOKENS = MAX_PHRASE_TOKENS, MAX_PROMPT_TOKENS = 200 };

/* Whisper and its working memory, for one thread at a time. Starts as all zeros. */
typedef struct {
    Whisper model;
    Vocabulary vocabulary;
    WhisperState state;
    Arena arena;
    Mel *mel;
    float *features, *weights;
    bool *unseen;
} Decoding;

void decoding_load(Decoding *decoding, const Loader *loader, const char *folder);
void decoding_release(Decoding *decoding);

/* The probabilities that the decoder's first step gives, before any text. */
typedef struct {
    float no_speech;
    float languages[MAX_LANGUAGES];
} WindowScores;

/* Encodes `count` samples in a window of `positions`. Returns false if it was stopped. */
bool decoding_encode(Decoding *decoding, const float *samples, size_t count, int positions,
                     Stopper stopper);
/* Scores no-speech and the languages, attending only to the window's positions [from, to). */
void decoding_classify(Decoding *decoding, int from, int to, WindowScores *scores);

typedef struct {
    const TokenList *prompt; /* earlier text; NULL or empty for none */
    int language;
    bool translate;
    float temperature;
    int speech_end;   /* a phrase that ends at this position or later is the last */
    int most_repeats; /* of a run of tokens, before the text counts as a loop */
    Stopper stopper;
} DecodingRequest;

typedef enum { DECODING_COMPLETE, DECODING_TOO_LONG, DECODING_LOOPING } DecodingEnd;

/* Phrases, each as a timestamp, text and a timestamp. The last timestamp may be missing. */
typedef struct {
    int32_t tokens[MAX_DECODED_TOKENS];
    float log_probabilities[MAX_DECODED_TOKENS];
    int count;
    int offset; /* of the first token in the decoder's context */
    bool translated;
    DecodingEnd ending;
    float temperature, mean_log_probability, compression_ratio, no_speech_probability;
    float sound_probability; /* that the text begins with a caption such as "[Music]" or "♪" */
} Hypothesis;

void decoding_generate(Decoding *decoding, const DecodingRequest *request, Hypothesis *hypothesis);
/* Puts an earlier hypothesis of the same window back into the decoder's context. */
void decoding_restore(Decoding *decoding, const DecodingRequest *request,
                      const Hypothesis *hypothesis);

int index_of_largest(const float *values, int count);

#endif
