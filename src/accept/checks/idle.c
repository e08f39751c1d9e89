/* SPDX-License-Identifier: MIT */
/* Idle GPUs, by amd-smi monitor. Use and temperature are judged; idle clocks differ by model, and only draw a warning.
 */
#include "accept/checks/checks.h"

static const struct {
	const char *name;
	const char *unit;
} columns[MONITOR_COLUMNS] = {
	[MONITOR_GPU_USE] = { "gpu_use", "%" },
	[MONITOR_MEMORY_USE] = { "memory_use", "%" },
	[MONITOR_GPU_CELSIUS] = { "gpu_temperature", "°C" },
	[MONITOR_MEMORY_CELSIUS] = { "memory_temperature", "°C" },
	[MONITOR_CLOCK] = { "clock", "MHz" },
	[MONITOR_POWER] = { "power", "W" },
};

/* amd-smi numbers the GPUs of an unpartitioned node in the order of their addresses. */
static void blame(struct trial *trial, int gpu)
{
	const struct inventory *inventory = judge_inventory(trial->judge, false);

	if (inventory && inventory->gpu_count == (size_t)trial->gpus && gpu < trial->gpus)
		trial_blame(trial, inventory->gpus[gpu].bdf);
}

/* Gives whether the row has all that is judged. */
static bool try_row(struct trial *trial, const struct monitor_row *row)
{
	const double *values = row->values;
	double celsius = fmax(values[MONITOR_GPU_CELSIUS], values[MONITOR_MEMORY_CELSIUS]);
	char text[48];

	xcd_format(text, sizeof(text), "gpu%d", row->gpu);
	for (size_t i = 0; i < MONITOR_COLUMNS; i++) {
		if (!isnan(values[i]))
			trial_measure(trial, columns[i].name, text, values[i], columns[i].unit);
	}
	if (values[MONITOR_GPU_USE] > 0 || values[MONITOR_MEMORY_USE] > 0) {
		bool computes = values[MONITOR_GPU_USE] > 0;

		if (trial_find(trial, VERDICT_FAIL, &row->place, "GPU %d is not idle: %s use is %g%%", row->gpu,
			       computes ? "its" : "memory", values[computes ? MONITOR_GPU_USE : MONITOR_MEMORY_USE]))
			check_advise(trial->check, "Stop what 'amd-smi process' lists, and look again.");
		blame(trial, row->gpu);
	} else if (values[MONITOR_CLOCK] > criterion_number(trial->criterion, "idle_mhz")) {
		xcd_warn(&trial->judgement->warnings, "idle_clock", "GPU %d idles at %g MHz", row->gpu,
			 values[MONITOR_CLOCK]);
	}
	xcd_format(text, sizeof(text), "the idle temperature of GPU %d", row->gpu);
	if (!isnan(celsius) && !trial_weigh(trial, celsius, &row->place, text))
		blame(trial, row->gpu);
	return !isnan(values[MONITOR_GPU_USE] + values[MONITOR_MEMORY_USE] + values[MONITOR_GPU_CELSIUS]);
}

/* Gives the highest use. */
static double try_log(struct trial *trial, const struct log *log)
{
	uint64_t complete = 0;
	double use = 0;

	for (size_t i = 0; i < log->monitor_row_count; i++) {
		const struct monitor_row *row = &log->monitor_rows[i];

		use = fmax(use, fmax(row->values[MONITOR_GPU_USE], row->values[MONITOR_MEMORY_USE]));
		if (try_row(trial, row))
			complete |= gpu_bit(row->gpu);
	}
	if (log->monitor_row_count && __builtin_popcountll(complete) != trial->gpus)
		trial_find(trial, VERDICT_UNKNOWN, &log->monitor_rows[0].place,
			   "amd-smi shows the use and temperature of %d devices, not %d",
			   __builtin_popcountll(complete), trial->gpus);
	return use;
}

/* The value is the temperature, unless it is the use that fails. */
void try_idle(struct trial *trial)
{
	double use = 0;

	for (size_t i = 0; i < trial->judge->log_count; i++)
		use = fmax(use, try_log(trial, trial->judge->logs[i]));
	if (use > 0) {
		trial->check->value = use;
		trial->check->limit = 0;
		trial->check->unit = "%";
	}
}
