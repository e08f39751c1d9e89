/* SPDX-License-Identifier: MIT */
/* The occupancy of one kernel or of each in a profile, and showing it. */
#pragma once

#include "profile/occupancy/occupancy.h"
#include "support/render/json.h"

struct occupancy_kernel {
	char *name; /* NULL for one given by its counts */
	struct kernel_needs needs;
	struct occupancy occupancy; /* `limited_by` is NULL if the profile's counts are of no use */
};

/* Start from { 0 }. */
struct occupancy_report {
	struct occupancy_target target;
	struct occupancy_kernel *kernels;
	size_t count;
};

/* For each kernel's longest dispatch, the kernel with most time first. `target` overrides the capture's. */
int occupancy_of_profile(const char *path, const char *target, int wave_size, struct occupancy_report *report,
			 struct xcd_warnings *warnings, struct xcd_error *error);
void occupancy_report_clear(struct occupancy_report *report);

/* render.c */
void occupancy_print(const struct occupancy_report *report, FILE *stream);
void occupancy_describe(const struct occupancy_report *report, json_object *document);
