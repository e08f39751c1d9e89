/* SPDX-License-Identifier: MIT */
/* What the GPUs' error counters gained between two inventories. The verdict on that is the judge's. */
#include "accept/run/state.h"
#include "core/base/text.h"

static const char *const names[] = {
	[COUNTER_RAS_UNCORRECTABLE] = "uncorrectable hardware",
	[COUNTER_RAS_CORRECTABLE] = "corrected hardware",
	[COUNTER_PCIE_UNCORRECTABLE] = "uncorrectable PCIe",
	[COUNTER_PCIE_CORRECTABLE] = "corrected PCIe",
};

static void describe_gpu(const struct inventory_gpu *before, const struct inventory_gpu *after, char *text, size_t size)
{
	for (enum inventory_counter counter = 0; counter < COUNTER_COUNT; counter++) {
		if (before->counters[counter] < 0 || after->counters[counter] <= before->counters[counter])
			continue;

		size_t gain = (size_t)(after->counters[counter] - before->counters[counter]);
		xcd_append(text, size, "%s%s counted %zu %s error%s", *text ? ", " : "", after->bdf, gain,
			   names[counter], xcd_plural(gain));
	}
}

bool counters_rose(const struct inventory *before, const struct inventory *after, char *text, size_t size)
{
	text[0] = '\0';
	for (size_t earlier = 0; earlier < before->gpu_count; earlier++) {
		for (size_t later = 0; later < after->gpu_count; later++) {
			if (xcd_equal(before->gpus[earlier].bdf, after->gpus[later].bdf))
				describe_gpu(&before->gpus[earlier], &after->gpus[later], text, size);
		}
	}
	return *text;
}
