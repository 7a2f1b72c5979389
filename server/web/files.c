#include "server/web/files.h"

#include <stddef.h>
#include <string.h>

#define HTML "text/html; charset=utf-8"
#define SCRIPT "text/javascript; charset=utf-8"
#define MODULE(X, name) X(name, "/" #name ".js", SCRIPT, "server/web/page/" #name ".js")

/* clang-format off */
#define PAGE_FILES(X) \
    X(index, "/", HTML, "server/web/page/index.html") \
    X(style, "/style.css", "text/css; charset=utf-8", "server/web/page/style.css") \
    X(icon, "/icon.svg", "image/svg+xml", "server/web/page/icon.svg") \
    X(library, "/chart.min.js", SCRIPT, CHART_JS) \
    MODULE(X, main) MODULE(X, daemon) MODULE(X, dom) MODULE(X, format) MODULE(X, colours) MODULE(X, charts) \
    MODULE(X, lists) MODULE(X, job) MODULE(X, training) MODULE(X, classifier) MODULE(X, gradient) \
    MODULE(X, heatmap) MODULE(X, network) MODULE(X, ranking) MODULE(X, studies) MODULE(X, model)
/* clang-format on */

#define EMBED(name, path, type, file)                                                                        \
    __asm__(".pushsection .rodata\nPAGE_" #name ": .incbin \"" file "\"\nPAGE_END_" #name ": .popsection");  \
    extern const char PAGE_##name[] __attribute__((visibility("hidden"))),                                   \
        PAGE_END_##name[] __attribute__((visibility("hidden")));
#define LIST(name, path, type, file) {path, type, PAGE_##name, PAGE_END_##name},

PAGE_FILES(EMBED)
static const PageFile FILES[] = {PAGE_FILES(LIST)};

const PageFile *page_file(const char *path)
{
    for (size_t i = 0; i < sizeof FILES / sizeof *FILES; i++)
        if (!strcmp(FILES[i].path, path))
            return &FILES[i];
    return NULL;
}
