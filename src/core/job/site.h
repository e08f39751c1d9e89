/* SPDX-License-Identifier: MIT */
/* What Slurm's configuration says about this node's GPUs. */
#pragma once

#include "core/node/node.h"

/* Where to look. The files are Slurm's, so `files` need not be the host with the GPUs. */
struct xcd_site_source {
	struct xcd_host *files;
	const char *slurm_conf;
	const char *node_name;
};

/* What Slurm counts as one GPU. */
struct xcd_site_gpu {
	char bdf[XCD_BDF_SIZE];
	int first_minor;  /* of the first file on its line */
	int render_nodes; /* how many its line lists, and so how many a device cgroup can deny */
};

struct xcd_site {
	size_t gpu_count;
	struct xcd_site_gpu gpus[XCD_MAX_GPUS]; /* by Slurm's index, which is the position in gres.conf */
	bool shared;				/* jobs can share a GPU: as shards, or one partition each */
	bool prolog_at_allocation;		/* PrologFlags=Alloc, or a flag that implies it */
	bool constrains_devices;
};

/* Fails, and says what to change, unless each index names one PCI device for certain. Never waits for the driver. */
int xcd_site_read(struct xcd_host *host, const struct xcd_site_source *source, struct xcd_site *site,
		  struct xcd_error *error);

/* Whether Slurm hides from a job every partition that another job's GPUs can have. */
bool xcd_site_isolates(const struct xcd_site *site, const struct xcd_node *node);

/* Whether the GPUs are whole, as Slurm takes them to be, but the runtime has them in another order than Slurm. */
bool xcd_site_is_reordered(const struct xcd_site *site, struct xcd_host *host);

/* Reads a list such as SLURM_JOB_GPUS into a set of bits. */
bool xcd_gres_indices_parse(const char *list, uint64_t *indices);
