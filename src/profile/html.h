/* SPDX-License-Identifier: MIT */
/* Analyses as one self-contained page: kernels, roofline, memory chart and tables. */
#pragma once

#include <stdio.h>

#include "profile/analysis.h"
#include "profile/roofline/roofline.h"

/* Each analysis must have been made with `quantities = roofline_quantities`, and has a chart if it has table 3.1. */
int profile_write_html(const char *path, struct analysis *const *analyses, size_t count, struct xcd_warnings *warnings,
		       struct xcd_error *error);

/* html_chart.c */
void profile_draw_memory_chart(const struct analysis *analysis, FILE *stream);
