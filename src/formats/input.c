#include "src/formats/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEFLATE_BEST_RATIO = 1040, BYTES_TO_JUDGE_RATIO = 8 << 20, LARGEST_READ = 1 << 24 };

static const struct {
    const char *magic, *advice;
} FOREIGN[] = {
    {"MATLAB 5.0", "a MATLAB .mat file; save the matrix with writematrix"},
    {"MATLAB 7.3", "a MATLAB .mat file; save the matrix with writematrix"},
    {"\x89HDF", "an HDF5 file; save the arrays with numpy.savez"},
    {"\xd0\xcf\x11\xe0", "a spreadsheet; save the sheet as CSV UTF-8"},
    {"RDX3\n", "an R workspace; save the table with write.csv"},
    {"<?xml", "XML; save the network as an edge list"},
    {"\xfd\x37zXZ", "packed with xz; unpack it, or use gzip"},
    {"BZh91AY", "packed with bzip2; unpack it, or use gzip"},
};

static bool starts_with(const Input *input, const char *magic)
{
    return input->first_count >= strlen(magic) && !memcmp(input->first, magic, strlen(magic));
}

static bool identify(Input *input, Error *error)
{
    size_t count = 0;
    if (!input_read_some(input, input->first, sizeof input->first - 1, &count, error))
        return false;
    input->first_count = count;
    const unsigned char *first = input->first;
    if (starts_with(input, "\x93NUMPY"))
        input->kind = INPUT_NPY;
    else if (starts_with(input, "PK\3\4") || starts_with(input, "PK\5\6"))
        input->kind = INPUT_ZIP;
    else if (count >= 4 && !first[0] && !first[1] && first[2] >= 0x08 && first[2] <= 0x0e)
        input->kind = INPUT_IDX;
    else if (strcasestr((const char *)first, "%MatrixMarket"))
        input->kind = INPUT_MATRIX_MARKET;
    for (size_t i = 0; i < sizeof FOREIGN / sizeof *FOREIGN; i++)
        if (starts_with(input, FOREIGN[i].magic))
            return fail(error, ERROR_INPUT, "this is %s", FOREIGN[i].advice);
    return count || fail(error, ERROR_INPUT, "the file is empty");
}

bool input_open(Input *input, const char *path, Error *error)
{
    *input = (Input){.path = path, .most = SIZE_MAX};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return fail(error, ERROR_INPUT, "%s", strerror(errno));
    if (!(input->file = gzdopen(descriptor, "rb"))) {
        close(descriptor);
        return fail_memory(error);
    }
    gzbuffer(input->file, 1 << 15);
    struct stat status;
    if (!fstat(descriptor, &status) && S_ISREG(status.st_mode)) {
        input->stored = (size_t)status.st_size;
        input->most = input->stored * (gzdirect(input->file) ? 1 : DEFLATE_BEST_RATIO);
    }
    bool opened = identify(input, error);
    if (!opened)
        input_close(input);
    return opened;
}

bool input_open_member(Input *input, zip_t *zip, zip_uint64_t index, Error *error)
{
    zip_stat_t status;
    *input = (Input){.kind = INPUT_NPY};
    if (zip_stat_index(zip, index, 0, &status) || !(input->member = zip_fopen_index(zip, index, 0)))
        return fail(error, ERROR_INPUT, "it cannot be unpacked (%s)", zip_strerror(zip));
    input->most = status.size;
    return true;
}

void input_close(Input *input)
{
    if (input->file)
        gzclose(input->file);
    if (input->member)
        zip_fclose(input->member);
    *input = (Input){0};
}

/* Gzip does not record a size past 4 GiB, and unpacking that much takes long. So go by the ratio so far. */
static bool check_unpacked_size(Input *input, Error *error)
{
    if (input->unpacked < BYTES_TO_JUDGE_RATIO || gzdirect(input->file))
        return true;
    double whole = (double)input->unpacked;
    if (input->stored)
        whole *= (double)input->stored / (double)gzoffset(input->file);
    return whole <= (double)ARRAY_MAX_BYTES ||
           fail(error, ERROR_LIMIT, "it would unpack to about %.1f GiB, over the limit of %zu GiB for gzip",
                whole / (1 << 30), ARRAY_MAX_BYTES >> 30);
}

static bool read_once(Input *input, char *bytes, size_t size, size_t *count, Error *error)
{
    size = size < LARGEST_READ ? size : LARGEST_READ;
    if (input->member) {
        zip_int64_t got = zip_fread(input->member, bytes, size);
        *count = (size_t)got;
        return got >= 0 || fail(error, ERROR_INPUT, "it is damaged (%s)", zip_file_strerror(input->member));
    }
    int status = Z_OK;
    *count = gzfread(bytes, 1, size, input->file);
    gzerror(input->file, &status);
    if (status != Z_OK)
        return fail(error, ERROR_INPUT, "%s",
                    status == Z_ERRNO ? strerror(errno) : "the gzip data is damaged or cut off");
    input->unpacked += *count;
    return check_unpacked_size(input, error);
}

bool input_read_some(Input *input, void *bytes, size_t size, size_t *count, Error *error)
{
    size_t ahead = input->first_count - input->first_used;
    *count = ahead < size ? ahead : size;
    memcpy(bytes, input->first + input->first_used, *count);
    input->first_used += *count;
    for (size_t got = 1; got && *count < size; *count += got)
        if (!read_once(input, (char *)bytes + *count, size - *count, &got, error))
            return false;
    return true;
}

bool input_read(Input *input, void *bytes, size_t size, Error *error)
{
    size_t count = 0;
    return input_read_some(input, bytes, size, &count, error) &&
           (count == size || fail(error, ERROR_INPUT, "it is cut off"));
}

bool input_expect_end(Input *input, Error *error)
{
    size_t count = 0;
    return input_read_some(input, &(char){0}, 1, &count, error) &&
           (!count || fail(error, ERROR_INPUT, "it holds more than its header says"));
}
