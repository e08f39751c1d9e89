/* SPDX-License-Identifier: MIT */
/* The GPUs' own error counters, and their bad pages. */
#include <inttypes.h>
#include <math.h>

#include "core/base/text.h"
#include "health/visit.h"

/* AMD states no such limit. The driver has one of its own, and says so in the kernel log. */
#define MOST_RETIRED_PAGES 128

#define REPLACE "reset the GPU, and have it replaced if this happens again; --save-baseline accepts the count"

static void judge_block(struct visit *visit, const struct xcd_ras_block *block)
{
	char place[48];

	xcd_format(place, sizeof(place), " in %s", block->name);
	for (enum xcd_ras_class class = 0; class < XCD_RAS_CLASSES; class ++) {
		struct finding finding = { VERDICT_FAIL, visit->bdf, NULL, block->file, class + 1, .fix = REPLACE };
		int64_t count = visit_increase(visit, counter_of_ras(block, class).text, block->errors[class]);
		char kind[40];

		xcd_format(kind, sizeof(kind), "%s error", ras_class_names[class]);
		if (count < 0 && class != XCD_RAS_DEFERRED)
			visit_lacks(visit, NULL, block->file, "its errors");
		if (count < 0)
			continue;
		visit_judge_errors(visit, finding, count,
				   class == XCD_RAS_UNCORRECTABLE ? visit->limit : MOST_CORRECTED, kind, place);
		if (class == XCD_RAS_UNCORRECTABLE)
			visit->value = fmax(visit->value, (double)count);
	}
}

static bool retires_pages(const struct visit *visit)
{
	uint64_t threshold = 1;

	xcd_host_read_u64(visit->health->survey->host, &threshold, "sys/module/amdgpu/parameters/bad_page_threshold");
	return threshold != 0 && !visit_is_apu(visit);
}

static void judge_pages(const struct visit *visit, const struct xcd_ras *ras)
{
	struct finding finding = { VERDICT_FAIL, visit->bdf, .file = "ras/gpu_vram_bad_pages", .fix = REPLACE };

	if (ras->retired_pages < 0) {
		if (retires_pages(visit))
			visit_lacks(visit, NULL, finding.file, "its retired pages");
		return;
	}
	visit_judge_errors(visit, finding, visit_increase(visit, COUNTER_RETIRED_PAGES, ras->retired_pages),
			   MOST_RETIRED_PAGES, "retired page", "");
	finding.fix = "reset the GPU, and have it replaced if the pages stay in use";
	if (ras->failed_pages > 0)
		finding_record(visit->check, finding, "%s has %" PRId64 " bad page%s that could not be retired",
			       visit->bdf, ras->failed_pages, xcd_plural(ras->failed_pages));
	if (ras->pending_pages > 0)
		xcd_warn(visit->health->warnings, "hardware_errors", "%s has %" PRId64 " bad page%s yet to be retired",
			 visit->bdf, ras->pending_pages, xcd_plural(ras->pending_pages));
}

static void judge_ras(struct visit *visit)
{
	const struct xcd_ras *ras = &visit->telemetry->ras;
	const struct xcd_ras_block *memory = NULL;

	visit->limit = site_limit(visit->health->site, "ras", 0, true);
	for (const struct xcd_ras_block *block = ras->blocks; block < ras->blocks + ras->count; block++) {
		judge_block(visit, block);
		memory = xcd_equal(block->name, "umc") ? block : memory;
	}
	visit->count += ras->count;

	/* The errors of an APU's memory may go to the host's machine checks. */
	if (ras->count == 0 || (!memory && !visit_is_apu(visit)))
		visit_lacks(visit, NULL, "ras", "its memory errors");
	else
		finding_cite(visit->check, visit->bdf, (memory ?: ras->blocks)->file);
	judge_pages(visit, ras);
}

void health_judge_ras(const struct health *health, struct check *check)
{
	struct visit visit = visit_gpus(health, check, judge_ras);

	if (visit.value > 0)
		check_find(check, VERDICT_PASS, "the uncorrectable errors are within the site's limit");
	check_find(check, VERDICT_PASS, "no%s uncorrectable error in %zu blocks", health_newness(health), visit.count);
	finding_measure(check, visit.value, visit.limit, true, "errors");
}
