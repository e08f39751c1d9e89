/* SPDX-License-Identifier: MIT */
/* Whether a task may start, and which devices it is to see. This runs as the job's user, in the task's cgroup. */
#pragma once

#include "core/node/node.h"

#define XCD_MASK_SIZE (XCD_MAX_DEVICES * sizeof("511"))

struct xcd_task {
	uint32_t job_id;
	const char *option;    /* the step's unchecked value, or NULL */
	const char *step_gpus; /* SLURM_STEP_GPUS, or NULL; it can only choose among the job's */
	bool has_all_gpus;     /* as a batch script does */
};

struct xcd_task_masks {
	enum xcd_compute_mode mode; /* the job's. If unknown, the variables stay Slurm's own... */
	bool corrects_rocr;	    /* ...except perhaps for this one */
	char rocr[XCD_MASK_SIZE];   /* both are empty for a task without a GPU */
	char hip[XCD_MASK_SIZE];
	struct xcd_error note; /* what the user should know, or empty */
};

/* A failure is for the job's user to read, and the task must not run. */
int xcd_task_prepare(struct xcd_host *host, const struct xcd_task *task, struct xcd_task_masks *masks,
		     struct xcd_error *error);
