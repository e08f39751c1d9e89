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
extern const struct command command_bind __attribute__((weak));
extern const struct command command_slurm_gres __attribute__((weak));
extern const struct command command_slurm_check __attribute__((weak));
extern const struct command command_accept_plan __attribute__((weak));
extern const struct command command_accept_run __attribute__((weak));
extern const struct command command_accept_judge __attribute__((weak));
extern const struct command command_fleet_run __attribute__((weak));
extern const struct command command_fleet_report __attribute__((weak));
extern const struct command command_health __attribute__((weak));
extern const struct command command_doctor __attribute__((weak));
extern const struct command command_analyze __attribute__((weak));
extern const struct command command_roofline __attribute__((weak));
extern const struct command command_occupancy __attribute__((weak));
extern const struct command command_advise __attribute__((weak));
extern const struct command command_vllm_fit __attribute__((weak));
extern const struct command command_vllm_plan __attribute__((weak));
extern const struct command command_vllm_report __attribute__((weak));
