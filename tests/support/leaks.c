/* Criterion 2.4.1's runner leaks its record of a test's timeout. Tests run in other processes, where this
 * hook never does, so LeakSanitizer still watches them. */
#include <criterion/criterion.h>
#include <criterion/hooks.h>

static bool in_runner;

ReportHook(PRE_ALL)(struct criterion_test_set *tests)
{
    (void)tests;
    in_runner = true;
}

int __lsan_is_turned_off(void) // NOLINT(bugprone-reserved-identifier): the sanitizer's own name
{
    return in_runner;
}
