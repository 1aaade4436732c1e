/* speechd: the daemon, and the converter that shares its engine. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "src/base/exit.h"
#include "src/daemon/daemon.h"
#include "src/devices/devices.h"
#include "src/options.h"

static int print_model(const Settings *settings, const char *name, const char *origin, Error *error)
{
    SpeechcodecModel *model;
    if (settings_open_model(settings, name, &model, error) < 0)
        return -1;
    printf("%s\t%d Hz mono, %d to %d codebooks\t%s\n", speechcodec_model_name(model),
           speechcodec_model_get(model, SPEECHCODEC_RATE),
           speechcodec_model_get(model, SPEECHCODEC_FEWEST_CODEBOOKS),
           speechcodec_model_get(model, SPEECHCODEC_MOST_CODEBOOKS), origin);
    speechcodec_model_close(model);
    return 0;
}

static int list_models(const Settings *settings, Error *error)
{
    const char *chosen = settings->codec.model;
    if (print_model(settings, FIRST_MODEL, "built in", error) < 0)
        return -1;
    return strcmp(chosen, FIRST_MODEL) == 0 || strcmp(chosen, "builtin") == 0
               ? 0
               : print_model(settings, chosen, chosen, error);
}

static int check_config(const Settings *settings, Error *error)
{
    if (daemon_check(settings, error) < 0)
        return -1;
    settings_print(settings, stdout);
    return 0;
}

static int run(Options *options, Error *error)
{
    if (options->command >= COMMAND_HELP) {
        fputs(options->command == COMMAND_HELP ? options_help : "speechd " PACKAGE_VERSION "\n",
              stdout);
        return 0;
    }
    static Settings settings;
    if (settings_load(&settings, &options->origin, error) < 0)
        return -1;
    options->job.settings = &settings;
    switch (options->command) {
    case COMMAND_FILE:
        return convert_file(&options->job, error);
    case COMMAND_INFO:
        return describe_file(&options->job, error);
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

/* Otherwise a file could take the place of a closed stream, and have messages written into it. */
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
