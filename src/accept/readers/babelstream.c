/* SPDX-License-Identifier: MIT */
/* BabelStream, which prints one table for each GPU that it ran on. */
#include "accept/readers/log.h"

bool read_babelstream(struct log *log, const char *line)
{
	static const char *const functions[] = { "Copy", "Mul", "Add", "Triad", "Dot" };
	const char *cursor = line;
	double number;

	if (scan_text(&cursor, "Function")) {
		log->state.in_stream_table = starts_with(cursor, "MBytes/sec") || starts_with(cursor, "MB/s");
		return log->state.in_stream_table;
	}
	if (xcd_equal(line, "BabelStream"))
		return true;
	if (!(log->tools & 1U << TOOL_BABELSTREAM))
		return false;
	if (scan_text(&cursor, "Precision:"))
		return strstr(cursor, "double") || log_add_fact(log, FACT_STREAM_SINGLE, NULL, 0, line);
	if (scan_text(&cursor, "Array size:"))
		return scan_number(&cursor, &number) && log_add_fact(log, FACT_STREAM_ARRAY, NULL, number, line);
	if (scan_text(&cursor, "Using HIP device"))
		return log_note_model(log, line);
	for (size_t i = 0; log->state.in_stream_table && i < ARRAY_SIZE(functions); i++) {
		if (scan_text(&cursor, functions[i]))
			return scan_number(&cursor, &number) && *cursor &&
			       log_add_fact(log, FACT_STREAM, functions[i], number, line);
	}
	return false;
}
