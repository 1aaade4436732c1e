#include "src/cli/extension.h"

#include <string.h>

#include "src/base/words.h"
#include "src/convert/job.h"

/* Formats that we do not write, and the nearest that we do, whatever the spelling suggests. */
static const struct {
    const char *extension, *nearest;
} kin[] = {
    {"mp4", "m4a"},   {"m4b", "m4a"},     {"mov", "m4a"},  {"3gp", "m4a"},  {"wma", "mp3"},
    {"webm", "opus"}, {"mkv", "opus"},    {"mka", "opus"}, {"amr", "opus"}, {"aif", "wav"},
    {"aiff", "wav"},  {"au", "wav"},      {"caf", "wav"},  {"pcm", "raw"},  {"jpg", "png"},
    {"npz", "npy"},   {"speech", "spch"},
};

/* Letters in the wrong order count as one slip. */
static int count_slips(const char *typed, const char *known)
{
    const size_t size = strlen(typed);
    const bool shuffled =
        size == strlen(known) && strspn(typed, known) == size && strspn(known, typed) == size;
    return shuffled ? 1 : word_distance(typed, known);
}

static const char *nearest_format(const char *extension)
{
    for (size_t i = 0; i < COUNT_OF(kin); i++)
        if (strcasecmp(extension, kin[i].extension) == 0)
            return kin[i].nearest;
    const char *nearest = format_names[0];
    for (const char *const *name = format_names; *name; name++)
        if (count_slips(extension, *name) < count_slips(extension, nearest))
            nearest = *name;
    return nearest;
}

int format_by_extension(const char *path, bool warn)
{
    const char *name = basename(path), *dot = strrchr(name, '.');
    if (!dot || !dot[1] || strcasecmp(dot, ".wave") == 0)
        return AUDIO_WAV;
    const int format =
        strcasecmp(dot, ".oga") == 0 ? AUDIO_VORBIS : word_find(format_names, dot + 1);
    if (format < 0 && warn && dot > name)
        log_warning("%s: speechd writes no format called %s, so this is WAV; the nearest is %s, "
                    "and --format chooses one",
                    path, dot + 1, nearest_format(dot + 1));
    return format < 0 ? AUDIO_WAV : format;
}
