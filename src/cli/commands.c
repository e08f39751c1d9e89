/* SPDX-License-Identifier: MIT */
/* Every command, in the order of --help. */
#include "cli/commands.h"

const struct command *const commands[] = {
	&command_spec,
	&command_show,
	&command_snapshot,
	&command_partition_modes,
	&command_partition_set,
	&command_partition_apply,
	&command_partition_check,
	&command_partition_export,
	&command_partition_recover,
	NULL,
};
