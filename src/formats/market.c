#include "src/formats/market.h"

#include "src/formats/draft.h"
#include "src/formats/edges.h"
#include "src/formats/number.h"
#include "src/formats/roster.h"

static const char OWN_COMMENT[] = "%little ";

typedef struct {
    bool dense, pattern;
    int mirror; /* what an entry is multiplied by across the diagonal; 0 when the file has both sides */
    size_t entries;
    Buffer names, bias;
} Market;

static bool read_banner(const char *line, Market *market, Error *error)
{
    char object[16] = "", format[16] = "", field[24] = "", symmetry[16] = "";
    sscanf(line, "%*s %15s %15s %23s %15s", object, format, field, symmetry);
    market->dense = is_one_of(format, "array");
    market->pattern = is_one_of(field, "pattern");
    market->mirror = is_one_of(symmetry, "symmetric hermitian") - is_one_of(symmetry, "skewsymmetric");
    return (is_one_of(object, "matrix") &&
            (market->dense ? !market->pattern : is_one_of(format, "coordinate")) &&
            is_one_of(field, "real double integer unsignedinteger pattern") &&
            (market->mirror || is_one_of(symmetry, "general"))) ||
           fail(error, ERROR_INPUT, "line 1 describes no real matrix: '%.100s'", line);
}

static bool read_own_comment(const char *text, Market *market, Draft *draft, Error *error)
{
    json_t *comment = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);
    const char *word = NULL;
    double number = 0;
    int undirected = 0;
    bool read = false;
    if (!json_unpack(comment, "{ss sF}", "unit", &word, "bias", &number)) {
        read = buffer_append_text(&market->names, word, error) &&
               buffer_append(&market->bias, &number, sizeof number, error);
    } else if (!json_unpack(comment, "{ss sb}", "rows", &word, "undirected", &undirected)) {
        draft->origin = strcmp(word, "source") ? FROM_TARGET_ROWS : FROM_SOURCE_ROWS;
        read = draft_set_undirected(draft, undirected, error);
    } else if (!json_unpack(comment, "{ss sF}", "coding", &word, "beta", &number)) {
        read = draft_set_coding(draft, word, error) && draft_set_beta(draft, number, error);
    } else {
        error_set(error, ERROR_INPUT, "the comment '%s%.100s' is damaged", OWN_COMMENT, text);
    }
    json_decref(comment);
    return read;
}

static bool read_comments(const Buffer *comments, Market *market, Draft *draft, Error *error)
{
    bool read = read_banner(comments->data, market, error);
    for (const char *line = comments->data; read && line < comments->data + comments->size;
         line = next_text(line))
        if (!strncmp(line, OWN_COMMENT, strlen(OWN_COMMENT)))
            read = read_own_comment(line + strlen(OWN_COMMENT), market, draft, error);
    return read;
}

static bool read_size(Table *table, Market *market, Draft *draft, Error *error)
{
    const Row *row = NULL;
    uint64_t sizes[3] = {0};
    if (!table_next(table, &row, error))
        return false;
    bool whole = row->count == (market->dense ? 2 : 3);
    for (size_t i = 0; whole && i < row->count; i++)
        whole = is_whole_number(row->cells[i], &sizes[i]);
    if (!whole)
        return fail(error, ERROR_INPUT, "line %zu should give the size of the matrix", row->line);
    if (!check_square(sizes[0], sizes[1], market->dense, error))
        return false;
    size_t n = draft->units = sizes[0];
    market->entries = !market->dense   ? sizes[2]
                      : market->mirror ? n * (n + (size_t)market->mirror) / 2
                                       : n * n;
    if (market->entries > MODEL_MAX_EDGES)
        return fail(error, ERROR_LIMIT, "%zu edges are over the limit of %d", market->entries,
                    MODEL_MAX_EDGES);
    return market->entries <= table->lines.input->most ||
           fail(error, ERROR_INPUT, "it is cut off: line %zu promises %zu entries", row->line,
                market->entries);
}

static bool next_entry(Table *table, const Market *market, const Row **row, Error *error)
{
    size_t cells = market->dense ? 1 : market->pattern ? 2 : 3;
    if (!table_next(table, row, error))
        return false;
    if (!*row)
        return fail(error, ERROR_INPUT, "it is cut off before the last of its %zu entries", market->entries);
    return (*row)->count == cells ||
           fail(error, ERROR_INPUT, "line %zu has %zu columns, but an entry has %zu", (*row)->line,
                (*row)->count, cells);
}

static bool read_array(Table *table, const Market *market, Draft *draft, Error *error)
{
    size_t n = draft->units;
    double *weights = bundle_add(draft->model, "weights", ARRAY_F64, MATRIX(n, n), error);
    const Row *entry = NULL;
    for (size_t column = 0; weights && column < n; column++)
        for (size_t row = market->mirror ? column + (market->mirror < 0) : 0; row < n; row++) {
            if (!next_entry(table, market, &entry, error) ||
                !table_number(table, entry, 0, &weights[row * n + column], error))
                return false;
            if (market->mirror)
                weights[column * n + row] = market->mirror * weights[row * n + column];
        }
    return weights;
}

static bool read_index(const Row *entry, size_t column, size_t units, int32_t *unit, Error *error)
{
    uint64_t number = 0;
    if (!is_whole_number(entry->cells[column], &number) || !number || number > units)
        return fail(error, ERROR_INPUT, "line %zu, column %zu: '%.40s' is not from 1 to %zu", entry->line,
                    column + 1, entry->cells[column], units);
    *unit = (int32_t)number - 1;
    return true;
}

static bool read_coordinates(Table *table, const Market *market, Draft *draft, Error *error)
{
    EdgeList list = {0};
    bool read = true;
    for (size_t i = 0; read && i < market->entries; i++) {
        const Row *entry = NULL;
        int32_t row = 0, column = 0;
        double weight = 1;
        read = next_entry(table, market, &entry, error) && read_index(entry, 0, draft->units, &row, error) &&
               read_index(entry, 1, draft->units, &column, error) &&
               (market->pattern || table_number(table, entry, 2, &weight, error)) &&
               edge_list_add(&list, column, row, weight, error) &&
               (!market->mirror || row == column ||
                edge_list_add(&list, row, column, market->mirror * weight, error));
    }
    read = read && edge_list_give(&list, draft->model, error);
    edge_list_free(&list);
    return read;
}

static bool add_units(Market *market, Draft *draft, Error *error)
{
    size_t count = market->bias.size / sizeof(double);
    if (!count)
        return names_add_numbered(draft->model, 1, draft->units, error);
    if (count != draft->units)
        return fail(error, ERROR_INPUT, "its comments name %zu units, but the matrix has %zu", count,
                    draft->units);
    return buffer_give(&market->names, draft->model, "names", ARRAY_TEXT, VECTOR(count), error) &&
           buffer_give(&market->bias, draft->model, "bias", ARRAY_F64, VECTOR(count), error);
}

static bool read_entries(Table *table, Market *market, Draft *draft, Error *error)
{
    const Row *extra = NULL;
    if (!read_size(table, market, draft, error) ||
        !(market->dense ? read_array : read_coordinates)(table, market, draft, error) ||
        !table_next(table, &extra, error))
        return false;
    return !extra || fail(error, ERROR_INPUT, "line %zu is beyond the %zu entries that the file promises",
                          extra->line, market->entries);
}

bool read_matrix_market(File *file, Draft *draft, Error *error)
{
    Market market = {0};
    draft->origin = FROM_BARE_MATRIX;
    bool read = read_comments(&file->comments, &market, draft, error) &&
                read_entries(&file->table, &market, draft, error) && add_units(&market, draft, error);
    buffer_free(&market.names);
    buffer_free(&market.bias);
    return read;
}

static void write_own_comments(FILE *file, const Model *model, bool settings)
{
    fprintf(file, "%s{\"rows\": \"target\", \"undirected\": %s}\n", OWN_COMMENT,
            model->undirected ? "true" : "false");
    if (settings)
        fprintf(file, "%s{\"coding\": \"%s\", \"beta\": %s}\n", OWN_COMMENT,
                model->coding == CODING_PM1 ? "pm1" : "01", number_text(model->beta).text);
    for (size_t unit = 0; unit < model->units; unit++) {
        json_t *name = json_string(model->names.text[unit]);
        fprintf(file, "%s{\"unit\": ", OWN_COMMENT);
        json_dumpf(name, file, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        fprintf(file, ", \"bias\": %s}\n", number_text(model->bias[unit]).text);
        json_decref(name);
    }
}

void write_matrix_market(FILE *file, const Model *model, bool as_edges, bool settings)
{
    size_t n = model->units, entries = 0;
    fprintf(file, "%%%%MatrixMarket matrix %s real %s\n", as_edges ? "coordinate" : "array",
            model->undirected ? "symmetric" : "general");
    write_own_comments(file, model, settings);
    if (!as_edges) {
        fprintf(file, "%zu %zu\n", n, n);
        for (size_t column = 0; column < n; column++)
            for (size_t row = model->undirected ? column : 0; row < n; row++)
                fprintf(file, "%s\n", number_text(model->weights[row * n + column]).text);
        return;
    }
    for (size_t edge = 0; edge < model->edges; edge++)
        entries += is_listed(model, edge);
    fprintf(file, "%zu %zu %zu\n", n, n, entries);
    for (size_t edge = 0; edge < model->edges; edge++) {
        size_t row = model_target(model, edge) + 1, column = model_source(model, edge) + 1;
        bool turn = model->undirected && row < column; /* the format keeps the lower triangle */
        if (is_listed(model, edge))
            fprintf(file, "%zu %zu %s\n", turn ? column : row, turn ? row : column,
                    number_text(model->weights[edge]).text);
    }
}
