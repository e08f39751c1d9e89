/* SPDX-License-Identifier: MIT */
/* The host itself: its maker's word, its memory and its kernel's settings. */
#include "accept/checks/checks.h"

void try_vendor(struct trial *trial)
{
	const struct site *site = trial->judge->rulebook->options.site;

	if (site->vendor.by) {
		trial_find(trial, VERDICT_PASS,
			   &(struct place){ site->file, site->vendor.line, site->vendor.statement }, "attested by %s",
			   site->vendor.by);
		return;
	}
	trial_find(trial, VERDICT_UNKNOWN, NULL,
		   "only a person can confirm that the system's maker supports this configuration");
}

void try_memory(struct trial *trial)
{
	struct fact_cursor cursor = { 0 };

	for (const struct fact *fact; (fact = judge_next_fact(trial->judge, FACT_MEMORY, &cursor));) {
		char what[64];

		xcd_format(what, sizeof(what), "the total by %s", fact->text);
		trial_measure(trial, "total", "", fact->number, "B");
		trial_weigh(trial, fact->number / GIB, &fact->place, what);
	}
}

static void try_setting(struct trial *trial, const char *name, double least, double most)
{
	struct fact_cursor cursor = { 0 };
	bool seen = false;

	for (const struct fact *fact; (fact = judge_next_fact(trial->judge, FACT_SETTING, &cursor));) {
		if (!xcd_equal(fact->text, name))
			continue;
		seen = true;
		if (fact->number >= least && fact->number <= most)
			trial_find(trial, VERDICT_PASS, &fact->place, "the settings are as the guide asks");
		else
			trial_find(trial, VERDICT_FAIL, &fact->place, "%s is %.0f, not %.0f", name, fact->number,
				   least);
	}
	if (!seen)
		trial_find(trial, VERDICT_UNKNOWN, NULL, "no log shows %s", name);
}

void try_tuning(struct trial *trial)
{
	const struct config *exact = criterion_setting(trial->criterion, "settings");
	const struct config *per_gpu = criterion_setting(trial->criterion, "least_per_gpu");
	struct fact_cursor cursor = { 0 };

	for (size_t i = 0; i < exact->count; i++) {
		double value = strtod(exact->items[i]->text, NULL);

		try_setting(trial, exact->items[i]->key, value, value);
	}
	for (size_t i = 0; i < per_gpu->count; i++)
		try_setting(trial, per_gpu->items[i]->key, strtod(per_gpu->items[i]->text, NULL) * trial->gpus,
			    INFINITY);
	if (!judge_first_fact(trial->judge, FACT_ACPI_TABLE))
		trial_find(trial, VERDICT_UNKNOWN, NULL, "no log lists the ACPI tables");
	for (const struct fact *table; (table = judge_next_fact(trial->judge, FACT_ACPI_TABLE, &cursor));) {
		if (list_has(criterion_setting(trial->criterion, "no_acpi_tables"), table->text))
			trial_find(trial, VERDICT_FAIL, &table->place, "the ACPI table %s shows that the IOMMU is on",
				   table->text);
	}
}
