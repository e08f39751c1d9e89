/* SPDX-License-Identifier: MIT */
/* What gres.conf says of this node. */
#pragma once

#include "support/slurm/site.h"

#define SLURM_MAX_GRES_FILES 1024

/* What Slurm counts as one GPU. */
struct slurm_gres_entry {
	const struct slurm_line *line;
	const char *env_flags; /* the line's Flags, or those that it inherits; empty for Slurm's default */
	struct xcd_strings files;
};

/* Start from { 0 }. */
struct slurm_gres {
	struct slurm_gres_entry *entries; /* in the order of Slurm's indices */
	size_t count;
	size_t file_count;
	struct slurm_setting autodetect;
	const struct slurm_line *sharing; /* a line that defines shards or MPS, or NULL */
};

/* slurm.conf must have the node. */
int slurm_gres_read(const struct slurm_site *site, struct slurm_gres *gres, struct xcd_error *error);
void slurm_gres_clear(struct slurm_gres *gres);
#define AUTO_SLURM_GRES AUTO(slurm_gres_clear)
