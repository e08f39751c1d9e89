/* SPDX-License-Identifier: MIT */
/* Writing HTML, SVG and other XML so that text always stays text. */
#pragma once

#include <stdio.h>

#include "core/base/macros.h"

/* As fprintf, but the result of every conversion is escaped: only the format itself can hold markup. No "*" or "$". */
void markup(FILE *stream, const char *format, ...) PRINTF_LIKE(2, 3);

/* A page that needs no other file and runs no script. It has data/page.css, and then `style` unless that is NULL. */
void html_begin(FILE *stream, const char *title, const char *style);
void html_end(FILE *stream);
