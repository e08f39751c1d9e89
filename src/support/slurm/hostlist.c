/* SPDX-License-Identifier: MIT */
#include "support/slurm/hostlist.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/base/text.h"
#include "support/util/alloc.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_."
#define SEPARATORS ", \t\r\n"
#define MAX_DIGITS 18

struct range {
	uint64_t first;
	uint64_t last;
	int width;
};

static bool take_number(const char **cursor, uint64_t *number)
{
	size_t length = strspn(*cursor, DIGITS);

	*number = strtoull(*cursor, NULL, 10);
	*cursor += length;
	return length > 0 && length <= MAX_DIGITS;
}

static int take_range(const char **cursor, struct range *range, struct xcd_error *error)
{
	range->width = (int)strspn(*cursor, DIGITS);

	bool valid = take_number(cursor, &range->first);
	range->last = range->first;
	if (valid && **cursor == '-') {
		++*cursor;
		valid = take_number(cursor, &range->last);
	}
	if (!valid || (**cursor != ',' && **cursor != ']'))
		return xcd_fail(error, -EINVAL, "brackets must hold numbers and ranges, as in n[01-04,07]");
	if (range->last < range->first)
		return xcd_fail(error, -EINVAL, "the range %" PRIu64 "-%" PRIu64 " runs backwards", range->first,
				range->last);
	return 0;
}

/* Reads the brackets or the plain text at `*cursor`, and adds what may stand in their place. */
static int take_part(const char **cursor, struct xcd_strings *choices, struct xcd_error *error)
{
	size_t length = strspn(*cursor, NAME_CHARACTERS);

	if (length > 0) {
		AUTO_FREE char *text = xstrndup(*cursor, length);

		xstrings_add(choices, text);
		*cursor += length;
		return 0;
	}
	if (**cursor != '[')
		return xcd_fail(error, -EINVAL, "a name may have only letters, digits, '-', '_' and '.'");

	while (**cursor != ']') {
		struct range range;

		++*cursor;
		int status = take_range(cursor, &range, error);
		if (status < 0)
			return status;
		if (range.last - range.first + choices->count >= HOSTLIST_MAX_NAMES)
			return -EFBIG;
		for (uint64_t number = range.first; number <= range.last; number++) {
			char text[MAX_DIGITS + 1];

			xcd_format(text, sizeof(text), "%0*" PRIu64, range.width, number);
			xstrings_add(choices, text);
		}
	}
	++*cursor;
	return 0;
}

static int join_all(struct xcd_strings *stems, const struct xcd_strings *endings, struct xcd_error *error)
{
	AUTO_STRINGS struct xcd_strings before = *stems;

	*stems = (struct xcd_strings){ 0 };
	for (size_t i = 0; i < before.count; i++) {
		for (size_t j = 0; j < endings->count; j++) {
			char name[HOSTLIST_NAME_SIZE];

			if (!xcd_format(name, sizeof(name), "%s%s", before.items[i], endings->items[j]))
				return xcd_fail(error, -EINVAL, "a name has over %d characters",
						HOSTLIST_NAME_SIZE - 1);
			xstrings_add(stems, name);
		}
	}
	return 0;
}

static int take_pattern(const char **cursor, struct xcd_strings *names, struct xcd_error *error)
{
	AUTO_STRINGS struct xcd_strings stems = { 0 };

	if (**cursor == '-' || **cursor == '.')
		return xcd_fail(error, -EINVAL, "a name cannot start with '%c'", **cursor);

	xstrings_add(&stems, "");
	while (**cursor && !strchr(SEPARATORS, **cursor)) {
		AUTO_STRINGS struct xcd_strings choices = { 0 };

		int status = take_part(cursor, &choices, error);
		if (status == 0 && names->count + (uint64_t)stems.count * choices.count > HOSTLIST_MAX_NAMES)
			status = -EFBIG;
		status = status ?: join_all(&stems, &choices, error);
		if (status < 0)
			return status;
	}
	for (size_t i = 0; i < stems.count; i++)
		xstrings_add(names, stems.items[i]);
	return 0;
}

int hostlist_expand(const char *text, struct xcd_strings *names, struct xcd_error *error)
{
	AUTO_STRINGS struct xcd_strings found = { 0 };
	struct xcd_error cause;

	for (const char *cursor = text; *(cursor += strspn(cursor, SEPARATORS));) {
		int status = take_pattern(&cursor, &found, &cause);

		if (status == -EFBIG)
			return xcd_fail(error, status, "the host list '%.80s' has over %d names", text,
					HOSTLIST_MAX_NAMES);
		if (status < 0)
			return xcd_fail(error, status, "bad host list '%.80s': %s", text, cause.message);
	}
	if (found.count == 0)
		return xcd_fail(error, -EINVAL, "the host list names no node");
	for (size_t i = 0; i < found.count; i++)
		xstrings_add(names, found.items[i]);
	return 0;
}

/* A name, cut before the number that it ends in. */
struct host {
	const char *name;
	int stem_length;
	int width; /* 0 if there is no number */
	uint64_t number;
};

static struct host host_of(const char *name)
{
	int length = (int)strlen(name);
	int width = 0;

	while (width < length && width < MAX_DIGITS && xcd_is_digit(name[length - width - 1]))
		width++;
	return (struct host){ name, length - width, width, strtoull(name + length - width, NULL, 10) };
}

static int compare_stems(const struct host *left, const struct host *right)
{
	int order = strncmp(left->name, right->name, MIN(left->stem_length, right->stem_length));

	if (order == 0)
		order = left->stem_length - right->stem_length;
	return order ?: (left->width > 0) - (right->width > 0);
}

static int compare_hosts(const void *first, const void *second)
{
	const struct host *left = first;
	const struct host *right = second;
	int order = compare_stems(left, right);

	if (order == 0)
		order = left->width - right->width;
	return order ?: strcmp(left->name, right->name);
}

/* Whether a range from `first` to `last` would give `next` if it were one longer. */
static bool continues(const struct host *first, const struct host *last, const struct host *next)
{
	char digits[MAX_DIGITS + 2];

	xcd_format(digits, sizeof(digits), "%0*" PRIu64, first->width, last->number + 1);
	return xcd_equal(digits, next->name + next->stem_length);
}

static void print_group(FILE *stream, const struct host *hosts, size_t count)
{
	if (count == 1) {
		fputs(hosts->name, stream);
		return;
	}
	fprintf(stream, "%.*s", hosts->stem_length, hosts->name);
	for (size_t first = 0, last; first < count; first = last + 1) {
		last = first;
		while (last + 1 < count && continues(&hosts[first], &hosts[last], &hosts[last + 1]))
			last++;
		fprintf(stream, "%c%s", first ? ',' : '[', hosts[first].name + hosts->stem_length);
		if (last > first)
			fprintf(stream, "-%s", hosts[last].name + hosts->stem_length);
	}
	fputc(']', stream);
}

char *hostlist_fold(const struct xcd_strings *names)
{
	AUTO_FREE struct host *hosts = xcalloc(names->count + 1, sizeof(*hosts));
	size_t count = 0;
	char *text;
	size_t size;

	for (size_t i = 0; i < names->count; i++)
		hosts[i] = host_of(names->items[i]);
	qsort(hosts, names->count, sizeof(*hosts), compare_hosts);
	for (size_t i = 0; i < names->count; i++) {
		if (count == 0 || !xcd_equal(hosts[count - 1].name, hosts[i].name))
			hosts[count++] = hosts[i];
	}

	FILE *stream = must(open_memstream(&text, &size));
	for (size_t first = 0, end; first < count; first = end) {
		end = first + 1;
		while (end < count && compare_stems(&hosts[first], &hosts[end]) == 0)
			end++;
		fputs(first ? "," : "", stream);
		print_group(stream, &hosts[first], end - first);
	}
	xclose_memstream(stream);
	return text;
}
