/* SPDX-License-Identifier: MIT */
/* RVS exits with 0 whatever it finds, and is silent about a GPU that it skipped. So every result is counted. */
#include "accept/checks/checks.h"

/* The GPUs of one module's logs, numbered as they turn up. Any beyond the limit share the last number. */
struct roster {
	const struct judge *judge;
	size_t count;
	int ids[XCD_MAX_GPUS];
	const char *bdfs[XCD_MAX_GPUS];
	char names[XCD_MAX_GPUS][XCD_BDF_SIZE];
};

/* Gives the count if the GPU is not on it. */
static size_t look_up(const struct roster *roster, int id)
{
	size_t gpu = 0;

	while (gpu < roster->count && roster->ids[gpu] != id)
		gpu++;
	return gpu;
}

static int enrol(struct roster *roster, int id)
{
	size_t gpu = look_up(roster, id);

	if (gpu < roster->count || gpu == XCD_MAX_GPUS)
		return (int)MIN(gpu, XCD_MAX_GPUS - 1);
	roster->count++;
	roster->ids[gpu] = id;
	roster->bdfs[gpu] = judge_address(roster->judge, FACT_KFD_ID, id);
	if (roster->bdfs[gpu])
		xcd_copy(roster->names[gpu], XCD_BDF_SIZE, roster->bdfs[gpu]);
	else
		xcd_format(roster->names[gpu], XCD_BDF_SIZE, "GPU %d", id);
	return (int)gpu;
}

static bool expect(struct trial *trial, const struct rvs_action *action, int count, int needed, const char *what)
{
	if (count != needed)
		trial_find(trial, VERDICT_UNKNOWN, &action->place, "%s shows %d %s, not %d", action->name, count, what,
			   needed);
	return count == needed;
}

static void try_target(struct trial *trial, const struct rvs_action *action, const struct rvs_result *result,
		       const char *gpu)
{
	if (result->good && result->value < result->target)
		xcd_warn(&trial->judgement->warnings, "under_target",
			 "%s: %s passes %s by RVS's tolerance, with %.7g of %.7g GFLOPS", trial->criterion->id, gpu,
			 action->name, result->value, result->target);
	else if (!result->good && !isnan(result->target))
		trial_find(trial, VERDICT_FAIL, &result->place, "%s reaches %.7g of %.7g GFLOPS in %s", gpu,
			   result->value, result->target, action->name);
	else if (!result->good)
		trial_find(trial, VERDICT_FAIL, &result->place, "%s fails %s", gpu, action->name);
}

/* GPUP, GST and IET have a line for each GPU. */
static bool try_each_gpu(struct trial *trial, struct roster *roster, const struct rvs_action *action)
{
	size_t first = trial->judgement->measurement_count;
	bool has_target = true;
	uint64_t seen = 0;
	bool good = true;

	for (size_t i = 0; i < action->result_count; i++) {
		const struct rvs_result *result = &action->results[i];
		int gpu = enrol(roster, result->gpu);

		seen |= gpu_bit(gpu);
		good &= result->good;
		has_target &= result->target != 0 || action->module != RVS_GST;
		try_target(trial, action, result, roster->names[gpu]);
		if (!result->good)
			trial_blame(trial, roster->bdfs[gpu]);
		if (isnan(result->value))
			trial_measure(trial, action->name, roster->names[gpu], result->good, NULL);
		else
			trial_measure(trial, action->name, roster->names[gpu], result->value, "GFLOPS");
	}
	if (action->module == RVS_GST)
		trial_compare(trial, first, 0);
	if (!has_target)
		xcd_warn(&trial->judgement->warnings, "no_target", "%s: the target of %s is 0, which any GPU meets",
			 trial->criterion->id, action->name);
	return expect(trial, action, __builtin_popcountll(seen), trial->gpus, "GPUs") && good &&
	       (has_target || trial->literal);
}

static bool try_qualification(struct trial *trial, UNUSED struct roster *roster, const struct rvs_action *action)
{
	bool good = true;

	for (size_t i = 0; i < action->result_count; i++) {
		const struct rvs_result *result = &action->results[i];

		trial_measure(trial, action->name, "", result->good, NULL);
		if (!result->good && trial_find(trial, VERDICT_FAIL, &result->place, "%s is false", action->name))
			check_advise(trial->check, "Without root, actions 6 to 16 are always false.");
		good &= result->good;
	}
	return expect(trial, action, action->result_count > 0, 1, "results") && good;
}

/* The lines name no GPU. A test that finds errors says so only by leaving out its PASS. */
static bool try_gpu_memory(struct trial *trial, UNUSED struct roster *roster, const struct rvs_action *action)
{
	size_t first = trial->judgement->measurement_count;
	int finished = (int)action->result_count;
	bool good = true;

	for (size_t i = 0; i < action->result_count; i++) {
		trial_measure(trial, "bandwidth", "", action->results[i].value, "GB/s");
		good &= trial_weigh(trial, action->results[i].value, &action->results[i].place,
				    "the bandwidth of the slowest GPU");
	}
	trial_compare(trial, first, 0);
	good &= expect(trial, action, MIN(finished, trial->gpus), trial->gpus, "bandwidths");
	for (int test = 1; test <= RVS_MEMORY_TESTS; test++) {
		int passes = MAX(action->memory_passes[test], action->memory_skips[test]);
		bool omitted = passes > 0 && finished >= trial->gpus && test < RVS_MEMORY_TESTS;
		char name[32];

		xcd_format(name, sizeof(name), "test %d passes", test);
		if (passes)
			trial_measure(trial, name, "", passes, NULL);
		if (passes >= MAX(trial->gpus, finished))
			continue;
		trial_find(trial, omitted ? VERDICT_FAIL : VERDICT_UNKNOWN, &action->place,
			   "test %d says PASS for %d of %d GPUs", test, passes, MAX(trial->gpus, finished));
		good = false;
	}
	return good;
}

/* For each GPU, a bit for each CPU or GPU at the other end. */
struct routes {
	uint64_t listed[XCD_MAX_GPUS];
	uint64_t measured[XCD_MAX_GPUS];
};

static void try_route(struct trial *trial, struct roster *roster, const struct rvs_action *action,
		      const struct rvs_result *result, struct routes *routes)
{
	bool from_cpu = action->module == RVS_PEBB;
	int gpu = enrol(roster, result->gpu);
	int peer = from_cpu ? result->peer : enrol(roster, result->peer);
	char name[2 * XCD_BDF_SIZE + 2];

	(result->kind == RVS_ROUTE ? routes->listed : routes->measured)[gpu] |= gpu_bit(peer);
	if (result->kind == RVS_ROUTE && result->good)
		return;
	if (from_cpu)
		xcd_format(name, sizeof(name), "cpu%d->%s", peer, roster->names[gpu]);
	else
		stpcpy(stpcpy(stpcpy(name, roster->names[gpu]), "->"), roster->names[peer]);
	if (result->kind == RVS_BANDWIDTH)
		trial_measure(trial, action->name, name, result->value, "GB/s");
	if (result->good)
		return;
	trial_find(trial, VERDICT_FAIL, &result->place, "%s %s in %s", name,
		   result->kind == RVS_ROUTE ? "are not peers" : "has no bandwidth", action->name);
	trial_blame(trial, roster->bdfs[gpu]);
}

static int count_bits(const uint64_t sets[XCD_MAX_GPUS])
{
	int count = 0;

	for (size_t i = 0; i < XCD_MAX_GPUS; i++)
		count += sets[i] ? __builtin_popcountll(sets[i]) : 0;
	return count;
}

/* PEBB goes from each CPU to each GPU, and PBQT from each GPU to each other one. */
static bool try_routes(struct trial *trial, struct roster *roster, const struct rvs_action *action)
{
	size_t first = trial->judgement->measurement_count;
	struct routes routes = { 0 };
	uint64_t cpus = 0;
	bool good = true;

	for (size_t i = 0; i < action->result_count; i++) {
		try_route(trial, roster, action, &action->results[i], &routes);
		good &= action->results[i].good;
		cpus |= gpu_bit(action->results[i].peer);
	}
	trial_compare(trial, first, 0);

	if (action->unmeasured.file && trial_find(trial, VERDICT_UNKNOWN, &action->unmeasured,
						  "%s ended before it had measured every link", action->name))
		check_advise(trial->check,
			     "Raise its duration in a copy of the configuration beside rvs, and run it anew.");

	int ends = action->module == RVS_PEBB ? MAX(__builtin_popcountll(cpus), 1) : trial->gpus - 1;
	int needed = MAX(trial->gpus * ends, action->announced);
	good &= expect(trial, action, count_bits(routes.listed), needed,
		       action->module == RVS_PEBB ? "distances" : "pairs of peers");
	if (!action->announced && xcd_equal(action->name, criterion_text(trial->criterion, "without_bandwidth") ?: ""))
		return good;
	return expect(trial, action, count_bits(routes.measured), needed, "bandwidths") && good;
}

/* Each gives whether the action is whole and has passed. */
static bool (*const modules[])(struct trial *trial, struct roster *roster, const struct rvs_action *action) = {
	[RVS_GPUP] = try_each_gpu, [RVS_GST] = try_each_gpu,	   [RVS_IET] = try_each_gpu, [RVS_MEM] = try_gpu_memory,
	[RVS_PEBB] = try_routes,   [RVS_PEQT] = try_qualification, [RVS_PBQT] = try_routes,
};

struct tally {
	struct xcd_strings passed; /* by name, so that a log that is there twice counts once */
	size_t short_of_passing;
	const struct place *place;
};

static void tally_clear(struct tally *tally)
{
	xcd_strings_clear(&tally->passed);
}

static void try_action(struct trial *trial, struct roster *roster, const struct rvs_action *action, struct tally *tally)
{
	const char *generic = criterion_text(trial->criterion, "generic_names");

	if (action->error.file)
		trial_find(trial, VERDICT_FAIL, &action->error, "RVS reports: %s", action->error.quote);
	if (!modules[action->module](trial, roster, action) || action->error.file) {
		tally->short_of_passing++;
		tally->place = tally->place ?: &action->place;
		return;
	}
	if (generic && !trial->literal && xcd_after(action->name, generic))
		trial_find(trial, VERDICT_UNKNOWN, &action->place,
			   "%s is named as in RVS's generic configuration, whose targets an idle GPU can meet",
			   action->name);
	if (tally->passed.count < XCD_MAX_GPUS && !xcd_strings_contain(&tally->passed, action->name))
		xstrings_add(&tally->passed, action->name);
	tally->place = &action->results[action->result_count - 1].place;
}

/* RVS does not say how many actions are to come. Where nothing shows that a log is whole, their names must tell. */
static size_t count_lost_actions(struct trial *trial, const struct rvs_action *action, const struct tally *tally)
{
	const struct config *known = criterion_setting(trial->criterion, "actions_named");

	for (size_t i = 0; known && i < known->count; i++) {
		const char *start = known->items[i]->key;
		size_t lost = strtoul(known->items[i]->text, NULL, 10);

		if (!xcd_after(action->name, start))
			continue;
		for (size_t j = 0; lost > 0 && j < tally->passed.count; j++)
			lost -= xcd_after(tally->passed.items[j], start) != NULL;
		return lost;
	}
	if (trial_find(trial, VERDICT_UNKNOWN, &action->place,
		       "%s is of a configuration that xcdctl does not know, and nothing shows that its log is whole",
		       action->name))
		check_advise(trial->check, "Run it through 'xcdctl accept run', or keep RVS's summary in the log.");
	return 0;
}

/* A GPU's id follows from its place and its mode, so the logs of one node have the same ids. */
static void expect_same_gpus(struct trial *trial, const struct roster *roster, const struct rvs_action *action)
{
	for (size_t i = 0; roster->count == (size_t)trial->gpus && i < action->result_count; i++) {
		const struct rvs_result *result = &action->results[i];

		if (result->gpu < 0 || look_up(roster, result->gpu) < roster->count)
			continue;
		if (trial_find(trial, VERDICT_UNKNOWN, &result->place, "RVS's logs are not all of the same GPUs"))
			check_advise(trial->check, "Judge the logs of one node, in one mode.");
		return;
	}
}

/* What a manifest vouches for otherwise. Gives the number of actions that were cut off. */
static size_t try_loose_logs(struct trial *trial, enum rvs_module module, const struct roster *roster,
			     const struct tally *tally)
{
	size_t lost = 0;

	for (size_t i = 0; i < trial->judge->log_count; i++) {
		const struct log *log = trial->judge->logs[i];

		for (size_t j = 0; !log->step && j < log->action_count; j++) {
			const struct rvs_action *action = &log->actions[j];

			if (action->module != module) {
				expect_same_gpus(trial, roster, action);
			} else if (!trial->criterion->actions && !action->summary.file) {
				size_t count = count_lost_actions(trial, action, tally);

				lost = MAX(lost, count);
			}
		}
	}
	return lost;
}

void try_rvs(struct trial *trial)
{
	enum rvs_module module = rvs_module_named(trial->criterion->id + strlen("rvs."));
	struct roster roster = { .judge = trial->judge };
	size_t first = trial->judgement->measurement_count;
	AUTO(tally_clear) struct tally tally = { 0 };

	for (size_t i = 0; i < trial->judge->log_count; i++) {
		const struct log *log = trial->judge->logs[i];

		for (size_t j = 0; j < log->action_count; j++) {
			if (log->actions[j].module == module)
				try_action(trial, &roster, &log->actions[j], &tally);
		}
	}
	if (!tally.place)
		return;

	size_t passed = tally.passed.count;
	size_t lost = try_loose_logs(trial, module, &roster, &tally);
	size_t needed = MAX((size_t)trial->criterion->actions, passed + MAX(tally.short_of_passing, lost));
	if (module != RVS_MEM)
		trial_count(trial, passed, needed, "actions");
	if (roster.count > (size_t)trial->gpus)
		trial_find(trial, VERDICT_UNKNOWN, tally.place, "the logs are of %zu devices, not %d", roster.count,
			   trial->gpus);
	if (module == RVS_PBQT && trial->judgement->measurement_count == first)
		trial_find(trial, VERDICT_UNKNOWN, tally.place, "no action shows a bandwidth");
	if (passed == needed || trial->check->verdict == VERDICT_PASS || !trial->check->message)
		trial_find(trial, passed == needed ? VERDICT_PASS : VERDICT_UNKNOWN, tally.place,
			   "%zu of %zu action%s passed on all GPUs", passed, needed, xcd_plural(needed));
}
