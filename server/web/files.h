/* The page's files, which are linked into the daemon. They hold no data. */
#pragma once

typedef struct {
    const char *path, *type;
    const char *begin, *end;
} PageFile;

/* NULL when there is none. The page itself is at "/". */
const PageFile *page_file(const char *path);
