/* Turns a cost's text or arrays into the form that the kernels take. */
#include "src/cost/expression.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Terms that cancel but for rounding leave nothing. */
static void add_term(double *sum, double term)
{
    *sum = fabs(*sum + term) > COST_ROUNDING * fabs(term) || isinf(term) ? *sum + term : 0;
}

static void add_linear(Cost *cost, IndexList set, double factor, double off)
{
    cost->constant += factor * off * (double)set.count;
    for (size_t i = 0; i < set.count; i++)
        add_term(&cost->linear[set.members[i]], factor * (1 - off));
}

/* The cost's own number for a set of the syntax, whose members it takes if they are new. */
static uint32_t adopt_set(Cost *cost, IndexList *set)
{
    uint32_t index = 0;
    /* NOLINTBEGIN(clang-analyzer-core.NonNullParamChecker): a set is adopted once, with its members */
    while (index < cost->set_count &&
           (cost->sets[index].count != set->count ||
            memcmp(cost->sets[index].members, set->members, set->count * sizeof *set->members) != 0))
        index++;
    /* NOLINTEND(clang-analyzer-core.NonNullParamChecker) */
    if (index == cost->set_count) {
        cost->sets[cost->set_count++] = *set;
        set->members = NULL;
    }
    return index;
}

static bool start_expression(Cost *cost, const Syntax *syntax, double off)
{
    cost->sets = calloc(syntax->set_count, sizeof *cost->sets);
    cost->expression = calloc(1, sizeof *cost->expression);
    if (!cost->sets || !cost->expression)
        return false;
    cost->expression->off = off;
    /* A term brings at most three operations of its own, and has at least two. */
    return (cost->expression->term_ends = calloc(syntax->length, sizeof(uint32_t))) &&
           (cost->expression->operations = calloc(3 * syntax->length, sizeof(Operation)));
}

static size_t stack_depth(const Expression *expression)
{
    size_t height = 0, depth = 0;
    for (size_t i = 0; i < expression->length; i++) {
        height = height + 1 - operand_count(expression->operations[i].op);
        depth = height > depth ? height : depth;
    }
    return depth;
}

/* Whether the subtree that ends at `last` can have only one value, as when it is a product with a unit that
 * is held at 0. */
static bool is_fixed(const Syntax *syntax, size_t last, double off, double *value)
{
    size_t first = syntax->operations[last].first;
    Expression term = {.length = last + 1 - first, .operations = syntax->operations + first, .off = off};
    term.depth = stack_depth(&term);
    return expression_is_fixed(&(Cost){.expression = &term, .sets = syntax->sets}, value);
}

/* Adds `factor` times the subtree that ends at `last` to the expression. */
static bool add_nonlinear(Cost *cost, Syntax *syntax, size_t last, double factor, double off, Error *error)
{
    if (!cost->expression && !start_expression(cost, syntax, off))
        return fail_memory(error);
    Expression *expression = cost->expression;
    Operation *next = expression->operations + expression->length;
    uint32_t first = syntax->operations[last].first, position = syntax->operations[last].position;
    if (expression->length + last - first > COST_MAX_OPERATIONS)
        return fail(error, ERROR_LIMIT,
                    "the cost has over %d operations that are not linear; give a quadratic "
                    "one as arrays, with --cost @FILE.npz",
                    COST_MAX_OPERATIONS);
    for (size_t i = first; i <= last; i++, next++) {
        *next = syntax->operations[i];
        if (next->op == OP_UNITS)
            next->set = adopt_set(cost, &syntax->sets[next->set]);
    }
    if (factor != 1) {
        *next++ = (Operation){.op = OP_NUMBER, .position = position, .number = factor};
        *next++ = (Operation){.op = OP_MULTIPLY, .position = position};
    }
    expression->term_ends[expression->term_count++] = (uint32_t)(next - expression->operations);
    if (expression->length)
        *next++ = (Operation){.op = OP_ADD, .position = position};
    expression->length = (size_t)(next - expression->operations);
    return true;
}

/* Hands a linear operation's factor down to its operands. False for any other operation. */
static bool distribute(const Operation *operations, size_t index, double *factors)
{
    Operator op = operations[index].op;
    size_t right = index - 1, left = operand_count(op) == 2 ? operations[right].first - 1 : right;
    double factor = factors[index];
    if (op == OP_ADD || op == OP_SUBTRACT || op == OP_NEGATE) {
        factors[left] = factor;
        factors[right] = op == OP_ADD ? factor : -factor;
    } else if (op == OP_MULTIPLY && operations[left].op == OP_NUMBER) {
        factors[right] = factor * operations[left].number;
    } else if (op == OP_MULTIPLY && operations[right].op == OP_NUMBER) {
        factors[left] = factor * operations[right].number;
    } else if (op == OP_DIVIDE && operations[right].op == OP_NUMBER && operations[right].number != 0) {
        factors[left] = factor / operations[right].number;
    } else {
        return false;
    }
    return true;
}

/* Walks down from the root, keeping the factor with which each operation enters the cost. */
static bool split_terms(Cost *cost, Syntax *syntax, double off, Error *error)
{
    double *factors = calloc(syntax->length, sizeof *factors);
    bool going = true;
    if (!factors)
        return fail_memory(error);
    factors[syntax->length - 1] = 1;
    for (size_t index = syntax->length; going && index--;) {
        const Operation *operation = &syntax->operations[index];
        if (operation->op == OP_NUMBER) {
            cost->constant += factors[index] * operation->number;
        } else if (operation->op == OP_UNITS) {
            add_linear(cost, syntax->sets[operation->set], factors[index] / operation->number, off);
        } else if (!distribute(syntax->operations, index, factors)) {
            double value = 0;
            if (is_fixed(syntax, index, off, &value) || (!factors[index] && isfinite(value)))
                cost->constant += factors[index] * value;
            else
                going = add_nonlinear(cost, syntax, index, factors[index], off, error);
            index = operation->first;
        }
    }
    free(factors);
    return going;
}

/* The units that have been in the same sets so far. Class 0 has been in none. */
typedef struct {
    uint32_t size, met, split_into;
    uint32_t next; /* where its next unit goes in the list of all groups */
} Class;

/* Each set splits the classes that it covers in part. Returns how many there are. */
static size_t refine_classes(const Cost *cost, uint32_t *class_of, Class *classes)
{
    uint32_t count = 1;
    classes[0].size = UINT32_MAX;
    for (const IndexList *set = cost->sets; set < cost->sets + cost->set_count; set++) {
        for (size_t i = 0; i < set->count; i++)
            classes[class_of[set->members[i]]].met++;
        for (size_t i = 0; i < set->count; i++) {
            uint32_t *own = &class_of[set->members[i]];
            Class *old = &classes[*own];
            if (old->met)
                old->split_into = old->met < old->size ? count++ : *own;
            old->met = 0;
            old->size--;
            *own = old->split_into;
            classes[*own].size++;
        }
    }
    return count;
}

static bool find_groups(Cost *cost, Error *error)
{
    uint32_t *class_of = calloc(cost->units, sizeof *class_of);
    Class *classes = calloc(cost->units + 1, sizeof *classes);
    uint32_t *units = cost->expression->group_units = calloc(cost->units, sizeof *units);
    IndexList *groups = NULL;
    if (class_of && classes && units) {
        cost->group_count = refine_classes(cost, class_of, classes) - 1;
        groups = cost->groups = calloc(cost->group_count + 1, sizeof *groups);
    }
    if (groups) {
        for (uint32_t group = 0, start = 0; group < cost->group_count; start += classes[++group].size)
            groups[group].members = units + (classes[group + 1].next = start);
        for (uint32_t unit = 0; unit < cost->units; unit++)
            if (class_of[unit]) {
                groups[class_of[unit] - 1].count++;
                units[classes[class_of[unit]].next++] = unit;
            }
    }
    free(class_of);
    free(classes);
    return groups || fail_memory(error);
}

static bool read_text(Cost *cost, const Model *model, const int8_t *clamp, const char *text, Error *error)
{
    Syntax syntax;
    bool parsed = syntax_parse(&syntax, model, clamp, text, error) &&
                  split_terms(cost, &syntax, coding_off(model->coding), error);
    syntax_free(&syntax);
    if (!parsed || !cost->expression)
        return parsed;
    cost->expression->depth = stack_depth(cost->expression);
    return find_groups(cost, error);
}

/* With s_i s_i = s_i. */
static bool add_quadratic(Cost *cost, const Model *model, const int8_t *clamp, const double *matrix,
                          Error *error)
{
    size_t n = cost->units;
    bool any_pair = false;
    if (!(cost->quadratic = calloc(n * n, sizeof *cost->quadratic)))
        return fail_memory(error);
    for (size_t i = 0; i < n; i++) {
        UnitValue x = unit_value(model, clamp, i);
        cost->constant += x.base * x.base * matrix[i * n + i];
        add_term(&cost->linear[i], x.span * (2 * x.base + x.span) * matrix[i * n + i]);
        for (size_t j = 0; j < i; j++) {
            UnitValue y = unit_value(model, clamp, j);
            double pair = matrix[i * n + j] + matrix[j * n + i];
            cost->constant += x.base * y.base * pair;
            cost->linear[i] += x.span * y.base * pair;
            cost->linear[j] += x.base * y.span * pair;
            cost->quadratic[i * n + j] = cost->quadratic[j * n + i] = x.span * y.span * pair;
            any_pair |= cost->quadratic[i * n + j] != 0;
        }
    }
    if (!any_pair) {
        free(cost->quadratic);
        cost->quadratic = NULL;
    }
    return true;
}

static bool check_array(const Array *array, size_t length, size_t units, Error *error)
{
    bool lopsided = array->shape.rank == 2 && length != units && array->shape.size[0] != units;
    if (array_length(array) != length || lopsided)
        return fail(error, ERROR_INPUT, "%s has %zu values%s, but a model of %zu units needs %zu",
                    array->name, array_length(array), lopsided ? " in the wrong shape" : "", units, length);
    if (array->type != ARRAY_F64)
        return fail(error, ERROR_INPUT, "%s must hold float64 numbers", array->name);
    for (size_t i = 0; i < length; i++)
        if (!(fabs(((const double *)array->data)[i]) <= COST_MAX_VALUE))
            return fail(error, ERROR_INPUT, "value %zu of %s is NaN, infinite or over %g", i, array->name,
                        COST_MAX_VALUE);
    return true;
}

static bool read_arrays(Cost *cost, const Model *model, const int8_t *clamp, const Bundle *arrays,
                        Error *error)
{
    const Array *linear = bundle_find(arrays, "cost_linear"),
                *quadratic = bundle_find(arrays, "cost_quadratic");
    size_t n = cost->units;
    if (!linear && !quadratic)
        return fail(error, ERROR_INPUT,
                    "there is no cost: give an expression, cost_linear or cost_quadratic");
    if ((linear && !check_array(linear, n, n, error)) ||
        (quadratic && !check_array(quadratic, n * n, n, error)))
        return false;
    for (size_t unit = 0; linear && unit < n; unit++) {
        UnitValue x = unit_value(model, clamp, unit);
        cost->constant += x.base * ((const double *)linear->data)[unit];
        cost->linear[unit] = x.span * ((const double *)linear->data)[unit];
    }
    return !quadratic || add_quadratic(cost, model, clamp, quadratic->data, error);
}

bool cost_open(Cost *cost, const Model *model, const int8_t *clamp, const char *text, const Bundle *arrays,
               Error *error)
{
    *cost = (Cost){.units = model->units, .linear = calloc(model->units, sizeof *cost->linear)};
    if (!cost->linear)
        return fail_memory(error);
    bool opened = (text ? read_text(cost, model, clamp, text, error)
                        : read_arrays(cost, model, clamp, arrays, error)) &&
                  cost_check(cost, text, error);
    if (!opened)
        cost_close(cost);
    return opened;
}

void cost_close(Cost *cost)
{
    for (size_t set = 0; set < cost->set_count; set++)
        free((void *)cost->sets[set].members);
    if (cost->expression) {
        free(cost->expression->operations);
        free(cost->expression->term_ends);
        free(cost->expression->group_units);
    }
    free(cost->expression);
    free(cost->sets);
    free(cost->groups);
    free(cost->linear);
    free(cost->quadratic);
    *cost = (Cost){0};
}
