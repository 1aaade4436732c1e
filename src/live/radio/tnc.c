#include "src/live/radio/tnc.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "src/base/descriptor.h"

#define RETRY_SECONDS 1.0
#define CONNECT_SECONDS 5.0

enum { KEEP_ALIVE_SECONDS = 5, DEAD_MS = 15000, BYTES_PER_POLL = 4096 };

int tnc_init(Tnc *tnc, const RadioSettings *settings, Error *error)
{
    *tnc = (Tnc){.serial_rate = settings->serial_rate, .descriptor = -1, .opened = -INFINITY};
    memcpy(tnc->name, settings->tnc, sizeof tnc->name);
    if (!strpbrk(tnc->name, "/:"))
        return FAIL(error, "radio.tnc must name the TNC: a serial line such as /dev/ttyUSB0, or "
                           "HOST:PORT such as localhost:8001");
    if (!strchr(tnc->name, '/'))
        return address_resolve(&tnc->address, tnc->name, AF_INET, "radio.tnc", error);
    return cfsetspeed(&(struct termios){0}, tnc->serial_rate) < 0
               ? FAIL(error, "radio.serial_rate must be a standard rate such as 9600, not %d",
                      tnc->serial_rate)
               : 0;
}

void tnc_close(Tnc *tnc)
{
    if (tnc->descriptor < 0)
        return;
    /* Closing a serial line would wait for its output to drain. */
    if (!tnc->address.size && !tnc_is_ready(tnc))
        tcflush(tnc->descriptor, TCOFLUSH);
    close(tnc->descriptor);
    tnc->descriptor = -1;
    tnc->connected = false;
    tnc->unsent_size = 0;
    tnc->kiss = (KissReader){0};
}

/* An outage is logged once, however many attempts to reconnect fail. */
static void give_up(Tnc *tnc, const char *cause)
{
    const bool known = error_is_set(&tnc->problem);
    tnc->problem = (Error){0};
    error_describe(&tnc->problem, "no TNC at %s: %s", tnc->name, cause);
    if (!known)
        log_warning("radio: %s; trying again every second", tnc->problem.message);
    tnc_close(tnc);
}

/* 8N1, with no flow control. */
static int open_line(Tnc *tnc)
{
    struct termios line;
    tnc->descriptor = open(tnc->name, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (tnc->descriptor < 0 || tcgetattr(tnc->descriptor, &line) < 0)
        return -1;
    cfmakeraw(&line);
    line.c_iflag &= ~(IXOFF | IXANY);
    line.c_cflag = (line.c_cflag & ~(CSTOPB | CRTSCTS)) | CLOCAL | CREAD;
    cfsetspeed(&line, tnc->serial_rate);
    return tcsetattr(tnc->descriptor, TCSANOW, &line);
}

static void set_option(const Tnc *tnc, int level, int name, int value)
{
    setsockopt(tnc->descriptor, level, name, &value, sizeof value);
}

/* TCP keep-alives detect a TNC that lost power, even while this station only receives. */
static int open_socket(Tnc *tnc)
{
    const Address *address = &tnc->address;
    tnc->descriptor = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (tnc->descriptor < 0)
        return -1;
    set_option(tnc, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(tnc, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(tnc, IPPROTO_TCP, TCP_KEEPIDLE, KEEP_ALIVE_SECONDS);
    set_option(tnc, IPPROTO_TCP, TCP_KEEPINTVL, KEEP_ALIVE_SECONDS);
    set_option(tnc, IPPROTO_TCP, TCP_USER_TIMEOUT, DEAD_MS);
    return connect(tnc->descriptor, &address->any, address->size) < 0 && errno != EINPROGRESS ? -1
                                                                                              : 0;
}

static void finish_connecting(Tnc *tnc, double now)
{
    int cause = 0;
    if (tnc->address.size && !is_ready_now(tnc->descriptor, POLLOUT)) {
        if (now - tnc->opened > CONNECT_SECONDS)
            give_up(tnc, "it does not answer");
        return;
    }
    if (tnc->address.size)
        getsockopt(tnc->descriptor, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    if (cause) {
        give_up(tnc, strerror(cause));
        return;
    }
    tnc->connected = true;
    tnc->problem = (Error){0};
    log_note("radio: connected to the TNC at %s", tnc->name);
}

static void reopen(Tnc *tnc, double now)
{
    tnc->opened = now;
    if ((tnc->address.size ? open_socket(tnc) : open_line(tnc)) < 0)
        give_up(tnc, errno == ENOTTY ? "it is not a serial line" : strerror(errno));
}

static void write_unsent(Tnc *tnc)
{
    const ssize_t size = tnc->address.size
                             ? send(tnc->descriptor, tnc->unsent, tnc->unsent_size, MSG_NOSIGNAL)
                             : write(tnc->descriptor, tnc->unsent, tnc->unsent_size);
    if (size < 0 && errno != EAGAIN && errno != EINTR)
        give_up(tnc, strerror(errno));
    if (size > 0)
        memmove(tnc->unsent, tnc->unsent + size, tnc->unsent_size -= size);
}

void tnc_poll(Tnc *tnc, double now, void (*take)(void *context, Bytes data), void *context)
{
    if (tnc->descriptor < 0 && now - tnc->opened >= RETRY_SECONDS)
        reopen(tnc, now);
    if (tnc->descriptor >= 0 && !tnc->connected)
        finish_connecting(tnc, now);
    if (tnc->unsent_size > 0)
        write_unsent(tnc);
    if (!tnc->connected)
        return;
    uint8_t bytes[BYTES_PER_POLL];
    const ssize_t size = read(tnc->descriptor, bytes, sizeof bytes);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
        give_up(tnc, size == 0 ? "it hung up" : strerror(errno));
    Bytes data;
    for (ssize_t i = 0; i < size; i++)
        if (kiss_take(&tnc->kiss, bytes[i], &data))
            take(context, data);
}

/* Checks the kernel's send queue, which could hold minutes of speech if the TNC stops reading. */
bool tnc_is_ready(const Tnc *tnc)
{
    int held = 0;
    ioctl(tnc->descriptor, TIOCOUTQ, &held);
    return tnc->connected && tnc->unsent_size == 0 && held < RADIO_MAX_SIZE;
}

void tnc_send(Tnc *tnc, const KissPacket *packet)
{
    memcpy(tnc->unsent, packet->bytes, tnc->unsent_size = packet->size);
    write_unsent(tnc);
}
