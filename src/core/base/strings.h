/* SPDX-License-Identifier: MIT */
/* A growing list of strings that owns its items. Start from { 0 }. */
#pragma once

#include "core/base/macros.h"

struct xcd_strings {
	char **items; /* followed by NULL, so that it can serve as an argument vector */
	size_t count;
	size_t capacity;
};

int xcd_strings_add(struct xcd_strings *strings, const char *text);
bool xcd_strings_contain(const struct xcd_strings *strings, const char *text);
void xcd_strings_clear(struct xcd_strings *strings);

/* Sorts numbers by value, so that "node9" comes before "node10". */
void xcd_strings_sort(struct xcd_strings *strings);

#define AUTO_STRINGS AUTO(xcd_strings_clear)
