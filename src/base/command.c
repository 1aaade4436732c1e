#include "src/base/command.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "src/base/key.h"
#include "src/base/path.h"

/* Returns the end of `word` after expanding ~ in it, or NULL if later words might not fit. */
static char *expand_word(const Command *command, char *word)
{
    const Path expanded = expand_home(word);
    const size_t size = strlen(expanded.text) + 1;
    return word - command->words + size + MAX_COMMAND > sizeof command->words
               ? NULL
               : mempcpy(word, expanded.text, size);
}

/* Quotes, backslashes and a leading ~ work as in a shell. Nothing else is special. */
static int split_words(Command *command, const char *at, const char *key, Error *error)
{
    char *out = command->words, quote = 0;
    for (int count = 0; *(at += strspn(at, " \t\r\n")); count++) {
        if (count == MAX_ARGUMENTS)
            return FAIL(error, "%s has more than %d words", key, MAX_ARGUMENTS);
        for (command->arguments[count] = out; *at && (quote || !isspace((uint8_t)*at)); at++) {
            if (quote ? *at == quote : *at == '\'' || *at == '"')
                quote = (char)(quote ? 0 : *at);
            else if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\", at[1]))))
                *out++ = *++at;
            else
                *out++ = *at;
        }
        *out = '\0';
        if (!(out = expand_word(command, command->arguments[count])))
            return FAIL(error, "%s is too long once ~ is expanded", key);
    }
    return quote ? FAIL(error, "%s has a quote that is never closed", key) : 0;
}

static bool can_run(const char *program)
{
    const char *list = strchr(program, '/')  ? NULL
                       : environment("PATH") ? environment("PATH")
                                             : "/bin:/usr/bin";
    for (; list; list = folder_list_rest(list))
        if (*program && access(folder_list_path(list, program).text, X_OK) == 0)
            return true;
    return strchr(program, '/') && access(program, X_OK) == 0;
}

int command_parse(Command *command, const char *text, const char *key, Error *error)
{
    memset(command, 0, sizeof *command);
    if (split_words(command, text, key, error) == 0 && can_run(command->words))
        return 0;
    hide_credentials(command->words);
    return FAIL(error, "%s: there is no program \"%.200s\" that can be run", key, command->words);
}
