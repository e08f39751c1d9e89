/* SPDX-License-Identifier: MIT */
/* Reads that a hung driver could block for good: side by side, under one deadline, and never two stuck on one thing. */
#pragma once

#include "core/host/host.h"

struct probe {
	const char *subject; /* a PCI address, or another name for what is read */
	xcd_work work;
	void *context;
	void *result; /* comes back also after a timeout, as with xcd_child_call */
	size_t size;
	int status;	 /* of `work`, or -ETIMEDOUT */
	pid_t stuck_pid; /* after a timeout: an earlier run's probe, for which this one waited and read nothing */
};

/* `root` is the host's folder. A probe marks its subject there with a record lock, which needs no right to write. */
void probes_run(struct xcd_host *host, const char *root, struct probe *probes, size_t count, int64_t deadline_ms);
