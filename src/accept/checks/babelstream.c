/* SPDX-License-Identifier: MIT */
/* BabelStream, in double precision on every GPU. The slowest decides. */
#include "accept/checks/checks.h"

/* 268435456 doubles, as the program rounds them. */
#define ARRAY_MEGABYTES 2147.5

static bool is_guides_problem(struct trial *trial, const struct log *log)
{
	const struct fact *array = NULL;

	for (size_t i = 0; i < log->fact_count; i++) {
		const struct fact *fact = &log->facts[i];

		if (fact->kind == FACT_STREAM_ARRAY)
			array = fact;
		if (fact->kind == FACT_STREAM_SINGLE || (fact == array && fact->number != ARRAY_MEGABYTES)) {
			trial_set_aside(trial, NAN, &fact->place, "the arrays are not the guide's 268435456 doubles");
			return false;
		}
	}
	if (!array)
		trial_set_aside(trial, NAN, &(struct place){ .file = log->name },
				"the log does not show the size of the arrays");
	return array;
}

/* Gives the number of tables. */
static int weigh_log(struct trial *trial, const struct log *log, const struct place **place)
{
	int gpu = log_gpu(log);
	char name[16] = "";
	int count = 0;

	if (gpu >= 0)
		xcd_format(name, sizeof(name), "gpu%d", gpu);
	for (size_t i = 0; i < log->fact_count; i++) {
		const struct fact *fact = &log->facts[i];

		if (fact->kind != FACT_STREAM || !xcd_equal(fact->text, trial->criterion->metric))
			continue;
		trial_measure(trial, "bandwidth", name, fact->number, "MB/s");
		if (!trial_weigh(trial, fact->number, &fact->place, "the bandwidth of the slowest GPU"))
			trial_blame(trial, judge_address(trial->judge, FACT_HIP_INDEX, gpu));
		*place = &fact->place;
		count++;
	}
	return count;
}

void try_stream(struct trial *trial)
{
	size_t first = trial->judgement->measurement_count;
	const struct place *place = NULL;
	uint64_t named = 0;
	int nameless = 0;

	for (size_t i = 0; i < trial->judge->log_count; i++) {
		const struct log *log = trial->judge->logs[i];

		if (!(log->tools & 1U << TOOL_BABELSTREAM) || !is_guides_problem(trial, log))
			continue;

		int count = weigh_log(trial, log, &place);
		if (log_gpu(log) < 0)
			nameless += count;
		else if (count)
			named |= gpu_bit(log_gpu(log));
	}
	trial_compare(trial, first, 0);

	int count = MAX(__builtin_popcountll(named), nameless);
	if (place && count < trial->gpus)
		trial_find(trial, VERDICT_UNKNOWN, place, "there are results for %d of %d GPUs", count, trial->gpus);
}
