/* SPDX-License-Identifier: MIT */
/* A site's slurm.conf, and what it says of one node. */
#pragma once

#include "support/slurm/file.h"

/* Start from { 0 }. */
struct slurm_config {
	struct slurm_file file;
	char *node_name;		    /* Slurm's name for the node; NULL if there is no telling */
	const struct slurm_line *node_line; /* NULL if slurm.conf does not define the node */
	struct slurm_setting gres;	    /* the node's, which may come from NodeName=DEFAULT */
};

/*
 * Reads the slurm.conf that SLURM_CONF names, or else the one in a usual place, through the host. Gives -ENODATA if
 * there is none. With a NULL `node_name` the node is SLURMD_NODENAME, or else the one with the host's name.
 */
int slurm_config_read(struct xcd_host *host, const char *node_name, struct slurm_config *config,
		      struct xcd_error *error);
void slurm_config_clear(struct slurm_config *config);
#define AUTO_SLURM_CONFIG AUTO(slurm_config_clear)

/* The path of a file that lies beside slurm.conf. The caller frees it. */
char *slurm_config_path(const struct slurm_config *config, const char *name);

/*
 * How many of a resource, such as "gpu", Slurm expects of the node; `config->gres.line` says where. It counts whole
 * GPUs, unless the site has made each partition one. Gives -ENODATA if the node is not defined, or -EBADMSG.
 */
int slurm_config_gres_count(const struct slurm_config *config, const char *name, struct xcd_error *error);
