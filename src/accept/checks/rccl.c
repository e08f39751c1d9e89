/* SPDX-License-Identifier: MIT */
/* All-reduce over the GPUs of one node. Wrong data fails it at any size, and in any collective. */
#include "accept/checks/checks.h"

/*
 * Only newer builds name the collective. Its bus bandwidth is 2(n-1)/n times the algorithm's, and that of any other
 * at most once.
 */
static bool is_all_reduce(const struct collective_run *run, int ranks)
{
	if (*run->name && !starts_with(run->name, "all_reduce"))
		return false;
	if (run->row_count && !run->reduces)
		return false;
	return !run->row.file || ranks < 2 ||
	       run->bus_bandwidth >= run->algorithm_bandwidth * 1.5 * (ranks - 1) / ranks;
}

static void weigh_run(struct trial *trial, const struct collective_run *run)
{
	if (xcd_equal(trial->criterion->metric, "in_place"))
		trial_weigh(trial, run->bus_bandwidth, &run->row,
			    run->several_processes ? "under MPI, the in-place bus bandwidth at 8 GiB"
						   : "the in-place bus bandwidth at 8 GiB");
	else if (run->average_place.file)
		trial_weigh(trial, run->average, &run->average_place, "the average bus bandwidth");
	else
		trial_find(trial, VERDICT_UNKNOWN, &run->row, "the log ends before the average");
	if (run->unchecked)
		trial_find(trial, VERDICT_UNKNOWN, &run->place, "the run did not check its results");
	else if (!run->verified.file)
		trial_find(trial, VERDICT_UNKNOWN, &run->row, "the log ends before the count of wrong values");
}

static void try_run(struct trial *trial, const struct collective_run *run)
{
	const struct place *place = run->row.file ? &run->row : &run->place;
	double value = xcd_equal(trial->criterion->metric, "in_place") ? run->bus_bandwidth : run->average;
	struct measurement *measurement = NULL;
	int ranks = __builtin_popcountll(run->ranks);

	if (!isnan(run->average))
		trial_measure(trial, "average", "", run->average, "GB/s");
	if (!isnan(run->bus_bandwidth))
		measurement = trial_measure(trial, "in_place", "", run->bus_bandwidth, "GB/s");
	if (run->wrong.file)
		trial_find(trial, VERDICT_FAIL, &run->wrong, "the collective gave wrong values");
	if (run->error.file)
		trial_find(trial, VERDICT_FAIL, &run->error, "the run failed: %s", run->error.quote);

	if (!is_all_reduce(run, ranks)) {
		trial_set_aside(trial, NAN, place, "the collective is not all-reduce");
	} else if (!measurement && !run->verified.file) {
		trial_find(trial, VERDICT_UNKNOWN, place, "the run stops after %zu rows: it hung, or the log was cut",
			   run->row_count);
	} else if (!measurement) {
		trial_set_aside(trial, NAN, place, "the run has no row for 8 GiB");
	} else if (ranks != trial->gpus || run->several_hosts) {
		trial_set_aside(trial, value, place, "the log shows %d ranks%s, not %d on one node", ranks,
				run->several_hosts ? " on several nodes" : "", trial->gpus);
	} else {
		measurement->is_performance = true;
		weigh_run(trial, run);
	}
}

void try_all_reduce(struct trial *trial)
{
	for (size_t i = 0; i < trial->judge->log_count; i++) {
		const struct log *log = trial->judge->logs[i];

		for (size_t j = 0; j < log->collective_count; j++)
			try_run(trial, &log->collectives[j]);
	}
}
