/* SPDX-License-Identifier: MIT */
/* xcdctl spec without operands: architectures, and one line for each model. */
#include "cli/spec.h"
#include "core/base/text.h"
#include "support/render/table.h"

static void add_data_types(struct table *table, const struct spec *spec)
{
	for (size_t type = 0; type < xcd_data_type_count(); type++) {
		table_row(table);
		table_text(table, xcd_data_type_at(type)->label);
		for (size_t i = 0; i < spec->architecture_count; i++) {
			const struct xcd_architecture *architecture = spec->architectures[i];

			if (architecture->data_types)
				table_text(table, xcd_architecture_has_type(architecture, type) ? "yes" : "no");
			else
				table_text(table, NULL);
		}
	}
	table_row(table);
	table_text(table, "FP8 encoding");
	for (size_t i = 0; i < spec->architecture_count; i++)
		table_text(table, spec->architectures[i]->fp8_encoding);
}

void spec_print_architectures(const struct spec *spec)
{
	static const struct table_column labels = { "" };
	bool types_known = false;

	if (spec->architecture_count == 0)
		return;

	AUTO_TABLE struct table *table = table_new(&labels, 1);
	for (size_t i = 0; i < spec->architecture_count; i++) {
		const struct xcd_architecture *architecture = spec->architectures[i];

		if (architecture->packaging)
			printf("%s: %s\n", architecture->name, architecture->packaging);
		table_add_column(table, architecture->name, 0);
		types_known |= architecture->data_types != 0;
	}
	if (types_known)
		putchar('\n');

	table_row(table);
	table_text(table, "Partition modes");
	for (size_t i = 0; i < spec->architecture_count; i++)
		table_text(table, xcd_architecture_has_partitions(spec->architectures[i]) ? "compute, memory" : "none");
	if (types_known)
		add_data_types(table, spec);
	table_print(table, stdout);
	putchar('\n');
}

void spec_print_list(const struct spec *spec)
{
	static const struct table_column columns[] = {
		{ "MODEL" },
		{ "ARCH" },
		{ "TARGET" },
		{ "XCDS", COLUMN_RIGHT },
		{ "CUS", COLUMN_RIGHT },
		{ "MEMORY", COLUMN_RIGHT },
	};
	AUTO_TABLE struct table *table = table_new(columns, ARRAY_SIZE(columns));
	bool partitioned = spec->entry_count && spec->entries[0].mode.compute;

	if (partitioned) {
		printf("One partition in %s:\n", xcd_mode_text(spec->entries[0].mode).text);
		table_add_column(table, "SUPPORT", 0);
	}
	for (size_t i = 0; i < spec->entry_count; i++) {
		const struct spec_entry *entry = &spec->entries[i];

		table_row(table);
		table_text(table, entry->model->name);
		table_text(table, entry->model->architecture);
		table_text(table, entry->model->llvm_target);
		table_amount(table, entry->figures.xcds);
		table_amount(table, entry->figures.cus);
		if (entry->model->shares_host_memory && !entry->figures.memory_bytes)
			table_text(table, "shared");
		else
			table_size(table, entry->figures.memory_bytes);
		if (partitioned)
			table_text(table, xcd_support_name(entry->figures.support));
	}
	table_print(table, stdout);
}
