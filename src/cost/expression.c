/* Evaluates a cost. Each operation is a loop of fixed length over lanes, which the compiler vectorises. */
#include "src/cost/expression.h"

#include <math.h>
#include <string.h>

#define EACH_LANE(value)                                                                                     \
    for (size_t lane = 0; lane < EXPRESSION_LANES; lane++) {                                                 \
        double a = left[lane];                                                                               \
        left[lane] = (value);                                                                                \
    }

#define EACH_PAIR(value)                                                                                     \
    EACH_LANE(({                                                                                             \
        double b = right[lane];                                                                              \
        value;                                                                                               \
    }))

static inline double slack(double a, double b)
{
    return COST_ROUNDING * (fabs(a) + fabs(b));
}

/* 0, or NaN when an operand is not finite, which a comparison would otherwise hide. */
static inline double poison(double a, double b)
{
    return 0 * (a - b);
}

void operator_apply(Operator op, double *restrict left, const double *restrict right)
{
    /* clang-format off */
    switch (op) {
    case OP_NUMBER:
    case OP_UNITS:    break;
    case OP_NEGATE:   EACH_LANE(-a) break;
    case OP_SQUARE:   EACH_LANE(a * a) break;
    case OP_ABS:      EACH_LANE(fabs(a)) break;
    case OP_SQRT:     EACH_LANE(sqrt(a)) break;
    case OP_EXP:      EACH_LANE(exp(a)) break;
    case OP_LOG:      EACH_LANE(log(a)) break;
    case OP_TANH:     EACH_LANE(tanh(a)) break;
    case OP_ADD:      EACH_PAIR(a + b) break;
    case OP_SUBTRACT: EACH_PAIR(a - b) break;
    case OP_MULTIPLY: EACH_PAIR(a * b) break;
    case OP_DIVIDE:   EACH_PAIR(a / b) break;
    case OP_POWER:    EACH_PAIR(pow(a, b)) break;
    case OP_MIN:      EACH_PAIR((a < b ? a : b) + poison(a, b)) break;
    case OP_MAX:      EACH_PAIR((a > b ? a : b) + poison(a, b)) break;
    case OP_LESS:     EACH_PAIR((b - a > slack(a, b) ? 1.0 : 0.0) + poison(a, b)) break;
    case OP_AT_MOST:  EACH_PAIR((a - b > slack(a, b) ? 0.0 : 1.0) + poison(a, b)) break;
    case OP_GREATER:  EACH_PAIR((a - b > slack(a, b) ? 1.0 : 0.0) + poison(a, b)) break;
    case OP_AT_LEAST: EACH_PAIR((b - a > slack(a, b) ? 0.0 : 1.0) + poison(a, b)) break;
    case OP_EQUAL:    EACH_PAIR((fabs(a - b) > slack(a, b) ? 0.0 : 1.0) + poison(a, b)) break;
    case OP_UNEQUAL:  EACH_PAIR((fabs(a - b) > slack(a, b) ? 1.0 : 0.0) + poison(a, b)) break;
    }
    /* clang-format on */
}

bool set_has(IndexList set, uint32_t unit)
{
    size_t low = 0;
    for (size_t high = set.count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        if (set.members[middle] <= unit)
            low = middle;
        else
            high = middle;
    }
    return set.members[low] == unit;
}

/* The sum is a whole number until the one division, so a mean is the double nearest to its true value. */
static void load_units(const Cost *cost, const Operation *units, const float *counts, int step, double *top)
{
    double off = cost->expression->off, span = 1 - off, divisor = units->number;
    double base = off * (double)cost->sets[units->set].count + span * step;
    for (size_t lane = 0; lane < EXPRESSION_LANES; lane++)
        top[lane] = base + span * counts[lane];
    for (size_t lane = 0; divisor != 1 && lane < EXPRESSION_LANES; lane++)
        top[lane] /= divisor;
}

void expression_run(const Cost *cost, size_t first, size_t end, const Counts *counts, double *values)
{
    const Expression *expression = cost->expression;
    Lanes stack[expression->depth + 1];
    size_t height = 0;
    for (size_t i = first; i < end; i++) {
        const Operation *operation = &expression->operations[i];
        height -= operand_count(operation->op);
        double *top = stack[height++], number = operation->number;
        if (operation->op == OP_NUMBER)
            for (size_t lane = 0; lane < EXPRESSION_LANES; lane++)
                top[lane] = number;
        else if (operation->op == OP_UNITS)
            load_units(cost, operation, counts->counts + operation->set * counts->stride,
                       counts->step && set_has(cost->sets[operation->set], counts->unit) ? counts->step : 0,
                       top);
        else
            operator_apply(operation->op, top, stack[height]);
    }
    memcpy(values, stack[0], sizeof(Lanes));
}

static double expression_value(const Cost *cost, const uint8_t *on)
{
    /* With a stride of 1, the first lane sees each set's own count. */
    float counts[cost->set_count + EXPRESSION_LANES];
    memset(counts, 0, sizeof counts);
    for (size_t set = 0; set < cost->set_count; set++) {
        size_t count = 0;
        for (size_t i = 0; i < cost->sets[set].count; i++)
            count += on[cost->sets[set].members[i]];
        counts[set] = (float)count;
    }
    Lanes values;
    expression_run(cost, 0, cost->expression->length, &(Counts){counts, 1, 0, 0}, values);
    return values[0];
}

double cost_value(const Cost *cost, const uint8_t *on)
{
    double value = cost->constant;
    for (size_t i = 0, n = cost->units; i < n; i++) {
        if (!on[i])
            continue;
        value += cost->linear[i];
        for (size_t j = 0; cost->quadratic && j < i; j++)
            value += on[j] * cost->quadratic[i * n + j];
    }
    return cost->expression ? value + expression_value(cost, on) : value;
}
