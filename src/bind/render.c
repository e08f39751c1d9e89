/* SPDX-License-Identifier: MIT */
#include "bind/render.h"

#include "bind/process.h"
#include "support/render/table.h"

void bind_plan_describe(const struct bind_plan *plan, json_object *document)
{
	json_object *list = json_add_array(document, "ranks");

	for (size_t rank = 0; rank < plan->count; rank++) {
		const struct bind_row *row = &plan->rows[rank];
		struct bind_variable variables[BIND_VARIABLES];
		json_object *object = json_add_object(list, NULL);
		AUTO_FREE char *cpus = bitmap_text(row->cpus);

		json_add_int(object, "rank", (int64_t)rank);
		json_add_text(object, "bdf", row->device->bdf);
		json_add_int(object, "partition", row->device->partition);
		json_add_index(object, "numa_node", row->device->numa_node);
		json_add_text(object, "cpus", cpus);
		json_add_bool(object, "local", bind_row_is_near(row));

		json_object *environment = json_add_object(object, "env");
		bind_row_variables(row, variables);
		for (size_t i = 0; i < BIND_VARIABLES; i++)
			json_add_text(environment, variables[i].name, variables[i].value);
	}
}

void bind_plan_print(const struct bind_plan *plan, FILE *stream)
{
	static const struct table_column columns[] = {
		{ "RANK", COLUMN_RIGHT }, { "GPU" },  { "PARTITION", COLUMN_RIGHT }, { "NUMA", COLUMN_RIGHT },
		{ "ROCR", COLUMN_RIGHT }, { "CPUS" },
	};
	AUTO_TABLE struct table *table = table_new(columns, ARRAY_SIZE(columns));

	for (size_t rank = 0; rank < plan->count; rank++) {
		const struct bind_row *row = &plan->rows[rank];
		AUTO_FREE char *cpus = bitmap_text(row->cpus);

		table_row(table);
		table_index(table, (int64_t)rank);
		table_text(table, row->device->bdf);
		table_index(table, row->device->partition);
		table_index(table, row->device->numa_node);
		table_index(table, row->device->rocr_index);
		table_cell(table, "%s%s", cpus, bind_row_is_near(row) ? "" : " (remote)");
	}
	table_print(table, stream);
}
