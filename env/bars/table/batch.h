// A file's lines, taken some thousands at a time and parsed on several threads. They come out in their order, and so
// does a failure of the source.
#pragma once
#include "env/bars/table/row.h"

typedef struct RowBatches RowBatches;

// NULL where there is no memory for one. The source and the layout must outlast it.
RowBatches *batches_open(TextStream *source, const ColumnLayout *layout, int threads);
// As source_next and row_parse. The row lasts until the next call.
int batches_next(RowBatches *batches, ParsedRow **row, double *columns, Error *error);
void batches_close(RowBatches *batches);
