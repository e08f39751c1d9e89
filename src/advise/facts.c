/* SPDX-License-Identifier: MIT */
#include "advise/facts.h"

#include "core/base/text.h"
#include "support/util/alloc.h"

extern const char advise_limits[];
extern const char advise_measurements[];

static void read_field(const char *table, const char *id, int column, char *text, size_t size)
{
	AUTO_FREE char *start = xasprintf("\n%s\t", id);
	const char *field = strstr(table, start);

	for (int i = 0; field && i < column; i++)
		field = strchr(field + 1, '\t');
	if (!field)
		abort();
	xcd_format(text, size, "%.*s", (int)strcspn(field + 1, "\t\n"), field + 1);
}

struct advice_measurement advice_measurement(const char *id)
{
	struct advice_measurement row;

	read_field(advise_measurements, id, 0, row.id, sizeof(row.id));
	read_field(advise_measurements, id, 1, row.device, sizeof(row.device));
	read_field(advise_measurements, id, 2, row.result, sizeof(row.result));
	read_field(advise_measurements, id, 3, row.source, sizeof(row.source));
	return row;
}

int advice_limit(const char *id)
{
	char text[16];

	read_field(advise_limits, id, 1, text, sizeof(text));
	return (int)strtol(text, NULL, 10);
}
