/* An edge list as text. */
#include "src/formats/draft.h"
#include "src/formats/edges.h"
#include "src/formats/grid.h"
#include "src/formats/notes.h"
#include "src/formats/roster.h"

#include <stdlib.h>

static const char SOURCE_WORDS[] =
    "source src from pre presynaptic sender origin regulator tf fromnodeid fromnode "
    "fromid sourceid sourcenode sourcename preid bodyidpre prerootid";
static const char TARGET_WORDS[] =
    "target dst dest destination tgt to post postsynaptic receiver tonodeid tonode "
    "toid targetid targetnode targetname postid bodyidpost postrootid";
static const char WEIGHT_WORDS[] = "weights w value strength coupling sign synapses syncount count";

enum { ABSENT = TABLE_MAX_COLUMNS };

typedef struct {
    size_t source, target, weight;
    size_t most;     /* cells in a row */
    bool attributes; /* the weight is in NetworkX's dictionary */
} Columns;

static size_t find_column(const Row *header, const char *words, size_t from)
{
    for (size_t column = from; column < header->count; column++)
        if (is_one_of(header->cells[column], words))
            return column;
    return ABSENT;
}

bool names_edge_columns(const Row *row)
{
    size_t source = find_column(row, SOURCE_WORDS, 0), target = find_column(row, TARGET_WORDS, 0);
    const char *link = row_cell(row, source + 1);
    /* As in "source to target", or "Weights from row to column". */
    bool linked =
        (is_one_of(link, "to") || strchr(link, '>')) && is_one_of(row_cell(row, source + 2), TARGET_WORDS);
    bool is_prose = row->spaced && !row->quoted && (linked || (row->count > 3 && target > source + 1));
    return source != ABSENT && target != ABSENT && !is_prose;
}

const Row *edge_header_in_comment(const Table *table)
{
    const Row *comment = &table->comment;
    /* Words such as "Edges from to" only look like headings. */
    bool is_plain = !comment->spaced || find_column(comment, "weight", 0) != ABSENT ||
                    (find_column(comment, SOURCE_WORDS, 0) < 2 && find_column(comment, TARGET_WORDS, 0) < 2);
    return comment->count == table->head->count && is_plain && names_edge_columns(comment) ? comment : NULL;
}

/* The column with the usual name, or else the one with another of the words. */
static bool choose_column(const Row *header, const char *usual, const char *words, size_t *column,
                          Error *error)
{
    words = find_column(header, usual, 0) != ABSENT ? usual : words;
    *column = find_column(header, words, 0);
    size_t other = find_column(header, words, *column + 1);
    return other == ABSENT ||
           fail(error, ERROR_INPUT, "both '%s' and '%s' could be the %s column; call just one of them %s",
                header->cells[*column], header->cells[other], usual, usual);
}

static bool holds_a_value(const Table *table, size_t column)
{
    for (size_t i = 0; i < table->head_count; i++)
        if (is_value(row_cell(&table->head[i], column)))
            return true;
    return false;
}

/* A column of numbers under a name that Little does not know may be the weights, or may not. */
static bool check_unweighted(const Table *table, const Row *header, size_t shift, Columns columns,
                             Error *error)
{
    for (size_t column = 0; column < header->count; column++) {
        const char *name = header->cells[column];
        if (column != columns.source && column != columns.target && holds_a_value(table, column + shift) &&
            (*name || column) && !is_one_of(name, "id index key unnamed0"))
            return fail(error, ERROR_INPUT,
                        "no column is called weight; add --weight '%s' to use that one, or --weight none",
                        name);
    }
    return true;
}

static bool find_given_weight(const Row *header, const char *given, size_t *column, Error *error)
{
    for (*column = 0; header && *column < header->count; ++*column)
        if (!strcasecmp(header->cells[*column], given))
            return true;
    *column = ABSENT;
    return !strcmp(given, "none") || fail(error, ERROR_INPUT, "no column is called '%s'", given);
}

/* R writes row numbers with nothing above them, and so does pandas between spaces. */
static bool has_row_names(const Table *table, const Row *header)
{
    bool has = table->head_count && table_width(table) == header->count + 1;
    for (size_t i = 0; has && i < table->head_count; i++) {
        uint64_t number = 0;
        has =
            is_whole_number(table->head[i].cells[0], &number) &&
            (table->head[i].quoted || (table->separator != ',' &&
                                       (number == i + 1 || (header->indented && !table->head[i].indented))));
    }
    return has;
}

static bool find_columns(const Table *table, const Row *header, const char *weight, Columns *columns,
                         Error *error)
{
    size_t shift = header && has_row_names(table, header);
    *columns = (Columns){0, 1, 2, .most = header ? header->count + shift : table->head->count};
    if (header && names_edge_columns(header)) {
        if (!choose_column(header, "source", SOURCE_WORDS, &columns->source, error) ||
            !choose_column(header, "target", TARGET_WORDS, &columns->target, error) ||
            (!weight && !choose_column(header, "weight", WEIGHT_WORDS, &columns->weight, error)) ||
            (!weight && columns->weight == ABSENT &&
             !check_unweighted(table, header, shift, *columns, error)))
            return false;
    } else {
        size_t index = header && !*header->cells[0];
        *columns = (Columns){index, index + 1, columns->most > shift + index + 2 ? index + 2 : ABSENT,
                             columns->most, .attributes = !header && *row_cell(table->head, 2) == '{'};
    }
    if (weight && !find_given_weight(header, weight, &columns->weight, error))
        return false;
    columns->source += shift;
    columns->target += shift;
    columns->weight += columns->weight == ABSENT ? 0 : shift;
    return true;
}

/* From {'weight': 0.5, ...} or {'weight': np.float64(0.5)}. As in NetworkX, it is 1 when absent. */
static bool read_attribute(Table *table, const Row *row, size_t column, double *weight, Error *error)
{
    const char *at = strstr(row_cell(row, column), "'weight': ");
    if (!at)
        return !strcmp(row_cell(row, column), "{}") ||
               fail(error, ERROR_INPUT,
                    "line %zu has no 'weight' among its attributes; to do without, add --weight none",
                    row->line);
    at += strlen("'weight': ");
    at += strncmp(at, "np.", 3) ? 0 : strcspn(at, "(");
    at += *at == '(';
    char number[64];
    snprintf(number, sizeof number, "%.*s", (int)strcspn(at, ",)}"), at);
    Row alone = {.cells = (const char *[]){"", "", number}, .count = 3, .line = row->line};
    return table_number(table, &alone, 2, weight, error);
}

static bool read_end(const Row *row, size_t column, const Roster *roster, RosterKey *key, Error *error)
{
    return roster_make_key(roster, row_cell(row, column), key, error) ||
           fail(error, error->kind, "line %zu, column %zu: %s", row->line, column + 1, error->message);
}

/* As where two files were joined. With weights, it is refused as no number. */
static bool repeats_header(const Row *row, const Row *header)
{
    bool same = header && row->count == header->count;
    for (size_t column = 0; same && column < row->count; column++)
        same = !strcmp(row->cells[column], header->cells[column]);
    return same;
}

/* Edges wait in a ring while the roster's entries for their ends are fetched. */
enum { WAITING_EDGES = 8 };

typedef struct {
    RosterKey source, target;
    double weight;
} WaitingEdge;

static bool add_waiting(const WaitingEdge *ring, size_t end, Roster *roster, EdgeList *list, Error *error)
{
    while (list->count < end) {
        const WaitingEdge *edge = &ring[list->count % WAITING_EDGES];
        int32_t source = 0, target = 0;
        if (!roster_add(roster, &edge->source, &source, error) ||
            !roster_add(roster, &edge->target, &target, error) ||
            !edge_list_add(list, source, target, edge->weight, error))
            return false;
    }
    return true;
}

static bool read_edges(Table *table, const Row *header, Columns columns, Roster *roster, EdgeList *list,
                       Error *error)
{
    WaitingEdge ring[WAITING_EDGES];
    const Row *row = NULL;
    for (size_t count = 0; table_next(table, &row, error); count++) {
        if (!row)
            return add_waiting(ring, count, roster, list, error);
        if (count >= WAITING_EDGES && !add_waiting(ring, count - WAITING_EDGES + 1, roster, list, error))
            return false;
        if (row->count > columns.most)
            return fail(error, ERROR_INPUT, "line %zu has %zu columns, but the table starts with %zu",
                        row->line, row->count, columns.most);
        if (columns.weight == ABSENT && repeats_header(row, header))
            return fail(error, ERROR_INPUT, "line %zu repeats the header; take it out", row->line);
        WaitingEdge *edge = &ring[count % WAITING_EDGES];
        edge->weight = 1;
        if (!read_end(row, columns.source, roster, &edge->source, error) ||
            !read_end(row, columns.target, roster, &edge->target, error) ||
            !(columns.weight == ABSENT || (columns.attributes ? read_attribute : table_number)(
                                              table, row, columns.weight, &edge->weight, error)))
            return false;
    }
    return false;
}

/* Numbered units go in the order of their numbers, and named ones in the order in which they came. */
static bool name_units(const Roster *roster, Draft *draft, Error *error)
{
    draft->units = roster->count;
    draft->unsorted = roster->numbered < roster->count;
    int32_t *order = draft->unsorted ? NULL : roster_sort(roster);
    int32_t *new_number = calloc(roster->count + 1, sizeof *new_number);
    Buffer names = {0};
    bool named = (new_number && (order || draft->unsorted)) || fail_memory(error);
    for (size_t unit = 0; named && unit < roster->count; unit++) {
        size_t old = order ? (size_t)order[unit] : unit;
        new_number[old] = (int32_t)unit;
        named = name_append(&names, roster_cell(roster, old), error);
    }
    if (named && order)
        edges_renumber(edges_of(draft->model, draft->units), new_number);
    named = named && buffer_give(&names, draft->model, "names", ARRAY_TEXT, VECTOR(draft->units), error);
    buffer_free(&names);
    free(new_number);
    free(order);
    return named;
}

static bool check_no_row_was_lost(const Table *table, const Roster *roster, Error *error)
{
    for (size_t unit = 0; table->comments && unit < roster->count; unit++)
        if (*roster_cell(roster, unit) == '#')
            return fail(
                error, ERROR_INPUT,
                "a unit is called '%s', but a line that starts with # is a comment; put such names in quotes",
                roster_cell(roster, unit));
    return true;
}

static bool ask_if_header(const char *source, const char *target, Error *error)
{
    return fail(error, ERROR_INPUT,
                "'%s' and '%s' could be a header or an edge; call the columns source and target, or add "
                "--layout edges if it is an edge",
                source, target);
}

/* pandas heads columns that have no names 0, 1 and 2, which shows only above names or real weights. */
static bool check_not_numbering(const Table *table, Error *error)
{
    const Row *first = table->head;
    bool unlike = table->head_count > 1 && !strcmp(first->cells[0], "0") && row_counts_up(first, 0, "");
    for (const Row *row = first + 1; unlike && row < first + table->head_count; row++)
        unlike = !is_value(row->cells[0]) ||
                 (strpbrk(row_cell(row, 2), ".,") && !strpbrk(row_cell(first, 2), ".,"));
    return !unlike || ask_if_header(first->cells[0], row_cell(first, 1), error);
}

/* With no header and no weights, a header or a list of biases would pass for edges. */
static bool check_bare_ends(const Roster *roster, Edges edges, Error *error)
{
    size_t first_again = 0, name_to_number = 0;
    for (size_t edge = 0; edge < edges.count; edge++) {
        first_again += edge && (edges.source[edge] < 2 || edges.target[edge] < 2);
        name_to_number += roster->numbered < roster->count &&
                          !is_value(roster_cell(roster, (size_t)edges.source[edge])) &&
                          is_value(roster_cell(roster, (size_t)edges.target[edge]));
    }
    if (!roster->count)
        return true;
    if (name_to_number == edges.count)
        return fail(error, ERROR_INPUT,
                    "this looks like names with one value each, as for --bias; if they are edges, add "
                    "--layout edges");
    if (!first_again && edges.count > 1 && !is_value(roster_cell(roster, 0)) &&
        edges.source[0] != edges.target[0])
        return ask_if_header(roster_cell(roster, 0), roster_cell(roster, 1), error);
    return true;
}

bool read_edge_table(Table *table, bool has_header, Draft *draft, Error *error)
{
    const Row *header = edge_header_in_comment(table);
    Columns columns;
    if ((has_header && !table_next(table, &header, error)) ||
        !find_columns(table, header, draft->options->weight, &columns, error))
        return false;
    bool in_doubt = !header && !draft->options->layout;
    if (in_doubt && !check_not_numbering(table, error))
        return false;
    if (columns.weight == ABSENT)
        add_note(draft->notes, "No column gives weights, so each edge has weight 1.");
    if (!header || !names_edge_columns(header))
        add_note(draft->notes, "Read as a list of edges, each from its first column to its second.");
    draft->listed = true;
    bool is_bare = in_doubt && columns.weight == ABSENT && !columns.attributes;
    Roster roster = {0};
    EdgeList list = {0};
    bool read = read_edges(table, header, columns, &roster, &list, error) &&
                edge_list_give(&list, draft->model, error) && check_no_row_was_lost(table, &roster, error) &&
                (!is_bare || check_bare_ends(&roster, edges_of(draft->model, roster.count), error)) &&
                name_units(&roster, draft, error);
    if (read)
        roster_note_lookalikes(&roster, draft->notes);
    edge_list_free(&list);
    roster_free(&roster);
    return read;
}
