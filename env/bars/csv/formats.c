#include "env/bars/csv/formats.h"

#include <string.h>

typedef struct {
    size_t offset, size;
    const char *magic, *name, *remedy;
} ForeignFormat;

#define MAGIC(offset, text) offset, sizeof(text) - 1, text
#define EXPORT "export it as CSV"
#define UNPACK "unpack it first; only gzip is read as it is"
static const char CONVERT[] = "name it to the trainer that pip installs, which reads it, or export it as CSV";

static const ForeignFormat FORMATS[] = {
    {MAGIC(0, "PAR1"), "a Parquet file (.parquet)", CONVERT},
    {MAGIC(0, "DBN\x01"), "a Databento DBN file (.dbn)", EXPORT},
    {MAGIC(0, "DBN\x02"), "a Databento DBN file (.dbn)", EXPORT},
    {MAGIC(0, "DBN\x03"), "a Databento DBN file (.dbn)", EXPORT},
    {MAGIC(0, "ARROW1"), "an Arrow or Feather file (.arrow, .feather)", CONVERT},
    {MAGIC(0, "FEA1"), "a Feather file (.feather)", CONVERT},
    {MAGIC(0, "\x89HDF"), "an HDF5 file (.hdf5, .h5)", EXPORT},
    {MAGIC(0, "\x93NUMPY"), "a NumPy array (.npy)", EXPORT},
    {MAGIC(0, "\x80\x03"), "a Python pickle", EXPORT},
    {MAGIC(0, "\x80\x04"), "a Python pickle", EXPORT},
    {MAGIC(0, "\x80\x05"), "a Python pickle", EXPORT},
    {MAGIC(0, "SQLite format"), "an SQLite database (.sqlite)", EXPORT},
    {MAGIC(0, "Obj\x01"), "an Avro file (.avro)", EXPORT},
    {MAGIC(0, "SCID"), "a Sierra Chart file (.scid)", EXPORT},
    {MAGIC(0, "MATLAB "), "a MATLAB file (.mat)", EXPORT},
    {MAGIC(0, "%PDF"), "a PDF document (.pdf)", EXPORT},
    {MAGIC(0, "\xD0\xCF\x11\xE0"), "an Excel workbook (.xls)", "save it as CSV"},
    {MAGIC(0, "PK\x03\x04"), "a ZIP archive (.zip) or an Excel workbook (.xlsx)", "unpack it, or save it as CSV"},
    {MAGIC(0, "\x28\xB5\x2F\xFD"), "compressed with zstd (.zst)", UNPACK},
    {MAGIC(0, "\xFD\x37zXZ"), "compressed with xz", UNPACK},
    {MAGIC(4, "1AY&SY"), "compressed with bzip2 (.bz2)", UNPACK},
    {MAGIC(0, "\x04\x22\x4D\x18"), "compressed with lz4", UNPACK},
    {MAGIC(0, "7z\xBC\xAF"), "a 7z archive", UNPACK},
    {MAGIC(0, "Rar!"), "a RAR archive (.rar)", UNPACK},
    {MAGIC(257, "ustar"), "a tar archive", UNPACK},
    {MAGIC(0, "\x1F\x8B"), "compressed with gzip twice", "unpack it once"},
    {MAGIC(0, "\xFF\xFE\0\0"), "UTF-32 text", "save it as UTF-8"},
    {MAGIC(0, "\0\0\xFE\xFF"), "UTF-32 text", "save it as UTF-8"},
    {MAGIC(0, "{"), "JSON (.json)", EXPORT},
    {MAGIC(0, "[["), "JSON (.json)", EXPORT},
    {MAGIC(0, "[{"), "JSON (.json)", EXPORT},
    {MAGIC(0, "[\n"), "JSON (.json)", EXPORT},
    {MAGIC(0, "[\r"), "JSON (.json)", EXPORT},
    {MAGIC(0, "<?xml"), "XML (.xml)", EXPORT},
    {MAGIC(0, "<!"), "an HTML page (.html)", "the download may have failed"},
    {MAGIC(0, "<html"), "an HTML page (.html)", "the download may have failed"},
    {MAGIC(0, "version https://git-lfs"), "a Git LFS pointer", "fetch the file with git lfs pull"},
};

static const ForeignFormat *format_of(const unsigned char *bytes, size_t size) {
    for (const ForeignFormat *format = FORMATS; format < FORMATS + COUNT_OF(FORMATS); format++)
        if (size >= format->offset + format->size && !memcmp(bytes + format->offset, format->magic, format->size))
            return format;
    return NULL;
}

bool formats_convertible(const unsigned char *bytes, size_t size) {
    const ForeignFormat *format = format_of(bytes, size);
    return format && format->remedy == CONVERT;
}

int formats_refuse_other(const unsigned char *bytes, size_t size, Error *error) {
    const ForeignFormat *format = format_of(bytes, size);
    return format ? REFUSE(error, "this is %s, not a text table of bars: %s", format->name, format->remedy) : STATUS_OK;
}
