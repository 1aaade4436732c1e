/* speechd --fetch. The download itself is in src/store/download.c. */
#include <string.h>
#include <sys/wait.h>

#include "src/base/child.h"
#include "src/cli/commands.h"
#include "src/store/download.h"
#include "src/store/opening.h"

static int refuse_name(const char *name, Error *error)
{
    const char *meant = catalogue_suggest(name);
    error_blame(error, FAULT_CALL);
    return meant ? FAIL(error, "there is no model %s; did you mean %s?", name, meant)
                 : FAIL(error, "there is no model %s; speechd --list-models names them", name);
}

static bool is_revision(const char *text)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    return *text && *text != '.' && strlen(text) < MAX_REVISION && !text[strspn(text, allowed)];
}

static int download(Path *installed, const Settings *settings, const char *name,
                    const char *revision, Error *error)
{
    Helper helper;
    if (helper_prepare(&helper, sizeof(SharedFetch), error) < 0)
        return -1;
    SharedFetch *shared = helper.shared;
    shared->settings = *settings;
    snprintf(shared->name, sizeof shared->name, "%s", name);
    snprintf(shared->revision, sizeof shared->revision, "%s", revision);
    if (helper_start(&helper, FETCH_HELPER, error) == 0) {
        waitid(P_PID, helper.child, &(siginfo_t){0}, WEXITED | WNOWAIT);
        *installed = shared->installed;
        *error = shared->failure;
        helper_explain_end(&helper, FETCH_HELPER, error);
        if (!child_finish(helper.child, 0))
            error_describe(error, FETCH_HELPER " ended abnormally; run this again to resume");
    }
    helper_release(&helper);
    return error_is_set(error) ? -1 : 0;
}

int fetch_model(const Settings *settings, const char *wanted, Error *error)
{
    const char *at = strchr(wanted, '@');
    const Path name = path_format("%.*s", (int)strcspn(wanted, "@"), wanted);
    if (is_builtin(name.text)) {
        log_note("%s is built in, so there is nothing to fetch", name.text);
        return 0;
    }
    const PublishedModel *model = catalogue_find(name.text);
    if (!model)
        return refuse_name(name.text, error);
    if (at && !is_revision(at + 1))
        return FAIL(error, "%s is no commit, tag or branch", at + 1);
    log_note("%s is %s, under the licence %s", model->name, model->repository, model->licence);
    Path installed;
    if (download(&installed, settings, model->name, at ? at + 1 : model->revision, error) < 0)
        return -1;
    log_note("%s is installed in %s", model->name, installed.text);
    Path codec;
    if (model->kind == MODEL_VOICE && !find_installed(&codec, settings, catalogue_find(MOSS_NANO)))
        log_note("it needs its codec too; run: speechd --fetch " MOSS_NANO);
    return model->kind == MODEL_CODEC ? audition_codec(settings, installed.text, error) : 0;
}
