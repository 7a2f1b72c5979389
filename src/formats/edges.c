#include "src/formats/edges.h"

#include "src/formats/hash.h"

#include <stdlib.h>

bool edge_list_give(EdgeList *list, Bundle *model, Error *error)
{
    Shape shape = VECTOR(list->count);
    return buffer_give(&list->source, model, "source", ARRAY_I32, shape, error) &&
           buffer_give(&list->target, model, "target", ARRAY_I32, shape, error) &&
           buffer_give(&list->weight, model, "weight", ARRAY_F64, shape, error);
}

void edge_list_free(EdgeList *list)
{
    buffer_free(&list->source);
    buffer_free(&list->target);
    buffer_free(&list->weight);
}

Edges edges_of(const Bundle *model, size_t units)
{
    const Array *matrix = bundle_find(model, "weights"), *weight = bundle_find(model, "weight");
    if (matrix)
        return (Edges){units, units * units, .weight = matrix->data};
    return (Edges){units, array_length(weight), bundle_find(model, "source")->data,
                   bundle_find(model, "target")->data, weight->data};
}

static uint64_t hash_edge(int32_t source, int32_t target, double weight)
{
    uint64_t bits = 0;
    memcpy(&bits, &weight, sizeof bits);
    return mix(mix((uint64_t)source << 32 | (uint32_t)target) + bits);
}

bool edges_symmetric(Edges edges)
{
    if (!edges.source) {
        for (size_t i = 0, n = edges.units; i < n; i++)
            for (size_t j = 0; j < i; j++)
                if (edges.weight[i * n + j] != edges.weight[j * n + i])
                    return false;
        return true;
    }
    /* Each edge cancels its reverse, with no need to sort them. The first test is quick, and few pass it. */
    uint64_t balance = 0;
    for (size_t edge = 0; edge < edges.count; edge++)
        balance += edges.weight[edge] != 0 ? (uint64_t)(edges.source[edge] - edges.target[edge]) : 0;
    if (balance)
        return false;
    for (size_t edge = 0; edge < edges.count; edge++)
        if (edges.weight[edge] != 0)
            balance += hash_edge(edges.source[edge], edges.target[edge], edges.weight[edge]) -
                       hash_edge(edges.target[edge], edges.source[edge], edges.weight[edge]);
    return !balance;
}

void edges_reverse(Edges edges)
{
    for (size_t edge = 0; edges.source && edge < edges.count; edge++) {
        int32_t source = edges.source[edge];
        edges.source[edge] = edges.target[edge];
        edges.target[edge] = source;
    }
    for (size_t i = 0, n = edges.units; !edges.source && i < n; i++)
        for (size_t j = 0; j < i; j++) {
            double weight = edges.weight[i * n + j];
            edges.weight[i * n + j] = edges.weight[j * n + i];
            edges.weight[j * n + i] = weight;
        }
}

void edges_renumber(Edges edges, const int32_t *new_number)
{
    for (size_t edge = 0; edges.source && edge < edges.count; edge++) {
        edges.source[edge] = new_number[edges.source[edge]];
        edges.target[edge] = new_number[edges.target[edge]];
    }
}

bool edges_make_sparse(Bundle *model, size_t units, Error *error)
{
    const double *weight = bundle_find(model, "weights")->data;
    EdgeList list = {0};
    bool made = true;
    for (int32_t target = 0; target < (int32_t)units; target++)
        for (int32_t source = 0; source < (int32_t)units; source++, weight++)
            made = made && (*weight == 0 || edge_list_add(&list, source, target, *weight, error));
    bundle_remove(model, "weights");
    made = made && edge_list_give(&list, model, error);
    edge_list_free(&list);
    return made;
}

static uint64_t pair_of(Edges edges, size_t edge, bool either_way)
{
    uint32_t source = (uint32_t)edges.source[edge], target = (uint32_t)edges.target[edge];
    return either_way && source > target ? (uint64_t)target << 32 | source : (uint64_t)source << 32 | target;
}

typedef struct {
    uint32_t hash, edge;
} Entry;

static bool same_pair(Edges edges, Entry one, Entry other, bool either_way)
{
    return one.hash == other.hash &&
           pair_of(edges, one.edge, either_way) == pair_of(edges, other.edge, either_way);
}

enum { MERGED = -1, BUCKET_EDGES = 1 << 14, BUCKET_MAX_BITS = 11 };

static void merge_edge(Edges edges, size_t first, size_t edge, bool either_way, Repeats *repeats)
{
    if (!repeats->differ)
        *repeats =
            (Repeats){repeats->count,      edges.source[first], edges.target[first],
                      edges.weight[first], edges.weight[edge],  edges.weight[first] != edges.weight[edge]};
    repeats->count++;
    if (!either_way)
        edges.weight[first] += edges.weight[edge];
    edges.source[edge] = MERGED;
}

static bool merge_bucket(Edges edges, const Entry *entries, size_t count, bool either_way, Buffer *scratch,
                         Repeats *repeats, Error *error)
{
    size_t slot_count = 1;
    while (slot_count < 4 * count)
        slot_count *= 2;
    if (!buffer_reserve(scratch, slot_count * sizeof(uint32_t), error))
        return false;
    uint32_t *slots = memset(scratch->data, 0, slot_count * sizeof *slots);
    for (size_t i = 0; i < count; i++) {
        size_t at = entries[i].hash & (slot_count - 1);
        while (slots[at] && !same_pair(edges, entries[slots[at] - 1], entries[i], either_way))
            at = (at + 1) & (slot_count - 1);
        if (slots[at])
            merge_edge(edges, entries[slots[at] - 1].edge, entries[i].edge, either_way, repeats);
        else
            slots[at] = (uint32_t)i + 1;
    }
    return true;
}

/* Pairs are dealt by their hash into buckets small enough to be searched within the cache. */
static bool mark_repeats(Edges edges, bool either_way, Repeats *repeats, Error *error)
{
    int bits = 1;
    while (bits < BUCKET_MAX_BITS && edges.count >> bits > BUCKET_EDGES)
        bits++;
    uint32_t ends[(1 << BUCKET_MAX_BITS) + 1] = {0};
    Entry *entries = calloc(edges.count + 1, sizeof *entries);
    if (!entries)
        return fail_memory(error);
    for (size_t edge = 0; edge < edges.count; edge++)
        ends[(mix(pair_of(edges, edge, either_way)) >> (64 - bits)) + 1]++;
    for (size_t bucket = 0; bucket < (size_t)1 << bits; bucket++)
        ends[bucket + 1] += ends[bucket];
    for (uint32_t edge = 0; edge < edges.count; edge++) {
        uint64_t hash = mix(pair_of(edges, edge, either_way));
        entries[ends[hash >> (64 - bits)]++] = (Entry){(uint32_t)hash, edge};
    }
    Buffer scratch = {0};
    bool marked = true;
    for (size_t bucket = 0, start = 0; marked && bucket < (size_t)1 << bits; start = ends[bucket++])
        marked =
            merge_bucket(edges, entries + start, ends[bucket] - start, either_way, &scratch, repeats, error);
    buffer_free(&scratch);
    free(entries);
    return marked;
}

static void shorten(Bundle *model, const char *name, size_t count)
{
    Array *array = (Array *)bundle_find(model, name);
    array->shape = VECTOR(count);
    array->bytes = count * array_type_size(array->type);
}

bool edges_merge(Bundle *model, size_t units, bool either_way, Repeats *repeats, Error *error)
{
    Edges edges = edges_of(model, units);
    *repeats = (Repeats){0};
    if (!edges.source)
        return true;
    if (!mark_repeats(edges, either_way, repeats, error))
        return false;
    if (!repeats->count)
        return true;
    size_t kept = 0;
    for (size_t edge = 0; edge < edges.count; edge++) {
        edges.source[kept] = edges.source[edge];
        edges.target[kept] = edges.target[edge];
        edges.weight[kept] = edges.weight[edge];
        kept += edges.source[edge] != MERGED;
    }
    shorten(model, "source", kept);
    shorten(model, "target", kept);
    shorten(model, "weight", kept);
    return true;
}
