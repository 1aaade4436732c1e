/* speechd: the daemon, and the converter that shares its engine. */
#include <fcntl.h>
#include <unistd.h>

#include "src/base/log.h"
#include "src/cli/commands.h"
#include "src/cli/inspect.h"
#include "src/cli/options.h"
#include "src/daemon/daemon.h"
#include "src/live/devices/devices.h"
#include "src/speech/tts/saved_voices.h"

static int check_config(const Settings *settings, Error *error)
{
    if (daemon_check(settings, error) < 0)
        return -1;
    settings_print(settings, stdout);
    return 0;
}

static int run(Options *options, Error *error)
{
    if (options->command == COMMAND_HELP)
        options_print_help();
    if (options->command == COMMAND_VERSION)
        puts("speechd " PACKAGE_VERSION);
    if (options->command >= COMMAND_HELP)
        return 0;
    static Settings settings;
    if (settings_load(&settings, &options->origin, error) < 0)
        return -1;
    log_set_level(settings.log.level);
    options->job.settings = &settings;
    switch (options->command) {
    case COMMAND_FILE:
        return (options->ask           ? answer_file
                : options->job.is_tree ? convert_tree
                                       : convert_file)(&options->job, error);
    case COMMAND_INFO:
        return describe_file(&options->job, error);
    case COMMAND_PLAY:
        return play(&options->job, error);
    case COMMAND_NETWORK:
        return run_network(&options->job, options->network, options->first_layer, error);
    case COMMAND_SAY:
        return (options->phonemes ? print_phonemes : say)(&options->job, options->subject, error);
    case COMMAND_SAVE_VOICE:
        return saved_voice_save(&settings, options->subject, options->job.input_path, error);
    case COMMAND_CHAT:
        return chat(&options->job, options->subject, error);
    case COMMAND_FETCH:
        return fetch_model(&settings, options->subject, error);
    case COMMAND_LIST_DEVICES:
        return devices_print(error);
    case COMMAND_LIST_MODELS:
        return list_models(&settings, error);
    case COMMAND_CHECK_CONFIG:
        return check_config(&settings, error);
    default:
        return daemon_run(&settings, &options->origin, error);
    }
}

/* Reopens closed standard streams, or a file could get descriptor 2 and receive the log. */
static void hold_standard_descriptors(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

int main(int count, char **arguments)
{
    static Options options;
    Error error = {0};
    hold_standard_descriptors();
    if (options_parse(&options, count, arguments, &error) < 0)
        return exit_after_wrong_call(&error);
    return exit_after(run(&options, &error), &error);
}
