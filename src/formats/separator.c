#include "src/formats/separator.h"

#include "src/formats/number.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { LINES_JUDGED = 64 };

/* In order of preference: a later one is more often just part of a cell. */
static const char SEPARATORS[] = "\t;, ";
enum { TAB, SEMICOLON, COMMA, SPACE, CHOICES };

static bool parts_words(char character)
{
    return character == ' ' || character == '\t' || character == ';';
}

/* As in "a b 0,5". Alone on its line, "0,5" is two cells. */
static bool is_decimal_comma(const char *line, const char *comma, const char *end)
{
    char word[64];
    const char *first = comma, *last = comma;
    while (first > line && !parts_words(first[-1]) && comma - first < (long)sizeof word)
        first--;
    while (last < end && !parts_words(*last) && last - first < (long)sizeof word)
        last++;
    return first < comma && isdigit((unsigned char)comma[1]) && (first > line || last < end) &&
           snprintf(word, sizeof word, "%.*s", (int)(last - first), first) < (int)sizeof word &&
           is_number(word);
}

/* Gives a vote to each separator that the line holds outside quotes, or else to spaces. */
static void vote(const char *line, const char *end, bool *quoted, size_t *votes)
{
    bool holds[CHOICES] = {0}, continued = *quoted;
    for (const char *at = line; at < end; at++) {
        *quoted ^= *at == '"';
        if (*quoted)
            continue;
        if (*at == '{' && at[1] == '\'' && end[-1] == '}' && at > line &&
            (at[-1] == ',' || parts_words(at[-1]))) /* NetworkX's attributes */
            break;
        holds[TAB] |= *at == '\t' && at > line && at[-1] != ',' && at[-1] != ';';
        holds[SEMICOLON] |= *at == ';';
        holds[COMMA] = holds[COMMA] || (*at == ',' && !is_decimal_comma(line, at, end));
    }
    holds[SPACE] = !holds[TAB] && !holds[SEMICOLON] && !holds[COMMA] && !continued && !*quoted;
    for (size_t choice = 0; choice < CHOICES; choice++)
        votes[choice] += holds[choice];
    /* Tabs on one line and only spaces on a later one: both were typed to part cells. */
    if (holds[SPACE] && votes[TAB] && memchr(line, ' ', (size_t)(end - line))) {
        votes[SPACE] += votes[TAB];
        votes[TAB] = 0;
    }
}

char separator_find(const char *text)
{
    size_t votes[CHOICES] = {0}, best = 0;
    bool quoted = false;
    for (size_t judged = 0; *(text += strspn(text, " \t\n")) && judged < LINES_JUDGED;) {
        const char *next = strchrnul(text, '\n'), *end = next;
        while (end[-1] == ' ' || end[-1] == '\t')
            end--;
        if (quoted || *text != '#') {
            vote(text, end, &quoted, votes);
            judged++;
        }
        text = next;
    }
    for (size_t choice = 0; choice < CHOICES; choice++)
        if (votes[choice] > votes[best])
            best = choice;
    return SEPARATORS[best];
}
