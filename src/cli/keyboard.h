/* Single key presses from the controlling terminal, since standard input may be the recording. */
#ifndef CLI_KEYBOARD_H
#define CLI_KEYBOARD_H

#include <stdbool.h>

enum { KEY_UP = 256, KEY_DOWN, KEY_RIGHT, KEY_LEFT };

/* Returns false if there is no terminal. Its mode is restored on closing, and on a signal. */
bool keyboard_open(void);
void keyboard_close(void);
/* Returns a character or an arrow, or 0 if there is none. It never waits. */
int keyboard_read(void);

#endif
