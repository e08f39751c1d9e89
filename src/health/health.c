/* SPDX-License-Identifier: MIT */
#include "health/health.h"

#include <math.h>

#include "core/base/text.h"
#include "health/finding.h"

#define LOST_FIX "read the kernel log and the BMC's event log, then power-cycle the node or reseat the GPU"

const char *const health_ids[] = { "gpus", "driver", "partitions", "pcie", "xgmi", "ras", "thermal", "dmesg", NULL };

/* Each witness may know of more GPUs than the bus shows. Gives the most that any expects, or 0. */
static size_t ask_witnesses(const struct health *health, struct check *check)
{
	const struct survey *survey = health->survey;
	struct finding lost = { VERDICT_FAIL, .fix = LOST_FIX };
	AUTO_STRINGS struct xcd_strings earlier = { 0 };
	size_t found = survey->gpu_count;
	size_t expected = health->site->gpu_count;

	baseline_list_gpus(health->baseline, &earlier);
	for (size_t i = 0; i < earlier.count; i++) {
		if (!survey_gpu(survey, earlier.items[i]))
			finding_record(check, (struct finding){ VERDICT_FAIL, earlier.items[i], .fix = LOST_FIX },
				       "%s is gone: the baseline has it, but the PCI bus does not", earlier.items[i]);
	}
	if (expected && found != expected)
		finding_record(check, lost, "found %zu GPU%s, but the site file says %zu", found, xcd_plural(found),
			       expected);
	if (survey_is_short_for_slurm(survey)) {
		finding_record(check,
			       (struct finding){ VERDICT_FAIL, .file = survey->slurm.file, .line = survey->slurm.line,
						 .fix = "run 'xcdctl doctor'" },
			       "found %zu GPU%s, but Slurm expects %d", found, xcd_plural(found), survey->slurm.gpus);
		expected = MAX(expected, (size_t)survey->slurm.gpus);
	} else if (survey->slurm.gpus > 0) {
		expected = MAX(expected, MIN(found, (size_t)survey->slurm.gpus));
	}
	FOR_EACH_GPU(item, survey) {
		size_t hive_size = MAX(item->telemetry.hive_size, 0);

		if (hive_size > found)
			finding_record(check, lost, "found %zu GPU%s, but the xGMI hive has %zu", found,
				       xcd_plural(found), hive_size);
		expected = MAX(expected, hive_size);
	}
	return MAX(expected, earlier.count);
}

static void judge_gpus(const struct health *health, struct check *check)
{
	const struct survey *survey = health->survey;
	size_t found = survey->gpu_count;

	if (!finding_require_scan(survey, check))
		return;

	size_t expected = ask_witnesses(health, check);
	FOR_EACH_GPU(item, survey) {
		if (survey->model && item->gpu->model && item->gpu->model != survey->model)
			finding_record(check, (struct finding){ VERDICT_FAIL, item->bdf, .file = "device" },
				       "%s is an %s, not an %s", item->bdf, item->gpu->model->name,
				       survey->model->name);
		finding_cite(check, item->bdf, "device");
	}
	if (found == 0)
		check_find(check, VERDICT_FAIL, "found no AMD GPU");
	if (survey->slurm.problem)
		xcd_warn(health->warnings, "slurm_count_unknown", "%s", survey->slurm.problem);
	check_find(check, VERDICT_PASS, "%zu %s%s", found, survey->model ? survey->model->name : "of an unknown model",
		   expected ? "" : "; nothing says how many there should be");
	finding_measure(check, (double)found, expected ? (double)expected : NAN, false, "GPUs");
}

static void judge_driver(const struct health *health, struct check *check)
{
	finding_judge_driver(health->survey, check);
}

static void judge_partitions(const struct health *health, struct check *check)
{
	finding_judge_partitions(health->survey, check);
}

static void judge_dmesg(const struct health *health, struct check *check)
{
	const struct survey *survey = health->survey;
	struct finding doubt = { VERDICT_UNKNOWN, .file = SURVEY_KERNEL_LOG, .fix = "run this as root" };
	struct klog_options options = { .literal = health->literal };
	struct klog_position position;

	if (!survey->kernel_log) {
		finding_record(check, doubt, "cannot read the kernel log: %s", strerror(-survey->kernel_log_status));
		return;
	}
	if (baseline_log_position(health->baseline, survey, &position))
		options.after = &position;

	AUTO_KLOG struct klog *log = klog_new(&options);
	FOR_EACH_GPU(item, survey) {
		klog_add_gpu(log, item->bdf);
		for (size_t i = 1; i < item->telemetry.pcie.count; i++)
			klog_add_bridge(log, item->telemetry.pcie.hops[i].bdf, item->bdf);
	}
	klog_feed(log, survey->kernel_log, survey->kernel_log_size);

	/* Harmless lines are worth listing once, at acceptance, but not every few minutes. */
	struct xcd_warnings remarks = { 0 };
	klog_judge(log, "/" SURVEY_KERNEL_LOG, check, &remarks);
	for (size_t i = 0; i < remarks.count; i++) {
		if (xcd_equal(remarks.items[i].code, "kernel_message"))
			xcd_warn(health->warnings, remarks.items[i].code, "%s", remarks.items[i].message);
	}
	if (!options.after && klog_finish(log)->first.sequence > 0)
		finding_record(check, doubt, "the kernel log has wrapped, and no baseline of this boot covers the gap");
	if (check->verdict == VERDICT_UNKNOWN)
		check_advise(check, "read 'journalctl -k -b', then save a baseline");
}

/* In the order of health_ids. */
static const struct {
	void (*judge)(const struct health *health, struct check *check);
	enum verdict switch_can_cause; /* at worst */
} judges[] = {
	{ judge_gpus, VERDICT_UNKNOWN },	   { judge_driver, VERDICT_FAIL },
	{ judge_partitions, VERDICT_FAIL },	   { health_judge_pcie, VERDICT_UNKNOWN },
	{ health_judge_xgmi, VERDICT_FAIL },	   { health_judge_ras, VERDICT_UNKNOWN },
	{ health_judge_thermal, VERDICT_UNKNOWN }, { judge_dmesg, VERDICT_PASS },
};

void health_judge(const struct health *health, struct checks *checks)
{
	const struct survey *survey = health->survey;

	for (size_t i = 0; i < ARRAY_SIZE(judges); i++) {
		if (!selection_has(health->selection, health_ids[i]))
			continue;

		struct check *check = checks_add(checks, health_ids[i]);
		judges[i].judge(health, check);
		if (check->verdict <= judges[i].switch_can_cause)
			finding_excuse_switch(survey, check);
	}
	if (health->baseline->document && !baseline_is_of_this_boot(health->baseline, survey))
		xcd_warn(health->warnings, "baseline_of_another_boot",
			 "the baseline is of another boot, so every error since this boot counts as new");
	site_waive(health->site, checks);
}
