/* SPDX-License-Identifier: MIT */
#include "profile/occupancy/target.h"

#include "core/base/text.h"
#include "core/catalog/model.h"
#include "support/util/alloc.h"

extern const char occupancy_targets[];

static int next_number(char **cursor, const char *separators)
{
	int number = 0;

	xcd_parse_int(xcd_next_word(cursor, separators) ?: "", &number);
	return number;
}

static enum agpr_file agpr_file_of(const char *word)
{
	if (xcd_equal(word, "shared"))
		return AGPRS_SHARED;
	return xcd_equal(word, "separate") ? AGPRS_SEPARATE : AGPRS_NONE;
}

static void read_row(char *line, struct occupancy_target *target)
{
	xcd_copy(target->name, sizeof(target->name), xcd_next_word(&line, "\t"));
	target->wave_size = next_number(&line, "\t");
	target->most_waves = next_number(&line, "\t");
	target->vgpr_file = next_number(&line, "\t");
	target->vgpr_block = next_number(&line, "\t");
	target->agprs = agpr_file_of(xcd_next_word(&line, "\t"));

	char *steps = xcd_next_word(&line, "\t");
	for (size_t i = 0; i < MOST_SGPR_STEPS; i++) {
		target->sgpr_steps[i].sgprs = next_number(&steps, ":,");
		target->sgpr_steps[i].waves = next_number(&steps, ":,");
	}
	target->lds_pool_bytes = next_number(&line, "\t");
	target->lds_block_bytes = next_number(&line, "\t");
	target->most_lds_bytes = next_number(&line, "\t");
	target->workgroup_slots = next_number(&line, "\t");
}

int occupancy_target_find(const char *name, int wave_size, struct occupancy_target *target, struct xcd_error *error)
{
	AUTO_FREE char *table = xstrdup(occupancy_targets);
	const struct xcd_model *model = NULL;
	char known[256] = "";
	char *cursor = table;
	bool has_target = false;

	xcd_model_candidates(name, &model, 1);
	for (char *line; (line = xcd_next_line(&cursor));) {
		if (!xcd_after(line, "gfx"))
			continue;
		read_row(line, target);
		if (!strstr(known, target->name))
			xcd_append(known, sizeof(known), "%s%s", *known ? ", " : "", target->name);
		if (!xcd_equal_fold(model && model->llvm_target ? model->llvm_target : name, target->name))
			continue;
		if (wave_size == 0 || wave_size == target->wave_size)
			return 0;
		has_target = true;
	}
	if (has_target)
		return xcd_fail(error, -EINVAL, "%s has no waves of %d lanes", name, wave_size);
	return xcd_fail(error, -EINVAL, "the limits of '%s' are not known; the targets are %s", name, known);
}
