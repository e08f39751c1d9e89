/* SPDX-License-Identifier: MIT */
/* Runs a launcher such as srun or clush under a time limit. It gets the user's PATH and environment, and no shell. */
#pragma once

#include "core/base/error.h"

struct launch {
	char *const *arguments; /* ends in NULL */
	int64_t timeout_ms;
	int input_fd;  /* 0 for /dev/null */
	int output_fd; /* 0 for our standard error, since our standard output may be a JSON document */
	int error_fd;  /* likewise */
};

/*
 * Gives the launcher's exit status, or 128 and the signal that ended it; -ENOENT if it cannot be run.
 * When the time is up (-ETIMEDOUT) or we are told to stop (-EINTR), its process group is asked to end, so that srun can
 * cancel its job, and is killed if it does not.
 */
int launch_run(const struct launch *launch, struct xcd_error *error);
