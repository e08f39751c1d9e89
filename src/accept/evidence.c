/* SPDX-License-Identifier: MIT */
#include "accept/evidence.h"

const struct fact *judge_next_fact(const struct judge *judge, enum fact_kind kind, struct fact_cursor *cursor)
{
	for (; cursor->log < judge->log_count; cursor->log++, cursor->fact = 0) {
		const struct log *log = judge->logs[cursor->log];

		while (cursor->fact < log->fact_count) {
			const struct fact *fact = &log->facts[cursor->fact++];

			if (fact->kind == kind)
				return fact;
		}
	}
	return NULL;
}

const struct fact *judge_first_fact(const struct judge *judge, enum fact_kind kind)
{
	return judge_next_fact(judge, kind, &(struct fact_cursor){ 0 });
}

const struct inventory *judge_inventory(const struct judge *judge, bool after)
{
	if (!judge->manifest)
		return NULL;

	const struct inventory *inventory = after ? &judge->manifest->after : &judge->manifest->before;
	return inventory->taken ? inventory : NULL;
}

const char *judge_address(const struct judge *judge, enum fact_kind kind, int number)
{
	const struct inventory *inventory = judge_inventory(judge, false);
	struct fact_cursor cursor = { 0 };
	const char *address = NULL;

	for (size_t i = 0; kind == FACT_KFD_ID && inventory && i < inventory->gpu_count; i++) {
		if (inventory->gpus[i].kfd_id == (uint64_t)number)
			return inventory->gpus[i].bdf;
	}
	for (const struct fact *fact; (fact = judge_next_fact(judge, kind, &cursor));) {
		if (fact->number != number)
			continue;
		if (address && !xcd_equal(address, fact->text))
			return NULL;
		address = fact->text;
	}
	return address;
}
