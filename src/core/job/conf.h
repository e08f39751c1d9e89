/* SPDX-License-Identifier: MIT */
/* As much of the syntax of Slurm's configuration files as the prolog needs, in one pass and with libc alone. */
#pragma once

#include "core/host/host.h"

#define XCD_CONF_MAX_PAIRS 48

struct xcd_conf_line {
	size_t count;
	struct {
		const char *key;
		const char *value;
	} pairs[XCD_CONF_MAX_PAIRS];
};

/* A visitor ends the walk by giving anything but 0, which then is the walk's result. */
typedef int (*xcd_line_visitor)(const struct xcd_conf_line *line, void *context);
typedef int (*xcd_name_visitor)(const char *name, void *context);

struct xcd_conf {
	struct xcd_host *host;
	const char *slurm_conf; /* the other files lie beside it */
	struct xcd_error *error;
	char cluster[64]; /* what %c stands for in an Include, once slurm.conf has said it */
};

/* Visits each line of the file and of those that it includes. Gives -ENOENT only if the file itself is missing. */
int xcd_conf_read(struct xcd_conf *conf, const char *name, xcd_line_visitor visit, void *context);

/* Keys ignore case. NULL if the line has no such key. */
const char *xcd_conf_value(const struct xcd_conf_line *line, const char *key);

/* Visits each name of a list such as "n[01-03,07],login". Gives -EINVAL if it is malformed or has no end in sight. */
int xcd_conf_expand(const char *list, xcd_name_visitor visit, void *context);
