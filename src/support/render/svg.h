/* SPDX-License-Identifier: MIT */
/* The little that our plots need of SVG. The same text serves as a file and inside an HTML page. */
#pragma once

#include "support/render/markup.h"

#define SVG_FONT_SIZE 12

struct svg_box {
	double x;
	double y;
	double width;
	double height;
};

void svg_begin(FILE *stream, double width, double height, const char *title);
void svg_end(FILE *stream);

void svg_line(FILE *stream, double x1, double y1, double x2, double y2, const char *color, double width, bool dashed);
void svg_rect(FILE *stream, struct svg_box box, const char *fill, const char *stroke);

/* `anchor` is "start", "middle" or "end", and `y` is the middle of the line. */
void svg_text(FILE *stream, double x, double y, const char *anchor, const char *color, const char *format, ...)
	PRINTF_LIKE(6, 7);

/* At least as wide as the usual fonts make it. */
double svg_text_width(const char *text);

bool svg_boxes_overlap(struct svg_box first, struct svg_box second);
