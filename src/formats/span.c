#include "src/formats/span.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int fail_past_end(Input *input, double seconds)
{
    return INPUT_FAIL(input, "ends at %.2f s, before the start that was asked for", seconds);
}

bool parse_time(const char *text, double *seconds)
{
    double total = 0;
    for (int part = 0; part < 3; part++) {
        char *end;
        const double value = strtod(text, &end);
        const size_t size = strspn(text, *end ? "0123456789" : "0123456789.");
        if (size == 0 || end != text + size || (part > 0 && value >= 60))
            return false;
        total = 60 * total + value;
        if (!*end && total <= MAX_TIME) {
            *seconds = total;
            return true;
        }
        if (*end != ':')
            return false;
        text = end + 1;
    }
    return false;
}

TimeText format_time(double seconds)
{
    const long whole = (long)seconds;
    TimeText time;
    if (whole < 3600)
        snprintf(time.text, sizeof time.text, "%ld:%02ld", whole / 60, whole % 60);
    else
        snprintf(time.text, sizeof time.text, "%ld:%02ld:%02ld", whole / 3600, whole / 60 % 60,
                 whole % 60);
    return time;
}

TimeText format_exact_time(double seconds)
{
    const long long thousandths = llround(seconds * 1000), whole = thousandths / 1000;
    TimeText time;
    snprintf(time.text, sizeof time.text, "%02lld:%02lld:%02lld.%03lld", whole / 3600,
             whole / 60 % 60, whole % 60, thousandths % 1000);
    return time;
}
