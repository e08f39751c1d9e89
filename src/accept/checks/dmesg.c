/* SPDX-License-Identifier: MIT */
/* The kernel logs and the GPUs' error counters. One log must show the boot; any other can only add faults. */
#include "accept/checks/checks.h"

/* A run reads the kernel log again after each test, unless it is killed first. */
static const struct step *unwatched_step(const struct manifest *manifest)
{
	for (size_t i = 0; manifest && i < manifest->step_count; i++) {
		if (manifest->steps[i].stress && manifest->steps[i].outcome == STEP_RUNNING)
			return &manifest->steps[i];
	}
	return NULL;
}

static bool has_fault(const struct klog_summary *summary)
{
	return summary->group_count && summary->groups[0].level == KLOG_FAIL;
}

static void judge_logs(struct trial *trial, bool faulty)
{
	for (size_t i = 0; i < trial->judge->log_count; i++) {
		const struct log *log = trial->judge->logs[i];

		if (log->kernel && has_fault(klog_finish(log->kernel)) == faulty)
			klog_judge(log->kernel, log->name, trial->check, &trial->judgement->warnings);
	}
}

void try_dmesg(struct trial *trial)
{
	const struct judge *judge = trial->judge;
	struct place manifest = trial_manifest_place(trial);
	const struct step *unwatched = unwatched_step(judge->manifest);
	const struct log *first = NULL;
	bool shows_boot = false;
	size_t hits = 0;

	for (size_t i = 0; i < judge->log_count; i++) {
		if (!judge->logs[i]->kernel)
			continue;

		const struct klog_summary *summary = klog_finish(judge->logs[i]->kernel);
		first = first ?: judge->logs[i];
		shows_boot |= summary->shows_boot;
		hits += summary->guide_hits;
	}
	if (first)
		trial_measure(trial, "guide_grep", "", (double)hits, "lines");

	/* The faults go first, and so does their evidence. */
	judge_logs(trial, true);
	try_counters(trial, COUNTER_RAS_UNCORRECTABLE, COUNTER_RAS_CORRECTABLE, "RAS");
	judge_logs(trial, false);
	if (first && !shows_boot &&
	    trial_find(trial, VERDICT_UNKNOWN, &(struct place){ .file = first->name },
		       "the kernel log does not hold the whole boot: it has wrapped or was cut"))
		check_advise(trial->check, "Save the whole log of this boot as root, with 'journalctl -k -b'.");
	if (unwatched)
		trial_find(trial, VERDICT_UNKNOWN, &manifest, "the kernel log was not read again after %s",
			   unwatched->name);
}
