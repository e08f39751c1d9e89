/* SPDX-License-Identifier: MIT */
/* TransferBench. An average counts only with the table behind it, which shows that every GPU took part. */
#include "accept/checks/checks.h"

/* The default when the guide's limits were set, and the default since. */
static bool is_default_size(double bytes)
{
	return bytes == 64 * MIB || bytes == 256 * MIB;
}

/* A run that gave no result concerns the preset that its name or command tells, or else all of them. */
static void try_error(struct trial *trial, const struct log *log, bool has_results, const char *preset)
{
	if (!log->transfer_error.file)
		return;

	bool names_one = log_mentions(log, "a2a") || log_mentions(log, "p2p") || log_mentions(log, "example");
	if (has_results || log_mentions(log, preset) || (!names_one && !log->table_count && !log->transfer_count))
		trial_find(trial, VERDICT_FAIL, &log->transfer_error, "TransferBench reports: %s",
			   log->transfer_error.quote);
}

struct survey {
	size_t links;
	double least_sent; /* by one GPU, to all others */
};

static struct survey measure_links(struct trial *trial, const struct bandwidth_matrix *matrix)
{
	struct survey survey = { .least_sent = INFINITY };

	for (size_t from = 0; from < matrix->size; from++) {
		double sent = 0;

		for (size_t to = 0; to < matrix->size; to++) {
			char name[32];

			if (isnan(matrix->cells[from][to]))
				continue;
			xcd_format(name, sizeof(name), "gpu%zu->gpu%zu", from, to);
			trial_measure(trial, "link", name, matrix->cells[from][to], "GB/s");
			sent += matrix->cells[from][to];
			survey.links++;
		}
		survey.least_sent = MIN(survey.least_sent, sent);
	}
	return survey;
}

static void weigh_table(struct trial *trial, const struct transfer_table *table, const struct survey *survey)
{
	const char *metric = trial->criterion->metric;

	if (xcd_equal(metric, "average"))
		trial_weigh(trial, table->average, &table->place, "the average from GPU to GPU");
	else if (xcd_equal(metric, "both_ways"))
		trial_weigh(trial, 2 * table->average, &table->place, "the average of both directions together");
	else if (xcd_equal(metric, "per_gpu"))
		trial_weigh(trial, survey->least_sent, &table->place, "the least that one GPU sends");
	else if (table->aggregate_place.file)
		trial_weigh(trial, table->aggregate, &table->aggregate_place, "the aggregate");
	else
		trial_find(trial, VERDICT_UNKNOWN, &table->place, "the log ends before the aggregate");
}

static void keep_matrix(struct trial *trial, const struct bandwidth_matrix *matrix)
{
	struct judgement *judgement = trial->judgement;
	struct bandwidth_matrix *copy = APPEND(judgement->matrices, judgement->matrix_count);

	*copy = *matrix;
	copy->check = trial->criterion->id;
}

static void try_table(struct trial *trial, const struct transfer_table *table)
{
	size_t gpus = trial->gpus;
	size_t senders = __builtin_popcount(table->senders);
	bool all_pairs = table->mode != TRANSFER_ALL_TO_ALL || criterion_setting(trial->criterion, "full_mesh");
	double value = xcd_equal(trial->criterion->metric, "average") ? table->average : NAN;

	if (!isnan(table->average))
		trial_measure(trial, "average", "", table->average, "GB/s");

	size_t first = trial->judgement->measurement_count;
	struct survey survey = measure_links(trial, &table->matrix);
	if (isnan(table->average)) {
		trial_find(trial, VERDICT_UNKNOWN, &table->place, "the log ends before the average");
	} else if (table->bytes && !is_default_size(table->bytes)) {
		trial_set_aside(trial, value, &table->place, "the transfers are of %.0f bytes, not of the default size",
				table->bytes);
	} else if (senders != gpus || table->matrix.size != gpus || (all_pairs && survey.links != gpus * (gpus - 1))) {
		trial_set_aside(trial, value, &table->place,
				"the table shows %zu links from %zu GPUs, not those of all %zu", survey.links, senders,
				gpus);
	} else {
		trial_compare(trial, first, isnan(value) ? 0 : trial->criterion->limit);
		keep_matrix(trial, &table->matrix);
		weigh_table(trial, table, &survey);
	}
}

static void try_tables(struct trial *trial, enum transfer_mode mode, const char *preset)
{
	for (size_t i = 0; i < trial->judge->log_count; i++) {
		const struct log *log = trial->judge->logs[i];
		bool has_results = false;

		for (size_t j = 0; j < log->table_count; j++) {
			if (log->tables[j].mode == mode) {
				try_table(trial, &log->tables[j]);
				has_results = true;
			}
		}
		try_error(trial, log, has_results, preset);
	}
}

void try_all_to_all(struct trial *trial)
{
	try_tables(trial, TRANSFER_ALL_TO_ALL, "a2a");
}

void try_one_way(struct trial *trial)
{
	try_tables(trial, TRANSFER_ONE_WAY, "p2p");
}

void try_both_ways(struct trial *trial)
{
	try_tables(trial, TRANSFER_BOTH_WAYS, "p2p");
}

static void try_transfer(struct trial *trial, const struct transfer *transfer)
{
	double bytes = criterion_number(trial->criterion, "bytes");
	struct measurement *measurement = trial_measure(trial, "bandwidth", "", transfer->bandwidth, "GB/s");

	measurement->is_performance = isnan(bytes) ? is_default_size(transfer->bytes) : transfer->bytes == bytes;
	if (measurement->is_performance)
		trial_weigh(trial, transfer->bandwidth, &transfer->place, "the transfer's bandwidth");
	else
		trial_set_aside(trial, NAN, &transfer->place, "the transfer is of %.0f bytes, unlike the guide's",
				transfer->bytes);
}

void try_example(struct trial *trial)
{
	const char *route = criterion_text(trial->criterion, "route");
	double test = criterion_number(trial->criterion, "test");

	for (size_t i = 0; i < trial->judge->log_count; i++) {
		const struct log *log = trial->judge->logs[i];

		for (size_t j = 0; j < log->transfer_count; j++) {
			if (log->transfers[j].test == test && xcd_equal(log->transfers[j].route, route))
				try_transfer(trial, &log->transfers[j]);
		}
		try_error(trial, log, log->transfer_count > 0, "example");
	}
}
