#include "server/common/log.h"
#include "server/rpc/internal.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SOCKET_KIND = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC };

static void on_callers(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    Listener *listener = poll->data;
    int socket = accept4(listener->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket >= 0) {
        connection_accept(listener, socket);
    } else if (errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS) {
        log_event("cannot take a connection for now: %s", strerror(errno));
        uv_poll_stop(poll); /* until the next sweep, or the loop would spin */
    }
}

void listener_resume(Listener *listener)
{
    if (listener->rpc && !uv_is_active((uv_handle_t *)&listener->poll))
        uv_poll_start(&listener->poll, UV_READABLE, on_callers);
}

/* Takes a socket that is bound, or fails with errno. */
static bool start(Rpc *rpc, Listener *listener, bool bound, const char *address, Error *error)
{
    if (!bound || listen(listener->socket, SOMAXCONN) ||
        uv_poll_init(rpc->loop, &listener->poll, listener->socket)) {
        error_set(error, ERROR_FAILED, "cannot listen on %s: %s", address, strerror(errno));
        close(listener->socket);
        return false;
    }
    listener->rpc = rpc;
    listener->poll.data = listener;
    listener_resume(listener);
    return true;
}

bool rpc_listen_unix(Rpc *rpc, const char *path, gid_t group, Error *error)
{
    struct sockaddr_un address;
    if (!address_unix(&address, path, error))
        return false;
    memcpy(rpc->socket_path, address.sun_path, sizeof address.sun_path);
    unlink(path);
    /* Nobody can connect before `listen`, so the mode is right in time. */
    int local = rpc->local.socket = socket(AF_UNIX, SOCKET_KIND, 0);
    bool bound = local >= 0 && !bind(local, (struct sockaddr *)&address, sizeof address) &&
                 !chown(path, (uid_t)-1, group) && !chmod(path, group == (gid_t)-1 ? 0600 : 0660);
    return start(rpc, &rpc->local, bound, path, error);
}

static bool secure(Listener *listener, const NetworkSettings *settings, const struct sockaddr *address,
                   Error *error)
{
    if (!settings->token_file)
        return fail(error, ERROR_INPUT, "--listen needs --token-file");
    if (!settings->certificate_file != !settings->key_file)
        return fail(error, ERROR_INPUT, "--tls-cert and --tls-key go together");
    if (!settings->certificate_file && !address_is_loopback(address))
        return fail(error, ERROR_INPUT, "%s is not a loopback address, so it needs --tls-cert and --tls-key",
                    settings->address);
    return token_read(listener->token, settings->token_file, error) &&
           (!settings->certificate_file ||
            (listener->tls = tls_open(settings->certificate_file, settings->key_file, error)));
}

/* Connections inherit these. Probes find a caller whose machine has vanished, so that its job ends. */
static bool set_options(int socket)
{
    static const struct {
        int level, name, value;
    } OPTIONS[] = {{SOL_SOCKET, SO_REUSEADDR, 1},    {IPPROTO_TCP, TCP_NODELAY, 1},
                   {SOL_SOCKET, SO_KEEPALIVE, 1},    {IPPROTO_TCP, TCP_KEEPIDLE, 30},
                   {IPPROTO_TCP, TCP_KEEPINTVL, 10}, {IPPROTO_TCP, TCP_KEEPCNT, 3}};
    for (size_t i = 0; i < sizeof OPTIONS / sizeof *OPTIONS; i++)
        if (setsockopt(socket, OPTIONS[i].level, OPTIONS[i].name, &OPTIONS[i].value, sizeof(int)))
            return false;
    return true;
}

static bool bind_network(Listener *listener, const struct addrinfo *found, HostPort *bound)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    listener->socket = socket(found->ai_family, SOCKET_KIND, 0);
    return listener->socket >= 0 && set_options(listener->socket) &&
           !bind(listener->socket, found->ai_addr, found->ai_addrlen) &&
           !getsockname(listener->socket, (struct sockaddr *)&address, &size) &&
           !getnameinfo((struct sockaddr *)&address, size, NULL, 0, bound->port, sizeof bound->port,
                        NI_NUMERICSERV);
}

bool rpc_listen_network(Rpc *rpc, const NetworkSettings *settings, HostPort *bound, Error *error)
{
    if (!address_split(bound, settings->address, error))
        return false;
    struct addrinfo *found = NULL;
    int problem =
        getaddrinfo(bound->host, bound->port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (problem)
        return fail(error, ERROR_INPUT, "cannot listen on %s: %s", settings->address, gai_strerror(problem));
    bool listening =
        secure(&rpc->network, settings, found->ai_addr, error) &&
        start(rpc, &rpc->network, bind_network(&rpc->network, found, bound), settings->address, error);
    freeaddrinfo(found);
    return listening;
}

void listener_close(Listener *listener)
{
    if (listener->rpc) {
        uv_close((uv_handle_t *)&listener->poll, NULL);
        close(listener->socket);
    }
    SSL_CTX_free(listener->tls);
    listener->tls = NULL;
    listener->rpc = NULL;
}
