/* SPDX-License-Identifier: MIT */
/* Analyses as text, JSON and CSV. Every run after the first is compared with the first. */
#pragma once

#include "profile/analysis.h"
#include "support/render/json.h"

struct report {
	struct analysis **runs;
	size_t run_count;
	size_t kernel_limit; /* of the text */
	int decimals;
	bool brief; /* the text has only the first table, without the rows that are 0 or N/A */
};

/* render.c */
void report_print(const struct report *report, FILE *stream);

/* export.c */
void report_add_json(const struct report *report, json_object *document);
int report_write_csv(const struct report *report, const char *path, struct xcd_error *error);

/* The cell of `run` that stands where `column` of `row` does in another run's `table`. NULL if there is none. */
const struct metric_cell *report_counterpart(const struct analysis *run, const struct metric_table *table,
					     const struct metric_row *row, size_t column);

/* In percent of the baseline. NAN where either is absent, or only the baseline is 0. */
double report_change(const struct metric_cell *baseline, const struct metric_cell *cell);
