/* SPDX-License-Identifier: MIT */
#include "core/base/strings.h"

#include "core/base/text.h"

int xcd_strings_add(struct xcd_strings *strings, const char *text)
{
	if (strings->count + 1 >= strings->capacity) {
		size_t capacity = MAX(2 * strings->capacity, 16);
		char **items = reallocarray(strings->items, capacity, sizeof(*items));

		if (!items)
			return -ENOMEM;
		strings->items = items;
		strings->capacity = capacity;
	}
	strings->items[strings->count] = strdup(text);
	if (!strings->items[strings->count])
		return -ENOMEM;
	strings->items[++strings->count] = NULL;
	return 0;
}

bool xcd_strings_contain(const struct xcd_strings *strings, const char *text)
{
	for (size_t i = 0; i < strings->count; i++) {
		if (xcd_equal(strings->items[i], text))
			return true;
	}
	return false;
}

void xcd_strings_clear(struct xcd_strings *strings)
{
	for (size_t i = 0; i < strings->count; i++)
		free(strings->items[i]);
	free(strings->items);
	*strings = (struct xcd_strings){ 0 };
}

static int compare_naturally(const void *left, const void *right)
{
	return strverscmp(*(char *const *)left, *(char *const *)right);
}

void xcd_strings_sort(struct xcd_strings *strings)
{
	if (strings->count > 1)
		qsort(strings->items, strings->count, sizeof(*strings->items), compare_naturally);
}
