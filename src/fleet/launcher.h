/* SPDX-License-Identifier: MIT */
/* The srun or clush command line that reaches one node. */
#pragma once

#include "fleet/run.h"

/* What sinfo says of the nodes, or NULL for clush. The caller frees it. */
int launcher_survey(const struct fleet_run *run, char **survey, struct xcd_error *error);

/* Gives -EHOSTDOWN, with the reason, for a node that Slurm would not start. */
int launcher_arguments(const struct fleet_run *run, const char *survey, const char *node, const char *command,
		       struct xcd_strings *arguments, struct xcd_error *error);
