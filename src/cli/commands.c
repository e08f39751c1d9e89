/* SPDX-License-Identifier: MIT */
/* Every command, in the order of --help. */
#include "cli/commands.h"

const struct command *const commands[] = {
	&command_spec,
	NULL,
};
