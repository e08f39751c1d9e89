/* SPDX-License-Identifier: MIT */
/* The layers that have files of their own. */
#pragma once

#include "health/doctor.h"
#include "health/finding.h"

struct examination {
	const struct survey *survey;
	const struct patient *patient;
	struct xcd_warnings *warnings;
};

/* doctor_access.c */
void examine_render(const struct examination *exam, struct check *check);
void examine_permissions(const struct examination *exam, struct check *check);
void examine_cgroup(const struct examination *exam, struct check *check);

/* doctor_masks.c */
void examine_masks(const struct examination *exam, struct check *check);
