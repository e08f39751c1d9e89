/* SPDX-License-Identifier: MIT */
/* What the driver has made of the GPUs, judged alike for health and doctor. */
#pragma once

#include "health/finding.h"

void driver_judge_binding(const struct survey *survey, struct check *check);
void driver_judge_partitions(const struct survey *survey, struct check *check);

/* Of modes that differ from the jobs' records. None is a fault of the node: the next prolog settles them. */
void driver_warn_of_modes(const struct survey *survey, struct xcd_warnings *warnings);
