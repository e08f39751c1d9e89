/* SPDX-License-Identifier: MIT */
/* What only the manifest can tell: how each step ended, and whether its log is still whole. */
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
