/* Which character parts the cells of a table. */
#pragma once

/* From the first lines of a text: a tab, ';', ',', or ' ' for runs of spaces and tabs. */
char separator_find(const char *text);
