/* The commands that move files in and out, as people see them. */
#include "tests/support/sandbox.h"

#include <criterion/criterion.h>
#include <string.h>

TestSuite(files, .init = sandbox_open, .fini = sandbox_close, .timeout = 60);

static void expect_words(Outcome outcome, const char *words)
{
    cr_expect(outcome.status == 0 && strstr(outcome.out, words), "wanted \"%s\" in:\n%s%s", words,
              outcome.out, outcome.err);
}

Test(files, import_says_back_what_it_understood)
{
    write_file("edges.csv", "target,source,weight\nb,a,-2\nb,a,-1\na,b,1\n");
    Outcome edges = shell("little model import net edges.csv --coding pm1 --beta 0.5");
    expect_words(edges, "a → b, weight -3");
    expect_words(edges, "σ(2u)");
    expect_words(edges, "Summed 1 repeated pair");
    Outcome piped = shell("printf '0 0.5\\n0.5 0\\n' | gzip | little model import net /dev/stdin");
    expect_words(piped, "net@2");
    expect_words(piped, "--undirected");
    expect_words(piped, "not a Boltzmann machine");
}

Test(files, an_export_imports_as_the_same_model)
{
    write_file("edges.csv", "a,b,-2\nb,a,1\n");
    write_file("bias.csv", "b,1\nlone,2\na,3\n");
    little_json("model import net edges.csv --bias bias.csv --coding pm1 --beta 0.5");
    little_json("model export net first.mtx");
    little_json("model export net net.csv");
    little_json("model import again net.csv");
    little_json("model export again second.mtx");
    cr_expect_eq(shell("cmp first.mtx second.mtx").status, 0);
    little_refuses("model export nobody net.npz", "nobody");
    little_refuses("model export net net.xlsx", ".npz, .csv or .mtx");
    cr_expect_neq(shell("test -e net.npz").status, 0);
}

Test(files, data_sets_are_listed_shown_and_deleted)
{
    write_file("votes.csv", "Ann,Bo,Cy\n1,-1,1\n-1,-1,1\n");
    write_file("gap.csv", "Ann,Bo\n1,\n");
    Outcome imported = shell("little data import votes votes.csv");
    expect_words(imported, "2 rows of 3 units; the values are -1 and +1");
    expect_words(imported, "never change: Bo, Cy");
    little_refuses("data import gap gap.csv", "line 2, column 2");
    cr_expect_eq(json_array_size(little_json("data list")), 1);
    cr_expect_str_eq(json_text_at(little_json("data show votes"), "coding"), "pm1");
    expect_words(shell("little data list"), "votes@1");
    expect_words(shell("little data delete votes"), "votes@1");
    little_refuses("data show votes", "votes");
}
