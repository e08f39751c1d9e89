/* SPDX-License-Identifier: MIT */
/* A text file, plain or gzipped, read a batch of lines at a time. Blank lines are counted and left out. */
#pragma once

#include "core/base/error.h"

#define BATCH_LINES 64
#define MOST_LINE_BYTES ((size_t)256 << 10)

/* Vector loads may reach this far before and after any line of a batch. */
#define LINE_MARGIN 64

struct line {
	size_t offset; /* in the batch's text */
	size_t length; /* without the line break */
	uint64_t number;
	bool unfinished; /* the file ends in it, without a line break */
};

/* Start from { 0 }. Its memory is used again by each read. */
struct line_batch {
	char *text;
	size_t capacity;
	struct line lines[BATCH_LINES];
	size_t count;
};

struct lines;

int lines_open(const char *path, struct lines **result, struct xcd_error *error);
void lines_free(struct lines *lines);
DEFINE_RELEASE(struct lines, lines_free)

/* Gives fewer than `wanted` only at the end of the file. */
int lines_read(struct lines *lines, size_t wanted, struct line_batch *batch, struct xcd_error *error);

/* The number of the last line that was read and not blank. */
uint64_t lines_last_number(const struct lines *lines);
