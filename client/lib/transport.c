#include "client/lib/transport.h"

#include "proto/wire/address.h"

#include <errno.h>
#include <math.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <string.h>
#include <unistd.h>

/* For a connection, and for each step of a TLS handshake. */
static const struct timeval PATIENCE = {.tv_sec = 10};

static void set_timeouts(int socket, struct timeval limit)
{
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
}

void transport_set_patience(Transport *transport, double seconds)
{
    set_timeouts(transport->socket, (struct timeval){(time_t)seconds, (suseconds_t)(1e6 * fmod(seconds, 1))});
}

/* The socket, with PATIENCE as its timeouts, or -1 with errno set. */
static int connect_to(const struct sockaddr *address, socklen_t size)
{
    int connected = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connected < 0)
        return -1;
    set_timeouts(connected, PATIENCE);
    if (connect(connected, address, size) == 0)
        return connected;
    int cause = errno == EINPROGRESS ? ETIMEDOUT : errno;
    close(connected);
    errno = cause;
    return -1;
}

static bool lost(Error *error, int cause)
{
    return fail(error, ERROR_FAILED, "lost the connection to the daemon: %s",
                cause == EAGAIN ? "it does not answer"
                : cause         ? strerror(cause)
                                : "it hung up");
}

static bool send_all(int socket, const char *bytes, size_t count, Error *error)
{
    while (count) {
        ssize_t sent = TEMP_FAILURE_RETRY(send(socket, bytes, count, MSG_NOSIGNAL));
        if (sent < 0)
            return lost(error, errno);
        bytes += sent;
        count -= (size_t)sent;
    }
    return true;
}

static bool receive_some(int socket, void *bytes, size_t capacity, size_t *count, Error *error)
{
    ssize_t received = TEMP_FAILURE_RETRY(recv(socket, bytes, capacity, 0));
    *count = received > 0 ? (size_t)received : 0;
    return received > 0 || lost(error, received ? errno : 0);
}

static bool tls_failed(const Transport *transport, Error *error)
{
    long verdict = transport->tls ? SSL_get_verify_result(transport->tls) : X509_V_OK;
    const char *reason = ERR_reason_error_string(ERR_get_error());
    ERR_clear_error();
    bool misnamed = verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH;
    if (verdict != X509_V_OK)
        return fail(error, ERROR_FAILED, "the daemon's certificate is refused: %s (%s)",
                    X509_verify_cert_error_string(verdict),
                    misnamed ? "use a name that it was made for" : "LITTLE_CA_FILE names the one to trust");
    return reason ? fail(error, ERROR_FAILED, "TLS with the daemon failed: %s", reason) : lost(error, 0);
}

static bool tls_flush(Transport *transport, Error *error)
{
    char *bytes;
    BIO *outgoing = SSL_get_wbio(transport->tls);
    long count = BIO_get_mem_data(outgoing, &bytes);
    bool sent = send_all(transport->socket, bytes, (size_t)count, error);
    (void)BIO_reset(outgoing);
    return sent;
}

static bool tls_fill(Transport *transport, Error *error)
{
    char bytes[1 << 16];
    size_t count;
    return receive_some(transport->socket, bytes, sizeof bytes, &count, error) &&
           (BIO_write(SSL_get_rbio(transport->tls), bytes, (int)count) > 0 || fail_memory(error));
}

static bool tls_create(Transport *transport, const char *host, const char *ca_file, Error *error)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!context)
        return tls_failed(transport, error);
    bool trusts =
        ca_file ? SSL_CTX_load_verify_file(context, ca_file) : SSL_CTX_set_default_verify_paths(context);
    SSL *tls = transport->tls = trusts ? SSL_new(context) : NULL;
    SSL_CTX_free(context);
    if (!trusts && ca_file)
        return fail(error, ERROR_INPUT, "cannot read a certificate from %s", ca_file);
    if (!tls)
        return tls_failed(transport, error);

    SSL_set_bio(tls, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_verify(tls, SSL_VERIFY_PEER, NULL);
    bool named = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host) ||
                 (SSL_set1_host(tls, host) && SSL_set_tlsext_host_name(tls, host));
    return (named && SSL_get_rbio(tls) && SSL_get_wbio(tls) &&
            SSL_set_min_proto_version(tls, TLS1_2_VERSION) &&
            SSL_set_alpn_protos(tls, (const unsigned char *)"\2h2", 3) == 0) ||
           tls_failed(transport, error);
}

static bool tls_handshake(Transport *transport, Error *error)
{
    ERR_clear_error();
    for (;;) {
        int state = SSL_get_error(transport->tls, SSL_connect(transport->tls));
        if (state != SSL_ERROR_NONE && state != SSL_ERROR_WANT_READ)
            return tls_failed(transport, error);
        if (!tls_flush(transport, error))
            return false;
        if (state == SSL_ERROR_NONE)
            return true;
        if (!tls_fill(transport, error))
            return fail(error, ERROR_FAILED, "%s during the TLS handshake; does it have a certificate?",
                        error->message);
    }
}

bool transport_open_unix(Transport *transport, const char *path, Error *error)
{
    struct sockaddr_un address;
    *transport = (Transport){.socket = -1};
    if (!address_unix(&address, path, error))
        return false;
    if ((transport->socket = connect_to((struct sockaddr *)&address, sizeof address)) < 0)
        return fail(error, errno == ENOENT || errno == ECONNREFUSED ? ERROR_NOT_FOUND : ERROR_FAILED,
                    "cannot reach the daemon at unix:%s: %s", path, strerror(errno));
    return true;
}

bool transport_open_tcp(Transport *transport, const char *address, const char *ca_file, Error *error)
{
    HostPort parts;
    *transport = (Transport){.socket = -1};
    if (!address_split(&parts, address, error))
        return fail(error, ERROR_INPUT, "the server must be unix:PATH or HOST:PORT, not '%s'", address);
    struct addrinfo *peers;
    int fault = getaddrinfo(parts.host, parts.port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &peers);
    if (fault)
        return fail(error, ERROR_FAILED, "cannot find the host '%s': %s", parts.host, gai_strerror(fault));
    bool loopback = false;
    for (const struct addrinfo *peer = peers; peer && transport->socket < 0; peer = peer->ai_next) {
        loopback = address_is_loopback(peer->ai_addr);
        if ((transport->socket = connect_to(peer->ai_addr, peer->ai_addrlen)) < 0)
            error_set(error, ERROR_FAILED, "cannot reach the daemon at %s: %s", address, strerror(errno));
    }
    freeaddrinfo(peers);
    if (transport->socket < 0)
        return false;

    /* A job may be followed for days, and a peer that has vanished sends nothing to say so. */
    setsockopt(transport->socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(transport->socket, IPPROTO_TCP, TCP_KEEPIDLE, &(int){60}, sizeof(int));
    setsockopt(transport->socket, IPPROTO_TCP, TCP_KEEPINTVL, &(int){10}, sizeof(int));
    setsockopt(transport->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if ((ca_file || !loopback) &&
        !(tls_create(transport, parts.host, ca_file, error) && tls_handshake(transport, error))) {
        transport_close(transport);
        return false;
    }
    return true;
}

void transport_close(Transport *transport)
{
    SSL_free(transport->tls);
    if (transport->socket >= 0)
        close(transport->socket);
    *transport = (Transport){.socket = -1};
}

bool transport_write(Transport *transport, const void *bytes, size_t count, Error *error)
{
    if (!transport->tls)
        return send_all(transport->socket, bytes, count, error);
    size_t written;
    return SSL_write_ex(transport->tls, bytes, count, &written) ? tls_flush(transport, error)
                                                                : tls_failed(transport, error);
}

bool transport_has_buffered(const Transport *transport)
{
    return transport->tls && (SSL_pending(transport->tls) || BIO_ctrl_pending(SSL_get_rbio(transport->tls)));
}

bool transport_read(Transport *transport, void *bytes, size_t capacity, size_t *count, Error *error)
{
    if (!transport->tls)
        return receive_some(transport->socket, bytes, capacity, count, error);
    *count = 0;
    if (!transport_has_buffered(transport) && !tls_fill(transport, error))
        return false;
    ERR_clear_error();
    int state = SSL_get_error(transport->tls, SSL_read_ex(transport->tls, bytes, capacity, count));
    return state == SSL_ERROR_NONE || state == SSL_ERROR_WANT_READ || tls_failed(transport, error);
}
