/* SPDX-License-Identifier: MIT */
/* CSV that is safe to open in a spreadsheet. Start from { .stream = ... }. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct csv {
	FILE *stream;
	bool in_row;
};

/* Text that a spreadsheet would take for a formula gets an apostrophe first. NULL is an empty field. */
void csv_text(struct csv *csv, const char *text);

/* What is not finite is an empty field. */
void csv_number(struct csv *csv, double value);

void csv_end_row(struct csv *csv);
