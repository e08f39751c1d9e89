/* SPDX-License-Identifier: MIT */
/*
 * What happens on each node before and after a job. Slurm drains the node when either fails, and shows the user
 * nothing, so they fail only for a fault of the node. Whatever else keeps a job from running goes in its record, for
 * its tasks to report.
 */
#pragma once

#include "core/job/settings.h"
#include "core/job/site.h"
#include "core/partition/switch.h"

struct xcd_job_script {
	struct xcd_host *host;
	const struct xcd_job_settings *settings;
	uint32_t id;
	void (*progress)(const char *message); /* or NULL */
	struct xcd_warnings *warnings;	       /* for the node's log */

	/* Only for the prolog. */
	struct xcd_site_source site;
	const char *option; /* its unchecked value, or NULL */
	const char *gpus;   /* SLURM_JOB_GPUS, or NULL */
	bool heterogeneous;
};

int xcd_job_prolog(const struct xcd_job_script *script, struct xcd_error *error);

/* Works from the records alone, and can be repeated. Also tries again the restores that were blocked before. */
int xcd_job_epilog(const struct xcd_job_script *script, struct xcd_error *error);

/* Shared by the two. */
static inline struct xcd_switch xcd_job_script_switch(const struct xcd_job_script *script)
{
	return (struct xcd_switch){
		.host = script->host,
		.wait_ms = script->settings->wait_ms,
		.hook = script->settings->hook,
		.reload_timeout_ms = script->settings->timeout_ms,
		.progress = script->progress,
		.warnings = script->warnings,
	};
}

/* The scripts of eight neighbours may be ahead, each waiting twice for a busy GPU. */
static inline int xcd_job_script_lock(const struct xcd_job_script *script, int *fd, struct xcd_error *error)
{
	return xcd_partition_lock(script->host, 2 * script->settings->timeout_ms + 16 * script->settings->wait_ms, fd,
				  error);
}
