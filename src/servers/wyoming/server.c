#include "src/servers/wyoming/server.h"

#include <stdlib.h>
#include <unistd.h>

#include "src/base/descriptor.h"
#include "src/base/socket.h"
#include "src/base/threads.h"
#include "src/servers/wyoming/session.h"

struct WyomingServer {
    SharedModels *models;
    Acceptor acceptor;
    Crew crew;
};

typedef struct {
    SharedModels *models;
    int socket;
} WyomingClient;

static bool has_left(void *context)
{
    const WyomingClient *client = context;
    return client->models->closing || is_ready_now(client->socket, POLLRDHUP);
}

static Output output_to(WyomingClient *client, Error *error)
{
    return (Output){.name = "the client",
                    .error = error,
                    .descriptor = client->socket,
                    .patience = IDLE_SECONDS,
                    .stopper = {has_left, client}};
}

static void serve_client(void *context)
{
    WyomingClient *client = context;
    Error error = {0};
    Output output = output_to(client, &error);
    Input *input = input_adopt(client->socket, "wyoming", &error);
    if (input) {
        input->quiet = true;
        input->patience = IDLE_SECONDS;
        input->least_rate = LEAST_BYTES_PER_SECOND;
        input->stopper = (Stopper){shared_models_is_closing, client->models};
        if (wyoming_converse(client->models, input, &output, output.stopper) < 0 &&
            error.fault != FAULT_STOPPED)
            linger(client->socket);
    }
    if (error_is_set(&error) && error.fault == FAULT_OURS)
        log_warning("wyoming: %s", error.message);
    input_close(input);
    free(client);
}

static void take_client(void *context, int socket, const Address *from)
{
    (void)from;
    WyomingServer *server = context;
    WyomingClient *client = malloc(sizeof *client), refused = {server->models, socket};
    if (client) {
        *client = refused;
        if (crew_start(&server->crew, MAX_CREW, serve_client, client))
            return;
    }
    Output output = output_to(&refused, (Error[]){{.message = ""}});
    event_write(&output, "error",
                json_pack("{ss ss}", "text", "too many connections", "code", "busy"), (Bytes){0});
    close(socket);
    free(client);
}

WyomingServer *wyoming_start(SharedModels *models, int listener, Error *error)
{
    WyomingServer *server = calloc(1, sizeof *server);
    if (server) {
        server->models = models;
        server->acceptor = (Acceptor){.listener = listener, .take = take_client, .context = server};
        if (acceptor_start(&server->acceptor, error) == 0)
            return server;
    }
    error_describe(error, "out of memory");
    free(server);
    return NULL;
}

void wyoming_stop(WyomingServer *server)
{
    if (!server)
        return;
    acceptor_stop(&server->acceptor);
    crew_join(&server->crew);
    free(server);
}
