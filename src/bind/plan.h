/* SPDX-License-Identifier: MIT */
/*
 * Which device and CPUs each local rank gets. The ranks never talk to each other: each works out the same table, and
 * takes its own row. Sharing the devices evenly comes first, and keeping a rank near its device second.
 */
#pragma once

#include "bind/machine.h"

#define BIND_MAX_RANKS 1024

struct bind_row {
	const struct bind_device *device;
	hwloc_bitmap_t given; /* the CPUs that the rank may use */
	hwloc_bitmap_t cpus;  /* those of them that it gets */
};

/* Start from { 0 }. */
struct bind_plan {
	struct bind_row *rows;
	size_t count;
};

void bind_plan_clear(struct bind_plan *plan);
#define AUTO_PLAN AUTO(bind_plan_clear)

/* Adds ranks that may use `given`, which has at least one of the machine's CPUs. */
void bind_plan_add(struct bind_plan *plan, size_t ranks, hwloc_const_bitmap_t given);

/* The machine has at least one device. */
void bind_plan_solve(struct bind_plan *plan, const struct bind_machine *machine);

/* Corrects a rank's row if the launcher has confined it to `own`, and has not said where the other ranks are. */
void bind_plan_confine(struct bind_plan *plan, const struct bind_machine *machine, size_t rank,
		       hwloc_const_bitmap_t own);

static inline bool bind_row_is_near(const struct bind_row *row)
{
	return hwloc_bitmap_isincluded(row->cpus, row->device->near);
}
