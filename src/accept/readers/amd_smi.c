/* SPDX-License-Identifier: MIT */
/* amd-smi: the table of monitor, whose columns have changed names and places, and what names versions. */
#include <math.h>

#include "accept/readers/log.h"

static const struct {
	const char *heading;
	enum monitor_column column;
} headings[] = {
	{ "GFX_UTIL", MONITOR_GPU_USE },	{ "GFX%", MONITOR_GPU_USE },	     { "MEM_UTIL", MONITOR_MEMORY_USE },
	{ "MEM%", MONITOR_MEMORY_USE },		{ "GPU_TEMP", MONITOR_GPU_CELSIUS }, { "GPU_T", MONITOR_GPU_CELSIUS },
	{ "MEM_TEMP", MONITOR_MEMORY_CELSIUS }, { "MEM_T", MONITOR_MEMORY_CELSIUS }, { "GFX_CLOCK", MONITOR_CLOCK },
	{ "GFX_CLK", MONITOR_CLOCK },		{ "POWER", MONITOR_POWER },
};

static int column_of(const char *heading)
{
	for (size_t i = 0; i < ARRAY_SIZE(headings); i++) {
		if (xcd_equal(headings[i].heading, heading))
			return headings[i].column;
	}
	return -1;
}

static bool read_heading(struct reader_state *state, const char *cursor)
{
	int columns[MOST_COLUMNS];
	size_t count = 0;
	size_t needed = 0;
	char word[32];

	if (!scan_text(&cursor, "GPU") || !xcd_is_blank(*cursor))
		return false;
	for (; count < MOST_COLUMNS; count++) {
		cursor += strspn(cursor, " \t*");
		if (!scan_word(&cursor, " \t*", word, sizeof(word)))
			break;
		columns[count] = column_of(word);
		if (columns[count] >= 0)
			needed = count + 1;
	}
	if (!needed)
		return false;
	memcpy(state->monitor_columns, columns, needed * sizeof(*columns));
	state->monitor_column_count = needed;
	return true;
}

/* "55 °C", "0", "N/A" or "140/750 W". */
static bool scan_reading(const char **cursor, double *value)
{
	double ceiling;
	char unit[16];

	if (!scan_cell(cursor, value))
		return false;
	if (scan_text(cursor, "/"))
		scan_cell(cursor, &ceiling);

	const char *next = skip_blanks(*cursor);
	if (!xcd_is_digit(*next) && !starts_with(next, "N/A"))
		scan_word(cursor, " \t", unit, sizeof(unit));
	return true;
}

static bool read_row(struct log *log, const char *line)
{
	const char *cursor = line;
	struct monitor_row row;

	if (!log->state.monitor_column_count || !scan_int(&cursor, &row.gpu) || !xcd_is_blank(*cursor))
		return false;

	/* A row of rccl-tests starts with numbers too, but has no unit or N/A so early. */
	if (!strstr(line, " W") && !strstr(line, " %") && !strstr(line, "C ") && !xcd_ends_with(line, "N/A"))
		return false;
	for (size_t i = 0; i < MONITOR_COLUMNS; i++)
		row.values[i] = NAN;
	for (size_t i = 0; i < log->state.monitor_column_count; i++) {
		double value;

		if (!scan_reading(&cursor, &value))
			return false;
		if (log->state.monitor_columns[i] >= 0)
			row.values[log->state.monitor_columns[i]] = value;
	}
	row.place = log_place(log, line);
	*APPEND(log->monitor_rows, log->monitor_row_count) = row;
	return true;
}

static void read_version(struct log *log, const char *line, const char *key, enum fact_kind kind)
{
	const char *cursor = line;
	char version[32];

	if (scan_past(&cursor, key) && scan_word(&cursor, " |", version, sizeof(version)) && xcd_is_digit(*version))
		log_add_fact(log, kind, version, 0, line);
}

static bool read_property(struct log *log, const char *line)
{
	const char *cursor = line;
	char text[96];

	if (scan_text(&cursor, "AMDSMI Tool:")) {
		read_version(log, line, "ROCm version:", FACT_ROCM);
		read_version(log, line, "amdgpu version:", FACT_DRIVER_VERSION);
		return true;
	}
	if (scan_text(&cursor, "FW_ID:"))
		return scan_word(&cursor, " ", log->state.firmware_id, sizeof(log->state.firmware_id));
	if (scan_text(&cursor, "FW_VERSION:")) {
		xcd_format(text, sizeof(text), "%s=%s", log->state.firmware_id, skip_blanks(cursor));
		return log_add_fact(log, FACT_FIRMWARE, text, 0, line);
	}
	if (scan_text(&cursor, "PART_NUMBER:"))
		return starts_with(cursor, "113-") && log_add_fact(log, FACT_VBIOS, skip_blanks(cursor), 0, line);
	if (scan_text(&cursor, "DEVICE_ID:"))
		return log_add_fact(log, FACT_MODEL, NULL, (double)(strtoul(cursor, NULL, 16) & 0xffff), line);
	return false;
}

bool read_amd_smi(struct log *log, const char *line)
{
	return read_heading(&log->state, line) || read_row(log, line) || read_property(log, line);
}
