#include "server/store/db.h"

#include <inttypes.h>
#include <stdio.h>

enum { APPLICATION_ID = 0x4c746c31 };

/* A store's version is the number of these that it has had. Once released, a step never changes. */
static const char *const MIGRATIONS[] = {
    /* A deleted item leaves its row, so that NAME@VERSION never comes to mean something else. */
    "CREATE TABLE items (id INTEGER PRIMARY KEY, kind INTEGER NOT NULL, name TEXT NOT NULL,"
    "  version INTEGER NOT NULL, deleted INTEGER NOT NULL DEFAULT 0, created REAL NOT NULL,"
    "  bytes INTEGER NOT NULL, parent TEXT, job INTEGER, description TEXT, UNIQUE (kind, name, version)) "
    "STRICT;"

    "CREATE TABLE jobs (id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, model TEXT,"
    "  state TEXT NOT NULL, priority INTEGER NOT NULL, crashes INTEGER NOT NULL, attached INTEGER NOT NULL,"
    "  kept INTEGER NOT NULL, repeatable INTEGER NOT NULL, request_id TEXT, fingerprint INTEGER NOT NULL,"
    "  memory INTEGER NOT NULL, slice_memory INTEGER NOT NULL, created REAL NOT NULL, ended REAL,"
    "  seconds REAL, progress REAL, relative_error REAL, steps INTEGER, message TEXT, saved TEXT,"
    "  request TEXT NOT NULL, summary TEXT) STRICT;"
    "CREATE INDEX active_jobs ON jobs (id) WHERE ended IS NULL;"
    "CREATE UNIQUE INDEX request_ids ON jobs (request_id) WHERE request_id IS NOT NULL;"

    /* A bundle is a run of parts, each a packed ItemPart of the protocol with its CRC-32. */
    "CREATE TABLE parts (owner INTEGER NOT NULL, role INTEGER NOT NULL, position INTEGER NOT NULL,"
    "  final INTEGER NOT NULL, checksum INTEGER NOT NULL, bytes BLOB NOT NULL,"
    "  UNIQUE (owner, role, position)) STRICT;"

    /* `count` CurvePoints, as they lie in memory, from the one numbered `first`. */
    "CREATE TABLE curves (job INTEGER NOT NULL, first INTEGER NOT NULL, count INTEGER NOT NULL,"
    "  points BLOB NOT NULL, UNIQUE (job, first)) STRICT;",
};

enum { VERSION = sizeof MIGRATIONS / sizeof *MIGRATIONS };

static bool check_version(Db *db, const char *path, int64_t *version, Error *error)
{
    int64_t application = 0, tables = 0;
    if (!db_query(db, "PRAGMA application_id", NULL, row_to_integer, &application, error) ||
        !db_query(db, "PRAGMA user_version", NULL, row_to_integer, version, error))
        return fail(error, error->kind, "cannot read %s: %s", path, error->message);
    if (application == APPLICATION_ID && *version > VERSION)
        return fail(error, ERROR_FAILED,
                    "%s is from a newer Little (store version %" PRId64
                    ", not %d); upgrade Little to open it",
                    path, *version, VERSION);
    return db_query(db, "SELECT count(*) FROM sqlite_schema", NULL, row_to_integer, &tables, error) &&
           ((application == APPLICATION_ID ? *version > 0 : !tables && !*version) ||
            fail(error, ERROR_FAILED, "%s is not a store of Little's", path));
}

static bool migrate(Db *db, int64_t version, Error *error)
{
    char stamp[128];
    snprintf(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
             APPLICATION_ID, VERSION);
    bool sound = db_script(db, "BEGIN IMMEDIATE", error);
    for (; sound && version < VERSION; version++)
        sound = db_script(db, MIGRATIONS[version], error);
    return sound && db_script(db, stamp, error);
}

bool schema_update(Db *db, const char *path, Error *error)
{
    int64_t version = 0;
    if (!check_version(db, path, &version, error)) {
        sqlite3_db_config(db_handle(db), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
        return false;
    }
    return (version || db_script(db, "PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL", error)) &&
           db_script(db,
                     "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY;"
                     "PRAGMA journal_size_limit = 16777216; PRAGMA secure_delete = FAST",
                     error) &&
           (version == VERSION || migrate(db, version, error));
}
