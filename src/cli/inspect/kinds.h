/* The networks that --network runs, each as a map from the rows of one array to those of another.
 */
#ifndef CLI_INSPECT_KINDS_H
#define CLI_INSPECT_KINDS_H

#include "models/import/coreml/clip_encoder.h"
#include "models/language_model.h"
#include "models/moss/codec.h"
#include "models/moss/tts.h"
#include "models/vocoder/decoder.h"
#include "src/formats/coded/npy.h"
#include "src/store/opening.h"

/* Starts as all zeros, but for `settings` and `first_layer`. */
typedef struct {
    const Settings *settings;
    const struct NetworkKind *kind; /* known once the model is open */
    const Scheme *scheme;           /* likewise; NULL unless it is of a built-in family */
    Engine engine;
    Arena arena;
    int first_layer; /* as asked for, or -1 */
    RowShape in;
    int64_t most_rows;         /* 0 for no limit */
    int out_rows, out_columns; /* the shape of the output for one input row */
    bool integers;             /* whether the output is integers */
    Cell *taken, *result;      /* buffers for one row's input and output */
    SpeechcodecModel *whole;   /* these two are for the built-in encoder */
    SpeechcodecPcmEncoder *encoder;
    union {
        struct {
            VocoderModel model;
            VocoderDecoder decoder;
            HeadsState heads;
            FrameParams frame;
        } pulse;
        struct {
            ClipEncoder model;
            ClipEncoderState state;
        } clip;
        struct {
            MossCodec model;
            CascadeState state;
        } codec;
        struct {
            SpeechHeads model;
            SpeechHeadsState state;
        } heads;
        struct {
            LanguageModel model;
            LanguageState state;
        } language;
    };
} Network;

typedef struct NetworkKind {
    const char *default_model;
    NetworkBuilder build; /* its context is a Network */
    /* Called for each row in order. Returns the row's results, or NULL. */
    const Cell *(*run)(Network *network, const Array *array, int64_t row);
    const struct NetworkKind *pulse; /* what runs instead for a built-in family, or NULL */
} NetworkKind;

/* In the order of network_names. */
extern const NetworkKind network_kinds[];

#endif
