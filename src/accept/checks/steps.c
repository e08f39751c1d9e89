/* SPDX-License-Identifier: MIT */
/* What only the manifest can tell: how each step ended, whether its log is still whole, and the error counters. */
#include <inttypes.h>

#include "accept/checks/checks.h"

static const struct step *next_step(const struct trial *trial, size_t *index)
{
	const struct manifest *manifest = trial->judge->manifest;

	while (manifest && *index < manifest->step_count) {
		const struct step *step = &manifest->steps[(*index)++];

		if (step->check && *step->check == *trial->criterion->id &&
		    check_id_within(trial->criterion->id, step->check))
			return step;
	}
	return NULL;
}

static const struct log *log_of(const struct judge *judge, const struct step *step)
{
	for (size_t i = 0; i < judge->log_count; i++) {
		if (judge->logs[i]->step == step)
			return judge->logs[i];
	}
	return NULL;
}

static struct place end_of(const struct trial *trial, const struct log *log)
{
	return log ? (struct place){ log->name, log->line } : trial_manifest_place(trial);
}

static void find_gap(struct trial *trial, const struct step *step)
{
	static const char *const gaps[] = {
		[STEP_RUNNING] = "did not finish",
		[STEP_INTERRUPTED] = "was interrupted",
		[STEP_TIMED_OUT] = "timed out",
		[STEP_FLOODED] = "gave more output than could be kept",
		[STEP_MISSING] = "could not run, for want of a program or a file",
	};
	const struct log *log = log_of(trial->judge, step);
	struct place place = end_of(trial, log);

	if (step->outcome == STEP_PENDING)
		trial_find(trial, VERDICT_UNKNOWN, &place, "the run did not get this far");
	else if (gaps[step->outcome])
		trial_find(trial, VERDICT_UNKNOWN, &place, "%s %s", step->name, gaps[step->outcome]);
	else if (step->outcome == STEP_SIGNALED || step->status != 0)
		trial_find(trial, VERDICT_UNKNOWN, &place, "%s ended with %s %d", step->name,
			   step->outcome == STEP_SIGNALED ? "signal" : "status", step->status);
	else if (!log)
		trial_find(trial, VERDICT_UNKNOWN, &place, "the log of %s is missing", step->name);
	else if (log->line < step->lines)
		trial_find(trial, VERDICT_UNKNOWN, &place, "the log of %s was cut: it has %zu of %zu lines", step->name,
			   log->line, step->lines);
}

void try_unfinished_steps(struct trial *trial)
{
	size_t index = 0;

	for (const struct step *step; (step = next_step(trial, &index));) {
		find_gap(trial, step);
		if (!step_has_result(step) && !trial->check->fix)
			check_advise(trial->check, "Go on with 'xcdctl accept run --resume'.");
		if (step->note)
			xcd_warn(&trial->judgement->warnings, "step_note", "%s: %s", step->name, step->note);
	}
}

/* This comes last, since a failure in the log says more than the status does. */
void try_crashed_steps(struct trial *trial)
{
	size_t index = 0;

	for (const struct step *step; (step = next_step(trial, &index));) {
		bool killed = step->outcome == STEP_SIGNALED;

		if (!step->stress || !(killed || (step->outcome == STEP_EXITED && step->status != 0)))
			continue;

		struct place place = end_of(trial, log_of(trial->judge, step));
		trial_find(trial, VERDICT_FAIL, &place, "%s ended with %s %d", step->name, killed ? "signal" : "status",
			   step->status);
	}
}

static int64_t counter_of(const struct inventory *inventory, const char *bdf, enum inventory_counter counter)
{
	const struct inventory_gpu *gpu = inventory ? inventory_find(inventory, bdf) : NULL;

	return gpu ? gpu->counters[counter] : -1;
}

void try_counters(struct trial *trial, enum inventory_counter fatal, enum inventory_counter mild, const char *what)
{
	const struct inventory *before = judge_inventory(trial->judge, false);
	const struct inventory *after = judge_inventory(trial->judge, true);
	struct place place = trial_manifest_place(trial);

	for (size_t i = 0; before && i < before->gpu_count; i++) {
		const struct inventory_gpu *gpu = &before->gpus[i];
		int64_t old = MAX(gpu->counters[fatal], 0);
		int64_t new = MAX(counter_of(after, gpu->bdf, fatal), 0) - old;
		int64_t corrected = MAX(counter_of(after, gpu->bdf, mild), 0) - MAX(gpu->counters[mild], 0);

		if (gpu->counters[fatal] >= 0 && after && counter_of(after, gpu->bdf, fatal) < 0 &&
		    inventory_find(after, gpu->bdf)) {
			trial_find(trial, VERDICT_UNKNOWN, &place,
				   "the %s error counters of %s could not be read after the stress", what, gpu->bdf);
			trial_blame(trial, gpu->bdf);
		}
		if (new > 0) {
			trial_find(trial, VERDICT_FAIL, &place,
				   "%s counted %" PRId64 " uncorrectable %s error%s during the run", gpu->bdf, new,
				   what, xcd_plural(new));
			trial_blame(trial, gpu->bdf);
		} else if (old > 0 && fatal == COUNTER_RAS_UNCORRECTABLE) {
			trial_find(trial, VERDICT_FAIL, &place,
				   "%s had counted %" PRId64 " uncorrectable %s error%s before the run", gpu->bdf, old,
				   what, xcd_plural(old));
			trial_blame(trial, gpu->bdf);
		} else if (old > 0) {
			xcd_warn(&trial->judgement->warnings, "earlier_errors",
				 "%s had counted %" PRId64 " uncorrectable %s error%s before the run", gpu->bdf, old,
				 what, xcd_plural(old));
		}
		if (corrected > 0)
			xcd_warn(&trial->judgement->warnings, "corrected_errors",
				 "%s counted %" PRId64 " corrected %s error%s during the run", gpu->bdf, corrected,
				 what, xcd_plural(corrected));
	}
}
