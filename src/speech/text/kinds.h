/* The kinds of token in English text that are not read as they are written. */
#ifndef SPEECH_TEXT_KINDS_H
#define SPEECH_TEXT_KINDS_H

enum { MAX_KINDS = 256 };

/* What must hold for a kind to be looked for. */
enum {
    NUMERIC = 1,  /* the sentence may have a number; this only saves time */
    DAY_FIRST = 2 /* the region writes the day before the month */
};

typedef struct {
    unsigned needs;
    /* For PCRE2. What comes before a \K is context, which other kinds may have read. */
    const char *pattern;
    /*
     * Words, and fields. "{unit 2 1}" gives groups 2 and 1 to a form of forms.c, and "{3?words}"
     * is those words if group 3 matched. If a form does not fit, the kind does not match.
     */
    const char *reading;
} TokenKind;

/* Where several match at one place, the first wins. The last row has no pattern. */
extern const TokenKind token_kinds[];

#endif
