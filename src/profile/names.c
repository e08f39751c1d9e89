/* SPDX-License-Identifier: MIT */
#include "profile/names.h"

#ifdef HAVE_LIBIBERTY
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#endif

#include "core/base/text.h"
#include "support/util/alloc.h"

char *kernel_demangle(const char *recorded)
{
	static const char *const suffixes[] = { " [clone .kd]", " (.kd)", ".kd" };
	char *name = xstrdup(recorded);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (xcd_ends_with(name, suffixes[i]))
			name[strlen(name) - strlen(suffixes[i])] = '\0';
#ifdef HAVE_LIBIBERTY
	char *demangled = cplus_demangle_v3(name, DMGL_PARAMS | DMGL_ANSI);
	if (demangled) {
		free(name);
		return demangled;
	}
#endif
	return name;
}

static void remove_all(char *text, const char *part)
{
	size_t length = strlen(part);

	for (char *found = text; (found = strstr(found, part));)
		memmove(found, found + length, strlen(found + length) + 1);
}

static void cut_parameters(char *name)
{
	int depth = 0;

	for (char *letter = name; *letter; letter++) {
		depth += (*letter == '<') - (*letter == '>');
		if (*letter == '(' && depth == 0 && letter > name) {
			*letter = '\0';
			return;
		}
	}
}

/* The namespaces go first, since the function's own name tells more. */
static const char *without_scopes(const char *name, size_t width)
{
	while (strlen(name) > width) {
		const char *scope = strstr(name, "::");

		if (!scope || scope > name + strcspn(name, "<"))
			break;
		name = scope + 2;
	}
	return name;
}

char *kernel_short_name(const char *name, size_t width)
{
	const char *after_type = xcd_after(name, "void ");
	AUTO_FREE char *copy = xstrdup(after_type ? after_type : name);

	remove_all(copy, "(anonymous namespace)::");
	cut_parameters(copy);
	xcd_make_printable(copy);

	const char *rest = without_scopes(copy, width);
	if (strlen(rest) <= width)
		return xstrdup(rest);

	size_t length = width - strlen("...");
	while (length && ((unsigned char)rest[length] & 0xc0) == 0x80)
		length--;
	return xasprintf("%.*s...", (int)length, rest);
}
