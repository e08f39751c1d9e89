/* SPDX-License-Identifier: MIT */
/* Whether a site's Slurm is configured so that jobs can switch the modes of this node's GPUs. */
#pragma once

#include "support/check/check.h"
#include "support/slurm/config.h"
#include "support/slurm/render_nodes.h"

/* Set the first two members, and leave the rest zero. */
struct slurm_site {
	struct xcd_host *host;
	const struct slurm_gpus *gpus; /* NULL on a machine without any, such as a login node */
	struct slurm_config config;
	struct slurm_file gres;
	struct slurm_file cgroup;
	struct slurm_file plugstack;
};

/* `node_name` is as for slurm_config_read. */
int slurm_site_read(struct slurm_site *site, const char *node_name, struct xcd_error *error);
void slurm_site_clear(struct slurm_site *site);
#define AUTO_SLURM_SITE AUTO(slurm_site_clear)

/* Fails only for a malformed file. */
int slurm_site_check(const struct slurm_site *site, struct checks *checks, struct xcd_error *error);

/* The rest is for the files that make the checks. */
void slurm_check_plugin(const struct slurm_site *site, struct checks *checks);
int slurm_check_gres(const struct slurm_site *site, struct checks *checks, struct xcd_error *error);
int slurm_check_isolation(const struct slurm_site *site, struct check *check, struct xcd_error *error);

/* Cites the line, or without one the file as a whole if that exists. */
void slurm_cite(struct check *check, const struct slurm_file *file, const struct slurm_line *line);

/* If slurm.conf lacks this node, or the machine has no GPU, gives false and leaves the check unknown. */
bool slurm_site_has_node(const struct slurm_site *site, struct check *check);

/* Whether a host list from the line has this node: 1, 0 or -EBADMSG. */
int slurm_site_is_listed(const struct slurm_site *site, const struct slurm_line *line, const char *list,
			 struct xcd_error *error);
