/* speechd's command line. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "src/convert/job.h"
#include "src/settings/load.h"

typedef enum {
    COMMAND_DAEMON,
    COMMAND_FILE,
    COMMAND_INFO,
    COMMAND_PLAY,
    COMMAND_NETWORK,
    COMMAND_SAY,
    COMMAND_SAVE_VOICE,
    COMMAND_CHAT,
    COMMAND_FETCH,
    COMMAND_LIST_DEVICES,
    COMMAND_LIST_MODELS,
    COMMAND_CHECK_CONFIG,
    COMMAND_HELP,
    COMMAND_VERSION,
} Command;

typedef struct {
    Command command;
    SettingsOrigin origin;
    Job job;             /* without its settings */
    const char *subject; /* the text or name that comes before any file names */
    bool ask, phonemes, format_given;
    const char *transcript_option; /* the last option given that needs a transcript */
    int network, first_layer;
    Tags tags; /* those of --tag */
} Options;

void options_print_help(void);

/* A failure is a usage error. */
int options_parse(Options *options, int count, char **words, Error *error);

/* The last step of options_parse(): checks the options together, and completes the job. */
int plan_job(Options *options, Error *error);

#endif
