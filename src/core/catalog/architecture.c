/* SPDX-License-Identifier: MIT */
/* GPU generations. */
#include "core/catalog/architecture.h"

#include "core/base/text.h"
#include "core/catalog/tables.h"

/* The first of a family has no number in its name, but people give it one. */
static bool is_called(const struct xcd_architecture *architecture, const char *typed)
{
	const char *name = architecture->name;

	for (; *typed; typed++) {
		if (xcd_is_blank(*typed))
			continue;
		if (!*name)
			return xcd_equal(typed, "1") && !xcd_is_digit(name[-1]);
		if (xcd_lower(*typed) != xcd_lower(*name))
			return false;
		name++;
	}
	return !*name;
}

int xcd_architecture_find(const char *name, const struct xcd_architecture **architecture, struct xcd_error *error)
{
	char known[256] = "";

	for (size_t i = 0; i < xcd_architectures_count; i++) {
		if (is_called(&xcd_architectures[i], name)) {
			*architecture = &xcd_architectures[i];
			return 0;
		}
	}
	for (size_t i = 0; i < xcd_architectures_count; i++)
		xcd_append(known, sizeof(known), "%s%s", xcd_list_separator(i, xcd_architectures_count, " or "),
			   xcd_architectures[i].name);
	return xcd_fail(error, -EINVAL, "unknown architecture '%.64s'; use %s", name, known);
}

bool xcd_architecture_has_partitions(const struct xcd_architecture *architecture)
{
	for (size_t i = 0; i < xcd_models_count; i++) {
		if (xcd_models[i].xcds && xcd_equal(xcd_models[i].architecture, architecture->name))
			return true;
	}
	return false;
}

size_t xcd_data_type_count(void)
{
	return xcd_data_types_count;
}

const struct xcd_data_type *xcd_data_type_at(size_t index)
{
	return index < xcd_data_types_count ? &xcd_data_types[index] : NULL;
}
