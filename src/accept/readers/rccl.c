/* SPDX-License-Identifier: MIT */
/* rccl-tests and nccl-tests, old columns and new. */
#include <math.h>

#include "accept/readers/log.h"
#include "core/base/units.h"

#define JUDGED_BYTES (8.0 * GIB)
#define MOST_RANKS 64

enum column {
	COLUMN_OTHER,
	COLUMN_OPERATION,
	COLUMN_ALGORITHM,
	COLUMN_BUS,
	COLUMN_WRONG,
};

static struct collective_run *last_run(struct log *log)
{
	return log->collective_count ? &log->collectives[log->collective_count - 1] : NULL;
}

/* The run that a line of the preamble belongs to: a new one if the last has got beyond its own. */
static struct collective_run *opening_run(struct log *log, const char *line, bool after_ranks)
{
	struct collective_run *run = last_run(log);

	if (run && !run->row_count && !run->verified.file && (after_ranks || !run->ranks))
		return run;
	run = APPEND(log->collectives, log->collective_count);
	*run = (struct collective_run){ .place = log_place(log, line), .bus_bandwidth = NAN, .average = NAN };
	log->state.collective_column_count = 0;
	return run;
}

static void note_device(struct log *log, const char *cursor, const char *line)
{
	char word[XCD_BDF_SIZE];
	char bdf[XCD_BDF_SIZE];
	int index;

	log_note_model(log, line);
	if (!scan_text(&cursor, "device") || !scan_int(&cursor, &index) || !scan_text(&cursor, "[") ||
	    !scan_word(&cursor, "]", word, sizeof(word)))
		return;
	if (!strchr(word, '.'))
		xcd_append(word, sizeof(word), ".0");
	if (xcd_bdf_parse(word, bdf))
		log_add_fact(log, FACT_HIP_INDEX, bdf, index, line);
}

static bool read_rank(struct log *log, const char *cursor, const char *line)
{
	char host[64];
	int rank;
	int pid;

	if (!scan_int(&cursor, &rank) || !scan_past(&cursor, "Pid") || !scan_int(&cursor, &pid) ||
	    !scan_text(&cursor, "on") || !scan_word(&cursor, " ", host, sizeof(host)))
		return false;

	struct collective_run *run = opening_run(log, line, rank > 0);
	run->several_hosts |= run->ranks && !xcd_equal(run->host, host);
	run->several_processes |= run->ranks && run->pid != pid;
	run->ranks |= UINT64_C(1) << MIN(rank, MOST_RANKS - 1);
	run->pid = pid;
	xcd_copy(run->host, sizeof(run->host), host);
	note_device(log, cursor, line);
	return true;
}

static bool read_heading(struct log *log, const char *cursor, const char *line)
{
	static const char *const names[] = { "", "redop", "algbw", "busbw", "#wrong" };
	struct reader_state *state = &log->state;
	int bus_columns = 0;
	size_t count = 0;
	size_t needed = 0;
	char word[32];

	if (!strstr(cursor, "busbw"))
		return false;
	opening_run(log, line, true);
	for (; count < MOST_COLUMNS && scan_word(&cursor, " \t", word, sizeof(word)); count++) {
		state->collective_columns[count] = COLUMN_OTHER;
		for (size_t i = 1; i < ARRAY_SIZE(names); i++) {
			if (xcd_equal(word, names[i])) {
				state->collective_columns[count] = (int)i;
				needed = count + 1;
			}
		}
		bus_columns += state->collective_columns[count] == COLUMN_BUS;
	}
	state->collective_column_count = bus_columns == 2 ? needed : 0;
	return true;
}

/* The in-place columns come second, so their values are the ones left at the end. */
static bool read_row(struct log *log, struct collective_run *run, const char *line)
{
	double values[COLUMN_WRONG + 1] = { [COLUMN_ALGORITHM] = NAN, [COLUMN_BUS] = NAN };
	const char *cursor = line;
	bool reduces = false;
	bool wrong = false;
	double bytes;

	if (!log->state.collective_column_count || !scan_number(&cursor, &bytes) || !xcd_is_blank(*cursor))
		return false;
	for (size_t i = 0; i < log->state.collective_column_count; i++) {
		int column = log->state.collective_columns[i];
		char word[32];
		const char *number = word;

		if (!scan_word(&cursor, " \t", word, sizeof(word)))
			return false;
		if (!scan_number(&number, &values[column]))
			values[column] = NAN;
		reduces |= column == COLUMN_OPERATION && !xcd_equal(word, "none");
		wrong |= column == COLUMN_WRONG && values[column] > 0;
	}
	run->row_count++;
	run->reduces = reduces;
	if (wrong)
		log_mark(log, &run->wrong, line);
	if (bytes == JUDGED_BYTES && !(values[COLUMN_BUS] >= run->bus_bandwidth)) {
		run->algorithm_bandwidth = values[COLUMN_ALGORITHM];
		run->bus_bandwidth = values[COLUMN_BUS];
		run->row = log_place(log, line);
	}
	return true;
}

static bool read_footer(struct log *log, struct collective_run *run, const char *cursor, const char *line)
{
	double count;

	if (scan_text(&cursor, "Out of bounds values") && scan_text(&cursor, ":") && scan_number(&cursor, &count)) {
		log_mark(log, count > 0 || strstr(cursor, "FAILED") ? &run->wrong : &run->verified, line);
		return true;
	}
	if (scan_text(&cursor, "Avg bus bandwidth") && scan_text(&cursor, ":") && scan_number(&cursor, &run->average)) {
		run->average_place = log_place(log, line);
		log->state.collective_column_count = 0;
		return true;
	}
	return false;
}

static bool read_comment(struct log *log, const char *cursor, const char *line)
{
	struct collective_run *run;

	if (scan_text(&cursor, "Collective test starting:")) {
		run = opening_run(log, line, false);
		return scan_word(&cursor, " ", run->name, sizeof(run->name));
	}
	if (scan_text(&cursor, "nThread")) {
		run = opening_run(log, line, false);
		run->unchecked = strstr(cursor, "validation: 0");
		return true;
	}
	if (scan_text(&cursor, "Rank"))
		return read_rank(log, cursor, line);
	if (scan_text(&cursor, "size"))
		return read_heading(log, cursor, line);
	return log->collective_count && read_footer(log, last_run(log), cursor, line);
}

bool read_rccl(struct log *log, const char *line)
{
	struct collective_run *run = last_run(log);

	if (*line == '#')
		return read_comment(log, line + 1, line);
	if (run && read_row(log, run, line))
		return true;

	const char *cursor = line;
	if (!scan_past(&cursor, ": Test ") || !strstr(cursor, "failure"))
		return false;
	log_mark(log, &(run ?: opening_run(log, line, true))->error, line);
	return true;
}
