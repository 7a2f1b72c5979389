/* Models as text: what each form of file means, and which are refused. */
#include "src/formats/formats.h"
#include "tests/support/files.h"

#include <criterion/criterion.h>
#include <string.h>

TestSuite(model_text, .init = folder_open, .fini = folder_close);

#define COUNT(list) (sizeof(list) / sizeof *(list))

static const ModelOptions PLAIN = {0}, TARGET = {.rows = "target"}, SOURCE = {.rows = "source"};

/* `wanted` is the model as text, or else '!' and a part of the refusal, or '?' and a part of a note. */
static void expect(const char *file, ModelOptions options, const char *wanted)
{
    Bundle model = {0};
    Error error;
    json_t *notes = json_array();
    write_bytes("model.txt", file, strlen(file));
    bool read = model_read("model.txt", &options, &model, notes, &error);
    char *said = json_dumps(notes, 0);
    const char *got = !read ? error.message : *wanted == '?' ? said : model_text(&model);
    cr_expect(read == (*wanted != '!') &&
                  (strchr("!?", *wanted) ? !!strstr(got, wanted + 1) : !strcmp(got, wanted)),
              "\n%s\ngave:   %s\nwanted: %s", file, got, wanted);
    cr_expect(read || !model.count);
    free(said);
    json_decref(notes);
    bundle_free(&model);
}

Test(model_text, an_edge_list_means_the_same_however_it_was_saved)
{
    static const char *const FILES[] = {
        "source,target,weight\na,NA,1.5\nNA,c,-2\n",
        "\ufeffSource,Target,Weight\r\na,NA,1.5\r\nNA,c,-2",
        "source,target,weight\ra,NA,1.5\rNA,c,-2\r",
        "from;to;weight\na;NA;1,5\nNA;c;-2\n",
        "source\ttarget\tweight\t\na\tNA\t1,5\t\nNA\tc\t\u22122\t\n\t\t\t\n",
        "  a   NA \t 1.5\n\n  NA  c    -2e0  \n",
        "a NA 1,5\nNA c -2,0\n",
        "\"source\",\"target\",\"weight\"\n\"a \",\"NA\",\"1,5\"\n\"NA\", \"c\" ,\"-2\"\n",
        "Weight,Type,TARGET,Source\n1.5,\"x, \"\"y\"\"\nz\",NA,a\n-2,,c,NA\n",
        "source,target,weight,remark,more\na,NA,1.5,,\nNA,c,-2,,\n",
        "My network\n\nsource,target,weight\na,NA,1.5\nNA,c,-2\n",
        "Exported by,Little,3\nRows,2\n\nsource,target,weight\na,NA,1.5\nNA,c,-2\n",
        "ends,ends,size\nsource,target,weight\na,NA,1.5\nNA,c,-2\n",
        "My network,,\n,,\na,NA,1.5\nNA,c,-2\n",
        "sep=;\nsource;target;weight\na;NA;1.5\nNA;c;-2\n",
        ",,,\n,source,target,weight\n,a,NA,1.5\n,NA,c,-2\n",
        "# made by hand, in 2020\n% asym\na,NA,1.5\n#b,c,9\nNA,c,-2\n",
        "# target source weight\nNA a 1.5\nc NA -2\n",
        "# target source weight\nNA,a,1.5\nc,NA,-2\n",
        "# target, source, weight\nNA a 1.5\nc NA -2\n",
        "# Edges from to\na NA 1.5\nNA c -2\n",
        "# source to target\na NA 1.5\nNA c -2\n",
        "# source -> target\na,NA,1.5\nNA,c,-2\n",
        ",source,target,weight\n0,a,NA,1.5\n1,NA,c,-2\n",
        "\"source\" \"target\" \"weight\"\n\"1\" \"a\" \"NA\" 1.5\n\"2\" \"NA\" \"c\" -2\n",
        "source target weight\n1 a NA 1.5\n2 NA c -2\n",
        "a NA {'color': 'red', 'weight': 1.5}\nNA c {'weight': np.float64(-2.0), 'x': 1}\n",
        "a,NA,{'weight': 1.5, 'x': 1}\nNA,c,{'weight': -2}\n",
        "pre,post,strength\na\u00a0,NA,1\nNA,c,-2\na,NA,0.5\n",
    };
    for (size_t i = 0; i < COUNT(FILES); i++)
        expect(FILES[i], PLAIN, "a>NA 1.5, NA>c -2 | a 0, NA 0, c 0");
}

Test(model_text, a_named_matrix_means_the_same_however_it_was_saved)
{
    static const char *const FILES[] = {
        ",a,NA,c\na,1,0,2.5\nNA,3,0,0\nc,0,-4,0\n",
        "a,NA,c\n1,0,2.5\n3,0,0\n0,-4,0\n",
        "a,1,0,2.5\nNA,3,0,0\nc,0,-4,0\n",
        "unit,a,NA,c\nc,0,-4,0\na,1,0,2.5\nNA,3,0,0\n",
        "\"a\" \"NA\" \"c\"\n\"a\" 1 0 2.5\n\"NA\" 3 0 0\n\"c\" 0 -4 0\n",
        "\"\";\"a\";\"NA\";\"c\"\n\"1\";1;0;2,5\n\"2\";3;0;0\n\"3\";0;-4;0\n",
        "\ta\tNA\tc\na\tTRUE\tFALSE\t2.5\nNA\t3\t0\t0\nc\t0\t-4\t0\n",
        "     a  NA    c\na    1   0  2.5\nNA   3   0    0\nc    0  -4    0\n",
        "Table 1: weights,,,\n,,,\n,a,NA,c,\na,1,0,2.5,\nNA,3,0,0,\nc,0,-4,0,\n,,,,\n",
        "# from row to\na,NA,c\n1,0,2.5\n3,0,0\n0,-4,0\n",
        "Weights from row to column\na NA c\n1 0 2.5\n3 0 0\n0 -4 0\n",
        "Weights of the whole small network\na NA c\n1 0 2.5\n3 0 0\n0 -4 0\n",
    };
    for (size_t i = 0; i < COUNT(FILES); i++) {
        expect(FILES[i], TARGET, "a>a 1, c>a 2.5, a>NA 3, NA>c -4 | a 0, NA 0, c 0");
        expect(FILES[i], SOURCE, "a>a 1, NA>a 3, c>NA -4, a>c 2.5 | a 0, NA 0, c 0");
        expect(FILES[i], PLAIN, "!--rows");
    }
}

Test(model_text, numbered_units_keep_their_numbers)
{
    expect("0 2\n0 0\n", TARGET, "x1>x0 2 | x0 0, x1 0");
    expect("0,1\n0.0,2.0\n0.0,0.0\n", TARGET, "x1>x0 2 | x0 0, x1 0");
    expect("0,1\n2,3\n4,5\n", TARGET, "!3 rows and 2 columns");
    expect(",0,1\n0,0,2\n1,0,0\n", TARGET, "x1>x0 2 | x0 0, x1 0");
    expect("id,17,5\n5,0,0\n17,0,2\n", TARGET, "x5>x17 2 | x17 0, x5 0");
    expect("\"1\" \"2\"\n\"1\" 0 2\n\"2\" 0 0\n", TARGET, "x2>x1 2 | x1 0, x2 0");
    expect("source,target\n100,9\n9,1e+05\n", PLAIN, "x100>x9 1, x9>x100000 1 | x9 0, x100 0, x100000 0");
    expect("from,to\n720575940621039145,720575940621039144\n3,3\n", PLAIN,
           "x720575940621039145>x720575940621039144 1, x3>x3 1 | x3 0, x720575940621039144 0, "
           "x720575940621039145 0");
    expect("1.0e+00 0.0e+00 5\n2 0 1\n0 2 1\n1 1 0\n2 2 1\n", PLAIN,
           "x1>x0 5, x2>x0 1, x0>x2 1, x1>x1 0, x2>x2 1 | x0 0, x1 0, x2 0");
    expect("from,to\n007,7\n", PLAIN, "007>x7 1 | 007 0, x7 0");
    expect("from,to\nx7,7\n", PLAIN, "!two units are named 'x7'");
}

Test(model_text, names_stay_as_they_were_meant)
{
    expect("from,to\ne\u0301,\u00e9\n", PLAIN, "\u00e9>\u00e9 1 | \u00e9 0");
    expect("from,to\n'=a,'b\n", PLAIN, "=a>'b 1 | =a 0, 'b 0");
    expect("from,to\nAb,c\nc,AB.\n", PLAIN, "?'Ab' and 'AB.' look alike");
    expect(",source,target\nsource,0,2\ntarget,0,0\n", TARGET, "target>source 2 | source 0, target 0");
    expect("\"\",\"a.b\",\"X5HT\"\n\"a-b\",0,2\n\"5HT\",0,0\n", TARGET, "5HT>a-b 2 | a-b 0, 5HT 0");
    expect("from,to\na,#b\n#b,a\n", PLAIN, "!put such names in quotes");
    expect("from,to\na,b\n#N/A,a\n", PLAIN, "!line 3, column 1: a name is missing (#N/A)");
}

Test(model_text, doubt_asks_for_a_flag)
{
    const ModelOptions edges = {.layout = "edges"};
    expect("0 1 2\n1 0 3\n2 3 0\n", PLAIN, "!--layout matrix or --layout edges");
    expect("0 1 2\n1 0 3\n2 3 0\n", edges, "x0>x1 2, x1>x0 3, x2>x3 0 | x0 0, x1 0, x2 0, x3 0");
    expect("0 1\n1 0\n", (ModelOptions){.layout = "matrix"}, "x1>x0 1, x0>x1 1 | x0 0, x1 0");
    expect("0 0.5\n0.5 0\n", PLAIN, "x1>x0 0.5, x0>x1 0.5 | x0 0, x1 0");
    expect("1 2 3\n4 5 6\n", PLAIN, "!not square");
    expect("gene1,gene2,r\na,b,2\n", PLAIN, "!--layout edges");
    expect("gene1,gene2,r\na,b,2\n", edges, "a>b 2 | a 0, b 0");
    expect("head,tail\na,b\nb,c\nc,a\n", PLAIN, "!could be a header or an edge");
    expect("head,tail\na,b\nc,d\n", PLAIN, "!could be a header or an edge");
    expect("head,tail,kind\na,b,x\nb,c,y\n", (ModelOptions){.weight = "none"},
           "!could be a header or an edge");
    expect("0,1,2\na,b,1\nb,c,2\n", PLAIN, "!could be a header or an edge");
    expect("0,1\na,b\nb,c\nc,a\n", PLAIN, "!could be a header or an edge");
    expect("0,1,2\n0,1,0.5\n1,2,1.0\n2,0,1.5\n2,1,2.0\n", PLAIN, "!could be a header or an edge");
    expect("0,1\n1,2\n2,0\n2,1\n", PLAIN, "x0>x1 1, x1>x2 1, x2>x0 1, x2>x1 1 | x0 0, x1 0, x2 0");
    expect("from,to,r\na,b,NA\nb,c,2\n", PLAIN, "!--weight 'r'");
    expect("a 1\nb 2\nc 3\nd 4\n", PLAIN, "!as for --bias");
    expect("from,to,p,r\na,b,0.01,2\n", PLAIN, "!--weight");
    expect("from,to,p,r\na,b,0.01,2\n", (ModelOptions){.weight = "r"}, "a>b 2 | a 0, b 0");
    expect("from,to,p,r\na,b,0.01,2\n", (ModelOptions){.weight = "none"}, "a>b 1 | a 0, b 0");
    expect("from,to,sign,count\na,b,-1,2\n", PLAIN, "!both 'sign' and 'count'");
    expect("from\tto\tweight\na\tb\t1,234\n", PLAIN, "!decimals or thousands");
    expect("from;to;weight\na;b;1.234\nb;a;0,5\n", PLAIN, "!one decimal mark");
    expect("from\\to,a,b\na,0,2\nb,0,0\n", PLAIN, "a>b 2 | a 0, b 0");
    expect("from\\to,a,b\na,0,2\nb,0,0\n", TARGET, "!each row is a source");
}

Test(model_text, faults_are_named)
{
    static const char *const CASES[][2] = {
        {"", "!empty"},
        {"# nothing\n\n", "!nothing but"},
        {"source,target,weight\n", "!no edges"},
        {"1 2 3 4\n5 6 7\n1 2 3 4\n1 2 3 4\n", "!line 2, column 4: the value is missing"},
        {"1 2\n3 4 5\n6 7 8\n", "!line 2 has 3 columns"},
        {"1 2 3 4\n5 6 7 8\n", "!2 rows and 4 columns"},
        {"1,2\n3,nan\n", "!line 2, column 2: the value is missing (nan)"},
        {",1.5\n3,4\n", "!line 1, column 1: the value is missing"},
        {"0,1,0\n1,NA,0\n0,0,1\n", "!line 2, column 2"},
        {"1,2\n#DIV/0!,4\n", "!line 2, column 1"},
        {"1,2\n3,1e999\n", "!not a finite number"},
        {",a,b\na,1,2\nbb,3,4\n", "!the row 'bb' has no column of that name; the nearest is 'b'"},
        {",a,a\na,1,2\nb,3,4\n", "!two units are named 'a'"},
        {"source,target,weight\na,b,1,5\nb,c,2,5\n", "!line 2 has 4 columns"},
        {"source,target,weight\na,b,\n", "!line 2, column 3: the value is missing"},
        {"from,to\na,b\nfrom,to\nb,c\n", "!line 3 repeats the header"},
        {"a,b\nb,c,1\nc,a,1\n", "!line"},
        {"source,target\na,\"b\nb,c\n", "!line 2 opens a quote"},
        {"source,target\ncaf\xe9,b\n", "!line 2 is not UTF-8; save it as UTF-8"},
        {"MATLAB 5.0 MAT-file", "!writematrix"},
    };
    for (size_t i = 0; i < COUNT(CASES); i++)
        expect(CASES[i][0], TARGET, CASES[i][1]);
}

Test(model_text, flags_shape_the_model)
{
    const ModelOptions undirected = {.undirected = true};
    expect("a,b,1\nb,c,2\na,b,3\na,b,1\n", PLAIN, "?Summed 2 repeated pairs");
    expect("a,b,1\nb,a,1\nc,b,2\n", undirected, "a-b 1, c-b 2 | a 0, b 0, c 0");
    expect("a,b,1\nb,a,2\n", undirected, "!1 one way and 2 the other");
    expect("a,b,1\nb,a,1\n", PLAIN, "?Boltzmann");
    expect("0 0.5\n0 0\n", (ModelOptions){.undirected = true, .sparse = true}, "!symmetric");
    expect("3 0.5\n0.5 0\n", (ModelOptions){.undirected = true, .sparse = true, .scale = "2", .bias = "-1"},
           "x0-x0 6, x1-x0 1 | x0 -1, x1 -1");
    expect("a,b,NA\nb,c,1\n", undirected, "!line 1, column 3: the value is missing");
    expect("a,b,1\n", (ModelOptions){.beta = "warm"}, "!--beta");
}

Test(model_text, matrix_market)
{
#define BANNER "%%MatrixMarket matrix "
    expect(BANNER "coordinate real general\n% hi\n\n3 3 2\n1 2 0.5\n2 2 0\n", SOURCE,
           "x1>x2 0.5, x2>x2 0 | x1 0, x2 0, x3 0");
    expect(BANNER "coordinate real general\n2 2 1\n1 2 0.5\n", PLAIN, "!--rows");
    expect(BANNER "coordinate pattern symmetric\n2 2 2\n2 1\n1 1\n", PLAIN,
           "x1>x2 1, x2>x1 1, x1>x1 1 | x1 0, x2 0");
    expect(BANNER "array integer general\n2 2\n1\n2\n3\n4\n", TARGET,
           "x1>x1 1, x2>x1 3, x1>x2 2, x2>x2 4 | x1 0, x2 0");
    expect(BANNER "array real skew-symmetric\n2 2\n5\n", TARGET, "x2>x1 -5, x1>x2 5 | x1 0, x2 0");
    expect(BANNER "coordinate complex general\n1 1 1\n1 1 0 1\n", PLAIN, "!no real matrix");
    expect(BANNER "coordinate real general\n2 2 2\n1 2 0.5\n", PLAIN, "!cut off");
    expect(BANNER "coordinate real general\n2 2 1\n1 2 1\n2 1 1\n", PLAIN, "!line 4 is beyond");
    expect(BANNER "coordinate real general\n2 2 1\n0 2 1\n", PLAIN, "!not from 1 to 2");
    expect(BANNER "array real general\n99999 99999\n", PLAIN, "!over the limit");
    expect(BANNER "coordinate real general\n9 9 99999999999\n", PLAIN, "!over the limit");
}

static void expect_bias(const char *model, const char *bias, const char *wanted)
{
    write_bytes("bias.txt", bias, strlen(bias));
    expect(model, (ModelOptions){.bias = "bias.txt"}, wanted);
}

Test(model_text, a_bias_is_matched_by_name_where_it_has_names)
{
    static const char MATRIX[] = "a,b,c\n1,0,0\n0,0,0\n0,0,0\n", EDGES[] = "a,b,1\n";
    static const char *const FILES[] = {
        "1.5\n2\n-3\n",
        "1.5,2,-3\n",
        "bias\n1.5\n2\n-3\n",
        "c -3\na 1.5\nb 2\n",
        "var;threshold\nc;-3\na;1,5\nb;2\n",
        "c,a,b\n-3,1.5,2\n",
        ",0\nc,-3\na,1.5\nb,2\n",
        "index,0\nc,-3\na,1.5\nb,2\n",
        ",0\n0,1.5\n1,2\n2,-3\n",
        "\"\",\"x\"\n\"1\",1.5\n\"2\",2\n\"3\",-3\n",
        "\"x\"\n\"c\" -3\n\"a\" 1.5\n\"b\" 2\n",
        ",bias,error\nc,-3,0.1\na,1.5,0.1\nb,2,0.1\n",
        ",error,bias\nc,1,-3\na,1,1.5\nb,2,2\n",
        "bias,symptom\n-3,c\n1.5,a\n2,b\n",
        "bias,error\n1.5,0.1\n2,0.1\n-3,0.1\n",
        "value,node\n-3,c\n1.5,a\n2,b\n",
        "id,symptom,bias\n1,c,-3\n2,a,1.5\n3,b,2\n",
        "bias,remark,unit\n-3,hi,c\n1.5,,a\n2,,b\n",
    };
    for (size_t i = 0; i < COUNT(FILES); i++)
        expect_bias(MATRIX, FILES[i], "a>a 1 | a 1.5, b 2, c -3");
    expect_bias(MATRIX, "1\n2\n", "!the bias has 2 values, but the model has 3 units");
    expect_bias(MATRIX, "0.5,1\n1.5,2\n2.5,3\n", "!no bias for the unit 'a'");
    expect_bias(MATRIX, "NA\n2\n3\n", "!line 1, column 1: the value is missing");
    expect_bias(MATRIX, "a,1\nB,2\nc,3\n", "!no bias for the unit 'b'; the nearest of its 3 names is 'B'");
    expect_bias(MATRIX, "a,1\nb,2\nc,3\nd,4\n", "!no unit 'd'");
    expect_bias(EDGES, "lone,3\nb,2\na,1\n", "a>b 1 | a 1, b 2, lone 3");
    expect_bias(EDGES, "1\n2\n", "!needs its unit's name");
    expect_bias("from,to\n9,4\n", "1\n2\n", "x9>x4 1 | x4 1, x9 2");
    static const char *const BY_NUMBER[] = {"9,1\n4,2\n",
                                            "value,node\n1,9\n2,4\n",
                                            "bias,vertex\n1,9\n2,4\n",
                                            "symptom,id,bias\na,9,1\nb,4,2\n",
                                            ",vertex,x\n0,9,1\n1,4,2\n",
                                            ",bias,degree\n9,1,1\n4,2,1\n"};
    for (size_t i = 0; i < COUNT(BY_NUMBER); i++)
        expect_bias("from,to\n9,4\n", BY_NUMBER[i], "x9>x4 1 | x4 2, x9 1");
}

Test(model_text, a_matrix_in_long_form_is_told_to_name_its_columns)
{
    static const char REMEDY[] = "!call its last three columns source, target and weight";
    expect("\"\",\"Var1\",\"Var2\",\"Freq\"\n\"1\",\"A\",\"A\",0\n\"2\",\"B\",\"A\",1.5\n", PLAIN, REMEDY);
    expect(",,0\na,a,0.0\na,b,1.5\n", PLAIN, REMEDY);
    expect(",,0\n0,0,0.0\n0,1,1.5\n1,0,2.0\n1,1,0.0\n", TARGET, REMEDY);
    expect("source,target,0\na,a,0.0\na,b,1.5\n", PLAIN, REMEDY);
    expect("\"\",\"target\",\"source\",\"weight\"\n\"1\",\"B\",\"A\",1.5\n", PLAIN, "A>B 1.5 | A 0, B 0");
    expect(",a,b,Freq\na,0,1,0\nb,0,0,0\nFreq,0,0,0\n", SOURCE, "a>b 1 | a 0, b 0, Freq 0");
}
