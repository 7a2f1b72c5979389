/* The daemon itself, and its store. */
#include "grpc/health/v1/health.pb-c.h"
#include "server/api/handlers.h"
#include "server/common/log.h"
#include "src/kernel/kernel.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool get_status(void *context, Call *call, const void *request, Error *error)
{
    (void)request;
    Api *api = context;
    JobsLoad load = jobs_load(api->jobs);
    Little__V1__Status status = LITTLE__V1__STATUS__INIT;
    status.pid = getpid();
    status.threads = api->settings.threads;
    status.kernel = (char *)kernel_current()->name;
    status.dashboard = (char *)api->dashboard;
    status.listen = (char *)api->listen;
    status.version = LITTLE_VERSION;
    status.queued = (int64_t)load.queued;
    status.running = (int64_t)load.running;
    status.store_bytes = (int64_t)store_bytes(api->store);
    status.memory_limit = (int64_t)api->settings.memory;
    status.memory_used = (int64_t)load.memory_used;
    return call_send(call, &status, error);
}

bool shut_down(void *context, Call *call, const void *request, Error *error)
{
    if (!call_is_from_owner(call)) {
        call_set_status(call, GRPC_PERMISSION_DENIED);
        return fail(error, ERROR_FAILED, "only the daemon's own user can stop it, over its Unix socket");
    }
    uv_async_send(((Api *)context)->stop);
    return call_send(call, request, error);
}

static int has_ended(void *call)
{
    return !call_wait(call, 0, &(Error){0});
}

bool backup_store(void *context, Call *call, const void *request, Error *error)
{
    (void)request;
    int file = store_backup(((Api *)context)->store, has_ended, call, error);
    if (file < 0)
        return false;
    Little__V1__BackupPart part = LITTLE__V1__BACKUP_PART__INIT;
    part.size = lseek(file, 0, SEEK_END);
    bool sound = (part.data.data = malloc(CHUNKS_PART_BYTES)) || fail_memory(error);
    for (off_t sent = 0; sound && sent < part.size; sent += (off_t)part.data.len) {
        ssize_t count = pread(file, part.data.data, CHUNKS_PART_BYTES, sent);
        part.data.len = (size_t)count;
        sound = (count > 0 || fail(error, ERROR_FAILED, "cannot read the backup: %s", strerror(errno))) &&
                call_send(call, &part, error);
    }
    free(part.data.data);
    close(file);
    if (sound)
        log_event("sent a backup of %lld bytes", (long long)part.size);
    return sound;
}

bool check_store(void *context, Call *call, const void *request, Error *error)
{
    (void)request;
    return send_wrapped(call, &little__v1__check_report__descriptor, "problems",
                        store_check(((Api *)context)->store, has_ended, call, error), error);
}

static bool is_served(const Grpc__Health__V1__HealthCheckRequest *request)
{
    return !*request->service || !strcmp(request->service, little__v1__little__descriptor.name);
}

static bool send_health(Call *call, bool served, Error *error)
{
    Grpc__Health__V1__HealthCheckResponse reply = GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__INIT;
    reply.status = served ? GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__SERVING
                          : GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__SERVICE_UNKNOWN;
    return call_send(call, &reply, error);
}

bool check_health(void *context, Call *call, const void *request, Error *error)
{
    (void)context;
    return (is_served(request) || fail(error, ERROR_NOT_FOUND, "there is no such service")) &&
           send_health(call, true, error);
}

/* The only change is that the daemon stops, which ends the call as UNAVAILABLE. */
bool watch_health(void *context, Call *call, const void *request, Error *error)
{
    (void)context;
    return send_health(call, is_served(request), error) && call_wait(call, INFINITY, error);
}
