/* SPDX-License-Identifier: MIT */
/* Which compute modes a job can run in, why it may gain or lose in each, and which to take. */
#pragma once

#include "core/catalog/support.h"
#include "core/node/node.h"
#include "profile/analysis.h"

#define ADVICE_MAX_MODES (XCD_CPX - XCD_SPX + 1)

struct advice_job {
	int ranks;
	uint64_t rank_bytes;
	const struct analysis *profile; /* of one rank; may be NULL */
};

struct advice_mode {
	struct xcd_mode mode;
	struct xcd_mode_support support;
	int devices; /* of the node */
	int ranks_per_device;
	uint64_t device_bytes;
	bool feasible;
	int queue_setting; /* what GPU_MAX_HW_QUEUES must be lowered to, or 0 */
	double use;	   /* of the devices, from 0 to 1, by ranks that keep in step */
	struct xcd_strings reasons;
	struct xcd_strings citations; /* ids of measurements */
};

/* Shares of the profile's time. */
struct advice_shares {
	double small_percent; /* in kernels with fewer workgroups than a whole GPU has CUs */
	double bandwidth_percent;
	double matrix_percent;
};

/* Start from { 0 }. */
struct advice {
	struct advice_job job;
	const struct xcd_model *model;
	int gpus;
	uint64_t gpu_bytes;
	struct advice_shares shares;
	struct advice_mode modes[ADVICE_MAX_MODES]; /* those of the node's memory mode, largest devices first */
	size_t mode_count;
	size_t feasible_count;
	const struct advice_mode *recommended; /* NULL if none is feasible */
};

int advice_make(const struct xcd_node *node, const struct advice_job *job, struct advice *advice,
		struct xcd_warnings *warnings, struct xcd_error *error);
void advice_clear(struct advice *advice);
#define AUTO_ADVICE AUTO(advice_clear)

/* The options that ask Slurm for a mode, the same for a batch script and a trial. */
void advice_slurm_options(const struct advice *advice, const struct advice_mode *mode, struct xcd_strings *options);
