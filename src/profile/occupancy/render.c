/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "core/base/text.h"
#include "profile/names.h"
#include "profile/occupancy/kernels.h"
#include "support/render/table.h"

#define NAME_WIDTH 36

static const char *limit_label(const char *name)
{
	static const char *const labels[][2] = {
		{ "vgprs", "vector registers" },
		{ "sgprs", "scalar registers" },
		{ "lds", "LDS" },
		{ "workgroup_size", "workgroup size" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
		if (xcd_equal(name, labels[i][0]))
			return labels[i][1];
	}
	return "nothing";
}

static void print_one(const struct occupancy_target *target, const struct occupancy *occupancy, FILE *stream)
{
	fprintf(stream, "Waves per SIMD, of at most %d on %s:\n", target->most_waves, target->name);
	fprintf(stream, "  %d as LLVM reports it\n", occupancy->compiler_waves);
	fprintf(stream, "  %g resident, in %d workgroup%s per CU\n", occupancy->resident_waves, occupancy->workgroups,
		xcd_plural(occupancy->workgroups));
	fprintf(stream, "Limited by %s%s%s.\n", limit_label(occupancy->limited_by), *occupancy->next_step ? ": " : "",
		occupancy->next_step);
}

static void add_kernel(struct table *table, const struct occupancy_kernel *kernel)
{
	AUTO_FREE char *name = kernel_short_name(kernel->name, NAME_WIDTH);

	table_row(table);
	table_text(table, name);
	table_index(table, kernel->needs.vgprs);
	table_index(table, kernel->needs.agprs);
	table_index(table, kernel->needs.sgprs);
	table_index(table, kernel->needs.lds_bytes);
	table_index(table, kernel->needs.workgroup_size);
	if (!kernel->occupancy.limited_by)
		return;
	table_index(table, kernel->occupancy.compiler_waves);
	table_cell(table, "%g", kernel->occupancy.resident_waves);
	table_text(table, limit_label(kernel->occupancy.limited_by));
	table_text(table, kernel->occupancy.next_step);
}

void occupancy_print(const struct occupancy_report *report, FILE *stream)
{
	static const struct table_column columns[] = {
		{ "KERNEL" },
		{ "VGPRS", COLUMN_RIGHT },
		{ "AGPRS", COLUMN_RIGHT },
		{ "SGPRS", COLUMN_RIGHT },
		{ "LDS", COLUMN_RIGHT },
		{ "THREADS", COLUMN_RIGHT },
		{ "LLVM", COLUMN_RIGHT },
		{ "RESIDENT", COLUMN_RIGHT },
		{ "LIMITED BY" },
		{ "NEXT STEP", COLUMN_WRAP },
	};
	AUTO_TABLE struct table *table = table_new(columns, ARRAY_SIZE(columns));

	if (report->count == 1 && !report->kernels[0].name) {
		print_one(&report->target, &report->kernels[0].occupancy, stream);
		return;
	}
	for (size_t i = 0; i < report->count; i++)
		add_kernel(table, &report->kernels[i]);
	table_print(table, stream);
	fprintf(stream, "\nLLVM and RESIDENT are waves per SIMD, of at most %d on %s.\n", report->target.most_waves,
		report->target.name);
}

void occupancy_describe(const struct occupancy_report *report, json_object *document)
{
	json_add_text(document, "llvm_target", report->target.name);
	json_add_int(document, "wavefront", report->target.wave_size);
	json_add_int(document, "max_waves_per_simd", report->target.most_waves);

	json_object *list = json_add_array(document, "kernels");
	for (size_t i = 0; i < report->count; i++) {
		const struct occupancy_kernel *kernel = &report->kernels[i];
		const struct occupancy *occupancy = &kernel->occupancy;
		json_object *object = json_add_object(list, NULL);

		json_add_text(object, "name", kernel->name);
		json_add_index(object, "vgprs", kernel->needs.vgprs);
		json_add_index(object, "agprs", kernel->needs.agprs);
		json_add_index(object, "sgprs", kernel->needs.sgprs);
		json_add_index(object, "lds_bytes", kernel->needs.lds_bytes);
		json_add_index(object, "workgroup_size", kernel->needs.workgroup_size);
		json_add_amount(object, "compiler_waves_per_simd", occupancy->compiler_waves);
		json_add_number(object, "resident_waves_per_simd",
				occupancy->limited_by ? occupancy->resident_waves : NAN);
		json_add_amount(object, "workgroups_per_cu", occupancy->workgroups);
		json_add_text(object, "limited_by", occupancy->limited_by);
		json_add_text(object, "next_step", *occupancy->next_step ? occupancy->next_step : NULL);
	}
}
