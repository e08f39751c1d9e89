/* SPDX-License-Identifier: MIT */
/* One of Slurm's configuration files as lines of words, with the files that it includes. */
#pragma once

#include "core/host/host.h"

#define SLURM_MAX_BYTES (8 << 20) /* of a file and all that it includes */
#define SLURM_MAX_FILES 1024
#define SLURM_MAX_DEPTH 8

/* A line without its comment, and joined with its continuations. */
struct slurm_line {
	const char *file;
	size_t number;
	struct xcd_strings words; /* at least one; "Key = "a b"" is the word Key=a b */
};

/* Start from { 0 }. */
struct slurm_file {
	struct xcd_strings paths; /* its own first, and then those included; none if it does not exist */
	struct slurm_line *lines;
	size_t line_count;
	size_t bytes;
	const char *cluster; /* what %c stands for in an Include */
};

/* `path` is absolute, and resolves inside the host. A file that does not exist gives 0 and stays without paths. */
int slurm_file_read(struct xcd_host *host, const char *path, struct slurm_file *file, struct xcd_error *error);

void slurm_file_clear(struct slurm_file *file);

/* `name` if it is absolute, and otherwise that name in the folder of `path`. */
char *slurm_path_beside(const char *path, const char *name);

/* Keys ignore case. NULL if the line has no such key. */
const char *slurm_line_value(const struct slurm_line *line, const char *key);
bool slurm_line_starts(const struct slurm_line *line, const char *key);

struct slurm_setting {
	const char *value; /* empty if it is not set */
	const struct slurm_line *line;
};

/* The last value, as that is the one Slurm takes. */
struct slurm_setting slurm_file_setting(const struct slurm_file *file, const char *key);

/* Whether a list with commas has the item, in either case. */
bool slurm_list_has(const char *list, const char *item);
