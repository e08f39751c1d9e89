/* SPDX-License-Identifier: MIT */
/* TransferBench: the a2a and p2p presets and configuration files, with bars or box lines between the cells. */
#include <math.h>

#include "accept/readers/log.h"

#define LONGEST_LINE 512

static struct transfer_table *new_table(struct log *log, enum transfer_mode mode, const char *line)
{
	struct transfer_table *table = APPEND(log->tables, log->table_count);

	table->mode = mode;
	table->bytes = log->state.transfer_bytes;
	table->average = NAN;
	table->aggregate = NAN;
	table->place = log_place(log, line);
	for (size_t from = 0; from < MATRIX_MOST_GPUS; from++) {
		for (size_t to = 0; to < MATRIX_MOST_GPUS; to++)
			table->matrix.cells[from][to] = NAN;
	}
	return table;
}

static struct transfer_table *last_table(struct log *log)
{
	return log->table_count ? &log->tables[log->table_count - 1] : NULL;
}

/* The last table, unless it is of another kind or has had its average. */
static struct transfer_table *open_table(struct log *log, enum transfer_mode mode, const char *line)
{
	struct transfer_table *table = last_table(log);

	return table && table->mode == mode && isnan(table->average) ? table : new_table(log, mode, line);
}

/* A table of both directions has each link twice, after "->" in its source's row and after "<-" in the other's. */
static bool read_row(struct log *log, const char *cursor, const char *line)
{
	struct transfer_table *table = last_table(log);
	double value;
	int gpu;

	if (!scan_int(&cursor, &gpu) || gpu >= MATRIX_MOST_GPUS || !xcd_is_blank(*cursor))
		return false;
	if (starts_with(cursor, "<->"))
		return table;

	bool inward = scan_text(&cursor, "<-");
	if (inward || scan_text(&cursor, "->")) {
		if (!table || table->mode == TRANSFER_ALL_TO_ALL)
			return false;
	} else if (strchr(cursor, '.') && (xcd_is_digit(*skip_blanks(cursor)) || starts_with(cursor, "N/A"))) {
		table = open_table(log, TRANSFER_ALL_TO_ALL, line);
	} else {
		return false;
	}
	for (int other = -table->cpu_columns; other < MATRIX_MOST_GPUS && scan_cell(&cursor, &value); other++) {
		if (other < 0 || other == gpu || isnan(value))
			continue;

		double *cell = inward ? &table->matrix.cells[other][gpu] : &table->matrix.cells[gpu][other];
		*cell = fmin(*cell, value);
		table->senders |= inward ? 0 : 1U << gpu;
	}
	table->matrix.size = MAX(table->matrix.size, (size_t)gpu + 1);
	return true;
}

static bool read_heading(struct log *log, const char *cursor)
{
	struct transfer_table *table = last_table(log);

	if (!strstr(cursor, "DST"))
		return false;
	if (table && table->mode != TRANSFER_ALL_TO_ALL && !table->matrix.size) {
		table->cpu_columns = 0;
		while (scan_past(&cursor, "CPU "))
			table->cpu_columns++;
	}
	return true;
}

static bool read_average(struct log *log, enum transfer_mode mode, const char *cursor, const char *line)
{
	int columns = mode == TRANSFER_ALL_TO_ALL ? 1 : 4;
	double value = NAN;

	for (int i = 0; i < columns; i++) {
		if (!scan_cell(&cursor, &value))
			return false;
	}

	struct transfer_table *table = open_table(log, mode, line);
	table->average = value;
	table->place = log_place(log, line);
	if (mode != TRANSFER_ONE_WAY)
		log->state.transfer_bytes = 0;
	return true;
}

static bool read_total(struct log *log, const char *cursor, const char *line)
{
	struct transfer_table *table = last_table(log);

	if (scan_text(&cursor, "Averages (During")) {
		if (scan_text(&cursor, "UniDir):"))
			return read_average(log, TRANSFER_ONE_WAY, cursor, line);
		return scan_text(&cursor, "BiDir):") && read_average(log, TRANSFER_BOTH_WAYS, cursor, line);
	}
	if (scan_text(&cursor, "Average"))
		return scan_text(&cursor, "bandwidth (GPU Timed):") &&
		       read_average(log, TRANSFER_ALL_TO_ALL, cursor, line);
	if (scan_text(&cursor, "RTotal"))
		return open_table(log, TRANSFER_ALL_TO_ALL, line);
	if (!table || !scan_text(&cursor, "Aggregate bandwidth (GPU Timed):") ||
	    !scan_number(&cursor, &table->aggregate))
		return false;
	table->aggregate_place = log_place(log, line);
	return true;
}

static bool read_transfer(struct log *log, const char *cursor, const char *line)
{
	struct transfer transfer = { .test = log->state.transfer_test };
	char source[16];
	char executor[16];
	char destination[16];
	double ignored;

	if (!scan_number(&cursor, &ignored) || !scan_number(&cursor, &transfer.bandwidth) ||
	    !scan_text(&cursor, "GB/s") || !scan_past(&cursor, "ms") || !scan_number(&cursor, &transfer.bytes) ||
	    !scan_text(&cursor, "bytes") || !scan_word(&cursor, " ", source, sizeof(source)) ||
	    !scan_text(&cursor, "->") || !scan_word(&cursor, " ", executor, sizeof(executor)) ||
	    !scan_past(&cursor, "->") || !scan_word(&cursor, " ", destination, sizeof(destination)))
		return false;
	xcd_format(transfer.route, sizeof(transfer.route), "%s %c %s", source, *executor, destination);
	transfer.place = log_place(log, line);
	*APPEND(log->transfers, log->transfer_count) = transfer;
	return true;
}

static bool read_title(struct log *log, const char *cursor, const char *line)
{
	int test;

	if (scan_text(&cursor, "Bytes Per Direction"))
		return scan_number(&cursor, &log->state.transfer_bytes);
	if (scan_text(&cursor, "Summary:"))
		return scan_text(&cursor, "[") && scan_number(&cursor, &log->state.transfer_bytes);
	if (scan_text(&cursor, "Unidirectional copy peak"))
		return new_table(log, TRANSFER_ONE_WAY, line);
	if (scan_text(&cursor, "Bidirectional copy peak"))
		return new_table(log, TRANSFER_BOTH_WAYS, line);
	if (scan_text(&cursor, "Test ") && scan_int(&cursor, &test) && xcd_equal(cursor, ":")) {
		log->state.transfer_test = test;
		return true;
	}
	return starts_with(line, "TransferBench v");
}

bool read_transferbench(struct log *log, const char *line)
{
	char plain[LONGEST_LINE];
	const char *cursor = plain;

	if (starts_with(line, "[ERROR]")) {
		if (!(log->tools & 1U << TOOL_TRANSFERBENCH) && !log_mentions(log, "transferbench"))
			return false;
		log_mark(log, &log->transfer_error, line);
		return true;
	}
	if ((unsigned char)*line < 0x80 && !strchr("ABGRSTU|\\", *line))
		return false;
	xcd_copy(plain, sizeof(plain), line);
	for (char *next = plain; *next; next++) {
		if ((unsigned char)*next >= 0x80 || *next == '|' || *next == '\\')
			*next = ' ';
	}
	if (scan_text(&cursor, "GPU "))
		return read_row(log, cursor, line);
	if (scan_text(&cursor, "Transfer "))
		return read_transfer(log, cursor, line);
	if (scan_text(&cursor, "SRC"))
		return read_heading(log, cursor);
	return read_total(log, cursor, line) || read_title(log, cursor, line);
}
