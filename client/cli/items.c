#include "client/cli/items.h"

#include "client/cli/print.h"

json_t *item_json(const Little__V1__Item *item)
{
    json_t *shown = json_pack("{ss sI sf}", "name", item->name, "version", (json_int_t)item->version,
                              "created", item->created);
    if (*item->parent)
        json_object_set_new(shown, "parent", json_string(item->parent));
    if (item->job)
        json_object_set_new(shown, "job", json_integer(item->job));
    json_object_update_new(shown, json_loads(item->description_json, 0, NULL));
    return shown;
}

static Little__V1__ItemQuery item_query(Little__V1__ItemKind kind, const char *name)
{
    Little__V1__ItemQuery query = LITTLE__V1__ITEM_QUERY__INIT;
    query.kind = kind;
    query.name = (char *)name;
    return query;
}

json_t *item_get(Invocation *call, Little__V1__ItemKind kind, Error *error)
{
    Little__V1__ItemQuery query = item_query(kind, call->arguments[0]);
    Little__V1__Item *item = call_daemon(call, "GetItem", &query, error);
    json_t *shown = item ? item_json(item) : NULL;
    if (item && !shown)
        (void)fail_memory(error);
    little_free(item);
    return shown;
}

static void append_items(json_t *items, const Little__V1__ItemList *list)
{
    for (size_t i = 0; i < list->n_items; i++)
        json_array_append_new(items, item_json(list->items[i]));
}

json_t *items_list(Invocation *call, Little__V1__ItemKind kind, Error *error)
{
    Little__V1__ItemQuery query = item_query(kind, "");
    Little__V1__ItemList *page = NULL;
    json_t *items = json_array();
    do {
        Little__V1__ItemList *next = call_daemon(call, "ListItems", &query, error);
        little_free(page);
        if (!(page = next)) {
            json_decref(items);
            return NULL;
        }
        append_items(items, page);
        query.page_token = page->next_page_token;
    } while (*query.page_token);
    little_free(page);
    return items;
}

bool items_delete(Invocation *call, Little__V1__ItemKind kind, Error *error)
{
    Little__V1__ItemQuery query = item_query(kind, call->arguments[0]);
    Little__V1__ItemList *deleted = call_daemon(call, "DeleteItem", &query, error);
    if (!deleted)
        return false;
    if (call->json) {
        json_t *items = json_array();
        append_items(items, deleted);
        print_json(items);
        json_decref(items);
    } else
        for (size_t i = 0; i < deleted->n_items; i++)
            say("Deleted %s@%lld.", deleted->items[i]->name, (long long)deleted->items[i]->version);
    little_free(deleted);
    return true;
}

void print_notes(const json_t *answer)
{
    const json_t *notes = json_object_get(answer, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        say("%s", json_string_value(json_array_get(notes, i)));
}

bool item_import(Invocation *call, Little__V1__ItemKind kind, const Bundle *arrays, json_t *notes,
                 void (*for_people)(const json_t *item), Error *error)
{
    Little__V1__Item *item = connect_daemon(call, error)
                                 ? little_put(call->client, kind, call->arguments[0], arrays, error)
                                 : NULL;
    if (!item)
        return false;
    json_t *answer = item_json(item);
    little_free(item);
    json_object_set(answer, "notes", notes);
    return print_answer(call, answer, for_people) || fail_memory(error);
}

void print_names(const char *what, const json_t *names, size_t count)
{
    enum { SHOWN_NAMES = 40 };
    char line[4096] = "";
    size_t shown = 0;
    for (size_t at = 0; shown < json_array_size(names) && shown < SHOWN_NAMES && at < sizeof line / 2;
         shown++)
        at += (size_t)snprintf(line + at, sizeof line - at, "%s%.255s", shown ? ", " : "",
                               json_string_value(json_array_get(names, shown)));
    if (shown < count)
        say("%s: %s and %zu more", what, line, count - shown);
    else
        say("%s: %s", what, line);
}
