/* SPDX-License-Identifier: MIT */
/* rocblas-bench. Its columns move from release to release, so each is found by its heading. */
#include <math.h>

#include "accept/readers/log.h"

#define FIELD_SIZE 32

/* Leaves `field` empty if there is no such column. */
static void get_field(const char *heading, const char *row, const char *wanted, char field[FIELD_SIZE])
{
	char name[FIELD_SIZE];

	field[0] = '\0';
	while (scan_word(&heading, ", ", name, sizeof(name))) {
		if (xcd_equal(name, wanted)) {
			scan_word(&row, ", ", field, FIELD_SIZE);
			return;
		}
		if (!scan_past(&heading, ",") || !scan_past(&row, ","))
			return;
	}
}

static double get_number(const char *heading, const char *row, const char *wanted)
{
	char field[FIELD_SIZE];
	const char *cursor = field;
	double value;

	get_field(heading, row, wanted, field);
	return scan_number(&cursor, &value) && !*cursor ? value : NAN;
}

static bool get_option(const char *command, const char *name, char *value, size_t size)
{
	if (!command || !scan_past(&command, name) || (*command != ' ' && *command != '='))
		return false;
	command++;
	return scan_word(&command, " ", value, size);
}

static size_t count_commas(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += *text == ',';
	return count;
}

static void describe_problem(const struct log *log, const char *row, struct gemm_result *result)
{
	const char *heading = log->state.gemm_heading;
	double batch = get_number(heading, row, "batch_count");
	char first[FIELD_SIZE];
	char second[FIELD_SIZE];

	get_field(heading, row, "transA", first);
	get_field(heading, row, "transB", second);
	xcd_format(result->shape, sizeof(result->shape), "%s%s %gx%gx%g", first, second, get_number(heading, row, "M"),
		   get_number(heading, row, "N"), get_number(heading, row, "K"));
	if (batch > 1)
		xcd_append(result->shape, sizeof(result->shape), " x%g", batch);

	get_field(heading, row, "a_type", first);
	if (*first)
		xcd_copy(result->type, sizeof(result->type), first);
	else if (!get_option(log->command, " --a_type", result->type, sizeof(result->type)) &&
		 !get_option(log->command, " -r", result->type, sizeof(result->type)))
		get_option(log->command, " --precision", result->type, sizeof(result->type));

	result->alpha = get_number(heading, row, "alpha");
	result->device = log->state.gemm_device - 1;
	if (get_option(log->command, " --device", first, sizeof(first)))
		xcd_parse_int(first, &result->device);
}

static bool read_row(struct log *log, const char *line)
{
	const char *heading = log->state.gemm_heading;

	if (!heading || count_commas(line) != count_commas(heading) || line[strcspn(line, ":,")] == ':')
		return false;

	struct gemm_result result = { .gigaflops = get_number(heading, line, "rocblas-Gflops") };
	if (isnan(result.gigaflops))
		return false;
	describe_problem(log, line, &result);
	result.place = log_place(log, line);
	*APPEND(log->gemms, log->gemm_count) = result;
	return true;
}

bool read_rocblas(struct log *log, const char *line)
{
	const char *cursor = line;
	int device;

	if (line[strcspn(line, " ,")] == ',' && strstr(line, "rocblas-Gflops")) {
		log->state.gemm_heading = log_keep(log, line);
		return true;
	}
	if (strstr(line, "rocblas-bench ") && strstr(line, " -")) {
		log->command = log_keep(log, line);
		return true;
	}
	if (scan_text(&cursor, "Using device ID") && scan_int(&cursor, &device)) {
		log->state.gemm_device = device + 1;
		return true;
	}
	if (starts_with(line, "Device ID ")) {
		log_note_model(log, line);
		return true;
	}
	return read_row(log, line) || starts_with(line, "rocBLAS ") || starts_with(line, "Query device success");
}
