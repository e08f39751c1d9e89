/* SPDX-License-Identifier: MIT */
#include "core/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/base/text.h"

void xcd_error_set(struct xcd_error *error, const char *format, ...)
{
	struct xcd_error fresh;
	va_list arguments;

	if (!error)
		return;
	va_start(arguments, format);
	vsnprintf(fresh.message, sizeof(fresh.message), format, arguments);
	va_end(arguments);
	xcd_make_printable(fresh.message);
	xcd_copy(error->message, sizeof(error->message), fresh.message);
}

void xcd_warn(struct xcd_warnings *warnings, const char *code, const char *format, ...)
{
	struct xcd_warning fresh = { .code = code };
	va_list arguments;

	if (!warnings)
		return;
	va_start(arguments, format);
	vsnprintf(fresh.message, sizeof(fresh.message), format, arguments);
	va_end(arguments);
	xcd_make_printable(fresh.message);

	for (size_t i = 0; i < warnings->count; i++) {
		if (xcd_equal(warnings->items[i].message, fresh.message))
			return;
	}
	if (warnings->count < XCD_MAX_WARNINGS)
		warnings->items[warnings->count++] = fresh;
	else
		warnings->items[XCD_MAX_WARNINGS - 1] =
			(struct xcd_warning){ "more_warnings", "there are more warnings than these" };
}

void xcd_warnings_merge(struct xcd_warnings *into, const struct xcd_warnings *from)
{
	for (size_t i = 0; i < from->count; i++)
		xcd_warn(into, from->items[i].code, "%s", from->items[i].message);
}
