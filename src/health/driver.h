/* SPDX-License-Identifier: MIT */
/* What the driver has made of the GPUs, judged alike for health and doctor. */
#pragma once

#include "health/finding.h"

void driver_judge_binding(const struct survey *survey, struct check *check);
void driver_judge_partitions(const struct survey *survey, struct check *check);
