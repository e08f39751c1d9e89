/* SPDX-License-Identifier: MIT */
/* What bench/srun.py compares the plugin with: the same callbacks, doing nothing. Slurm starts a process for two. */
#include <slurm/spank.h>

SPANK_PLUGIN(empty, 1)

#define EMPTY(callback) \
	int callback(spank_t spank, int count, char *arguments[]) \
	{ \
		(void)spank, (void)count, (void)arguments; \
		return 0; \
	}

EMPTY(slurm_spank_init)
EMPTY(slurm_spank_job_prolog)
EMPTY(slurm_spank_task_init)
EMPTY(slurm_spank_job_epilog)
