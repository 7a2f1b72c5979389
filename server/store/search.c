/* Listings with a filter. */
#include "server/common/json.h"
#include "server/store/db.h"

#include <stdlib.h>

/* With the words as the first parameter. */
#define HAS_WORDS(text)                                                                                      \
    "NOT EXISTS (SELECT 1 FROM json_each(?1) AS word WHERE NOT instr(lower(" text "), lower(word.value)))"
#define JOB_MATCHES                                                                                          \
    HAS_WORDS("printf('%d %s %s %s %s %s %s', jobs.id, kind, model, saved, state,"                           \
              " iif(converged = 0, 'not converged', ''), subject)")
#define MODEL_MATCHES HAS_WORDS("printf('%s %s', model, items.parent)")

static json_t *search(Store *store, const char *sql, const json_t *words, size_t most, Error *error)
{
    char *list = json_to_text(words, error);
    if (!list)
        return NULL;
    json_t *rows = store_rows(store, sql, VALUES(TEXT(list), INTEGER(most), INTEGER(SEARCHED_JOBS)), error);
    free(list);
    return rows;
}

json_t *store_search_jobs(Store *store, const json_t *words, size_t most, Error *error)
{
    static const char SQL[] =
        "SELECT id AS job, kind, model, saved, state, progress, created, seconds,"
        "  substr(coalesce(request ->> 'cost', request ->> 'data'), 1, 200) AS subject,"
        "  summary ->> 'converged' AS converged"
        " FROM jobs WHERE id > (SELECT max(id) FROM jobs) - ?3 AND " JOB_MATCHES " ORDER BY id DESC LIMIT ?2";
    return search(store, SQL, words, most, error);
}

json_t *store_search_models(Store *store, const json_t *words, size_t most, Error *error)
{
    static const char SQL[] =
        "SELECT name || '@' || version AS model, created, parent, job, description ->> 'units' AS units,"
        "  description ->> 'edges' AS edges, description ->> 'storage' AS storage,"
        "  description ->> 'coding' AS coding"
        " FROM items WHERE kind = 0 AND NOT deleted AND " MODEL_MATCHES " ORDER BY id DESC LIMIT ?2";
    return search(store, SQL, words, most, error);
}
