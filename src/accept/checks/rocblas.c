/* SPDX-License-Identifier: MIT */
/* GEMM. Each GPU's best run counts, and the slowest GPU decides. */
#include "accept/checks/checks.h"

/* The slot of results that name no device. */
#define ANY_GPU XCD_MAX_GPUS

static bool is_named_for(const struct log *log, const struct config *check)
{
	const struct config *words = config_get(check, "words");

	for (size_t i = 0; words && i < words->count; i++) {
		if (strcasestr(log_base_name(log), words->items[i]->text))
			return true;
	}
	return false;
}

/* The check that a log without a data type was run for, or NULL. */
static const char *intended_check(const struct trial *trial, const struct log *log)
{
	const struct rulebook *rulebook = trial->judge->rulebook;
	const struct config *checks = config_get(rulebook->data, "checks");
	const struct xcd_strings *only = &rulebook->options.selection->only;
	const char *named = NULL;

	if (log->step && log->step->check)
		return log->step->check;
	for (size_t i = 0; i < checks->count; i++) {
		if (!starts_with(checks->items[i]->key, "rocblas.") || !is_named_for(log, checks->items[i]))
			continue;
		if (named)
			return NULL;
		named = checks->items[i]->key;
	}
	return named ?: only->count == 1 && starts_with(only->items[0], "rocblas.") ? only->items[0] : NULL;
}

/* The FP16 and INT8 runs print no type. Their alpha differs, which is enough to catch a mix-up but not to prove one
 * right. */
static bool has_type(struct trial *trial, const struct log *log, const struct gemm_result *result)
{
	const struct criterion *criterion = trial->criterion;

	if (*result->type)
		return list_has(criterion_setting(criterion, "types"), result->type);
	if (!criterion_setting(criterion, "words"))
		return true;

	const char *intended = intended_check(trial, log);
	if (!intended)
		trial_set_aside(
			trial, NAN, &result->place,
			"the log does not tell FP16 from INT8; put fp16 or int8 in its name, or give one --only");
	return intended && xcd_equal(intended, criterion->id);
}

/* So that the guide's other problems are not reported as strays. */
static bool is_guides_shape(const struct trial *trial, const char *shape)
{
	const struct config *checks = config_get(trial->judge->rulebook->data, "checks");

	for (size_t i = 0; i < checks->count; i++) {
		const struct config *other =
			starts_with(checks->items[i]->key, "rocblas.") ? config_get(checks->items[i], "shape") : NULL;

		if (other && xcd_equal(other->text, shape))
			return true;
	}
	return false;
}

static bool counts(struct trial *trial, const struct log *log, const struct gemm_result *result)
{
	const char *shape = criterion_text(trial->criterion, "shape");

	if (!xcd_equal(result->shape, shape)) {
		if (!is_guides_shape(trial, result->shape)) {
			trial_measure(trial, result->shape, "", result->gigaflops, "GFLOPS");
			trial_set_aside(trial, NAN, &result->place, "the problem is %s, not %s", result->shape, shape);
		}
		return false;
	}
	if (!has_type(trial, log, result))
		return false;

	double alpha = criterion_number(trial->criterion, "alpha");
	if (*result->type || isnan(alpha) || result->alpha == alpha)
		return true;
	trial_set_aside(trial, NAN, &result->place, "alpha is %g, where the guide's run prints %g", result->alpha,
			alpha);
	return false;
}

static void weigh_gpu(struct trial *trial, int gpu, const struct gemm_result *best)
{
	char name[16] = "";
	char what[48] = "the best run";

	if (gpu != ANY_GPU) {
		xcd_format(name, sizeof(name), "gpu%d", gpu);
		xcd_append(what, sizeof(what), " on GPU %d", gpu);
	}
	trial_measure(trial, "rate", name, best->gigaflops, "GFLOPS");
	if (!trial_weigh(trial, best->gigaflops, &best->place, what))
		trial_blame(trial, judge_address(trial->judge, FACT_HIP_INDEX, gpu));
}

void try_gemm(struct trial *trial)
{
	const struct gemm_result *best[ANY_GPU + 1] = { 0 };
	const struct place *place = NULL;
	int named = 0;

	for (size_t i = 0; i < trial->judge->log_count; i++) {
		const struct log *log = trial->judge->logs[i];

		for (size_t j = 0; j < log->gemm_count; j++) {
			const struct gemm_result *result = &log->gemms[j];

			if (!counts(trial, log, result))
				continue;

			int gpu = result->device >= 0 ? result->device : log_gpu(log);
			gpu = gpu < 0 ? ANY_GPU : MIN(gpu, ANY_GPU - 1);
			if (!best[gpu] || result->gigaflops > best[gpu]->gigaflops)
				best[gpu] = result;
		}
	}

	size_t first = trial->judgement->measurement_count;
	for (int gpu = 0; gpu <= ANY_GPU; gpu++) {
		if (!best[gpu])
			continue;
		weigh_gpu(trial, gpu, best[gpu]);
		place = &best[gpu]->place;
		named += gpu < trial->gpus;
	}
	trial_compare(trial, first, 0);

	/* The guide's command runs on GPU 0 alone. Logs that go beyond it were meant to cover every GPU. */
	bool as_in_guide = best[0] ? named == 1 : best[ANY_GPU] && named == 0;
	if (!place || named == trial->gpus)
		return;
	if (!as_in_guide)
		trial_find(trial, VERDICT_UNKNOWN, place, "there are results for %d of %d GPUs", named, trial->gpus);
	else if (!trial->literal && trial->gpus > 1)
		xcd_warn(&trial->judgement->warnings, "one_gpu",
			 "%s: the logs show one GPU, as in the guide; those named *gpuN* count for each GPU",
			 trial->criterion->id);
}
