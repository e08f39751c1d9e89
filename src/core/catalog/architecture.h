/* SPDX-License-Identifier: MIT */
/* GPU generations: packaging, data types and rates. */
#pragma once

#include "core/catalog/peak.h"

struct xcd_data_type {
	const char *name;  /* "matrix_fp16" */
	const char *label; /* "Matrix FP16" */
};

struct xcd_architecture {
	const char *name;
	const char *packaging;	  /* NULL if unknown */
	const char *fp8_encoding; /* "FNUZ", "OCP" or NULL */
	uint32_t data_types;	  /* a bit for each index of xcd_data_type_at; 0 if unknown */
	int operations_per_clock[XCD_OPERATIONS];
};

/* Takes "CDNA3", "cdna 3", and "CDNA1" for "CDNA". -EINVAL with the known names otherwise. */
int xcd_architecture_find(const char *name, const struct xcd_architecture **architecture, struct xcd_error *error);

bool xcd_architecture_has_partitions(const struct xcd_architecture *architecture);

size_t xcd_data_type_count(void);
const struct xcd_data_type *xcd_data_type_at(size_t index);

static inline bool xcd_architecture_has_type(const struct xcd_architecture *architecture, size_t index)
{
	return architecture->data_types >> index & 1;
}
