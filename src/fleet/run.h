/* SPDX-License-Identifier: MIT */
/* Acceptance on many nodes. Each has a launcher of its own, so that one that hangs or dies stops no other. */
#pragma once

#include "accept/criteria.h"

enum fleet_via {
	VIA_SLURM,
	VIA_CLUSH,
};

struct fleet_run {
	struct xcd_strings nodes;
	const char *folder;
	const struct rulebook *rulebook;
	bool keep_going;
	enum fleet_via via;
	struct xcd_strings launcher_options;
	struct xcd_strings accept_options; /* "%h" stands for the node's name */
	const char *site_text;		   /* the site file, which the nodes need not have; or NULL */
	const char *program;		   /* xcdctl on the nodes; where that is not, the one on the PATH */
	const char *work_folder;	   /* on the nodes */
	int fanout;
	int64_t start_limit_ms;	  /* for a node to start, which under Slurm includes waiting until it is free */
	int64_t silence_limit_ms; /* after which a node that had started counts as dead */
	void (*progress)(const char *message);
};

/* Leaves a folder for each node, whatever became of it. Those with nothing left to do are passed over. */
int fleet_run(const struct fleet_run *run, struct xcd_error *error);
