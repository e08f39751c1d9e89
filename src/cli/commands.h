/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/cli.h"

extern const struct command command_spec;
extern const struct command command_show;
extern const struct command command_snapshot;
extern const struct command command_partition_modes;
extern const struct command command_partition_set;
extern const struct command command_partition_apply;
extern const struct command command_partition_check;
extern const struct command command_partition_export;
extern const struct command command_partition_recover;
