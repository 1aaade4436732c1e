#include "src/cli/keyboard.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <termios.h>
#include <unistd.h>

#include "src/base/words.h"

enum { ESCAPE = 0x1B };

static int terminal = -1;
static struct termios original_mode;

/* A job in the background must leave the terminal to the shell. */
static bool is_foreground(void)
{
    return terminal >= 0 && tcgetpgrp(terminal) == getpgrp();
}

static void set_mode(bool by_key)
{
    struct termios mode = original_mode;
    if (by_key) {
        mode.c_lflag &= ~(ICANON | ECHO);
        mode.c_cc[VMIN] = mode.c_cc[VTIME] = 0;
    }
    if (is_foreground())
        tcsetattr(terminal, TCSANOW, &mode);
}

static void on_signal(int number)
{
    const int saved = errno;
    set_mode(number == SIGCONT);
    if (number != SIGCONT && number != SIGTSTP)
        signal(number, SIG_DFL);
    if (number != SIGCONT)
        raise(number == SIGTSTP ? SIGSTOP : number);
    errno = saved;
}

bool keyboard_open(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGQUIT, SIGTSTP, SIGCONT};
    terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (!is_foreground() || tcgetattr(terminal, &original_mode) < 0) {
        close(terminal);
        terminal = -1;
        return false;
    }
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &action, NULL);
    set_mode(true);
    return true;
}

void keyboard_close(void)
{
    set_mode(false);
    if (terminal >= 0)
        close(terminal);
    terminal = -1;
}

static int read_byte(void)
{
    unsigned char byte;
    return read(terminal, &byte, 1) == 1 ? byte : 0;
}

int keyboard_read(void)
{
    int key = is_foreground() ? read_byte() : 0;
    if (key != ESCAPE)
        return key;
    if (read_byte() == 0)
        return 0;
    while ((key = read_byte()) >= ' ' && key < '@')
        continue;
    return key >= 'A' && key <= 'D' ? KEY_UP + key - 'A' : 0;
}
