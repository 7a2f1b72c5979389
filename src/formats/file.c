#include "src/formats/file.h"

static bool read_market_comments(Lines *lines, Buffer *comments, Error *error)
{
    for (const char *rest = NULL; lines_peek(lines, &rest, error);) {
        char *line = NULL;
        size_t length = 0;
        rest += strspn(rest, " \t");
        if (comments->size && *rest != '%' && *rest != '\n')
            return true;
        if (!lines_next(lines, &line, &length, error) || !buffer_append_text(comments, line, error))
            return false;
    }
    return false;
}

bool file_open_model(File *file, const char *path, json_t *notes, Error *error)
{
    *file = (File){.table.lines.input = &file->input};
    if (!input_open(&file->input, path, error))
        return false;
    bool market = file->input.kind == INPUT_MATRIX_MARKET;
    file->is_table = market || file->input.kind == INPUT_TEXT;
    if (!file->is_table)
        return archive_open(&file->archive, &file->input, error);
    return (!market || read_market_comments(&file->table.lines, &file->comments, error)) &&
           table_open(&file->table, file->table.lines, notes, error);
}

bool file_open(File *file, const char *path, json_t *notes, Error *error)
{
    return file_open_model(file, path, notes, error) &&
           (!file->comments.size ||
            fail(error, ERROR_INPUT, "Matrix Market is read only for a model's weights"));
}

void file_close(File *file)
{
    table_close(&file->table);
    archive_close(&file->archive);
    input_close(&file->input);
    buffer_free(&file->comments);
}
