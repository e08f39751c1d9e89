/* SPDX-License-Identifier: MIT */
/* CSV with a row for each dispatch and counter: the long pmc_perf.csv, and the later files of one pass each. */
#include <math.h>

#include "core/base/text.h"
#include "profile/readers/pivot.h"
#include "support/util/alloc.h"

struct long_file {
	struct csv_file csv;
	struct csv_layout layout;
	int counter;
	int value;
	struct pick picks[FIXED_COLUMNS];
	size_t pick_count;
	char *accumulator; /* the name for this file's accumulator, or NULL */
};

static void close_file(struct long_file *file)
{
	csv_file_close(&file->csv);
	free(file->accumulator);
}

/* results_pmc_perf_SQ_LEVEL_WAVES_ACCUM.csv and results_SQ_LEVEL_WAVES.csv both give SQ_LEVEL_WAVES_ACCUM. */
static char *accumulator_of(const char *path)
{
	const char *level = strstr(basename(path), "_SQ");

	if (!level)
		return NULL;

	AUTO_FREE char *name = xstrndup(level + 1, strcspn(level + 1, "."));
	return xcd_ends_with(name, "_ACCUM") ? TAKE(name) : xasprintf("%s_ACCUM", name);
}

static int open_file(struct long_file *file, const char *path, struct xcd_error *error)
{
	int status = csv_file_open(&file->csv, path, error);

	if (status == 0)
		status = csv_layout_find(&file->layout, &file->csv, error);
	if (status < 0)
		return status;
	file->counter = csv_file_find(&file->csv, "Counter_Name");
	file->value = csv_file_find(&file->csv, "Counter_Value");
	if (file->counter < 0 || file->value < 0 || file->layout.fixed[COLUMN_DISPATCH] < 0)
		return xcd_fail(error, -EBADMSG, "%s:1: the header lacks Dispatch_ID, Counter_Name or Counter_Value",
				path);
	for (int column = 0; column < FIXED_COLUMNS; column++)
		if (column != COLUMN_GPU && file->layout.fixed[column] >= 0)
			file->picks[file->pick_count++] = (struct pick){ file->layout.fixed[column], column };
	file->accumulator = accumulator_of(path);
	return 0;
}

static int read_number(const struct csv_row *row, int field, double *value, struct xcd_error *error)
{
	return csv_row_numbers(row, &(struct pick){ .field = field }, 1, value, error);
}

/* rocprofv3 writes "4" or "Agent 4". */
static int read_gpu(const struct csv_row *row, int field, double *gpu, struct xcd_error *error)
{
	static const char prefix[] = "Agent ";
	struct span text = csv_row_text(row, field);
	size_t at = strlen(prefix);

	if (text.length <= at || memcmp(text.start, prefix, at) != 0)
		return read_number(row, field, gpu, error);
	for (*gpu = 0; at < text.length && xcd_is_digit(text.start[at]); at++)
		*gpu = 10 * *gpu + (text.start[at] - '0');
	return at == text.length ? 0 : read_number(row, field, gpu, error);
}

static int read_sample(const struct long_file *file, struct sample *sample, struct xcd_error *error)
{
	const struct csv_row *row = &file->csv.row;
	const struct csv_layout *layout = &file->layout;
	int status = csv_row_numbers(row, file->picks, file->pick_count, sample->fixed, error);

	if (status == 0 && isnan(sample->fixed[COLUMN_DISPATCH]))
		return csv_row_fail(row, error, "the row has no dispatch ID");
	if (status == 0 && layout->fixed[COLUMN_GPU] >= 0)
		status = read_gpu(row, layout->fixed[COLUMN_GPU], &sample->fixed[COLUMN_GPU], error);
	if (status == 0)
		status = read_number(row, file->value, &sample->value, error);
	if (status == 0)
		status = csv_layout_kernel(layout, row, &sample->kernel, error);
	if (status == 0)
		status = csv_layout_duration(layout, row, &sample->fixed[COLUMN_DURATION], error);

	sample->counter = csv_row_text(row, file->counter);
	if (file->accumulator && span_equal(sample->counter, span_of(ACCUMULATOR)))
		sample->counter = span_of(file->accumulator);
	return status;
}

int long_read_file(struct capture *capture, const char *path, struct xcd_error *error)
{
	AUTO(close_file) struct long_file file = { 0 };
	struct sample sample;
	struct xcd_error cause;

	int status = open_file(&file, path, error);
	if (status < 0)
		return status;
	for (int column = 0; column < FIXED_COLUMNS; column++)
		sample.fixed[column] = NAN;
	while ((status = csv_file_next(&file.csv, error)) > 0) {
		status = read_sample(&file, &sample, error);
		if (status < 0)
			break;
		if (pivot_add(capture, &sample, &cause) < 0)
			return csv_row_fail(&file.csv.row, error, "%s", cause.message);
	}
	return status;
}

int long_read(struct capture *capture, const struct xcd_strings *files, struct xcd_error *error)
{
	int status = 0;

	pivot_create(capture);
	for (size_t i = 0; i < files->count && status == 0; i++)
		status = long_read_file(capture, files->items[i], error);
	pivot_finish(capture->pivot, true);
	return status;
}
