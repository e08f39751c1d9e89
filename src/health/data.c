/* SPDX-License-Identifier: MIT */
#include "health/data.h"

#include <stdio.h>

#include "core/base/text.h"

bool data_next_row(char **cursor, const char *cells[], size_t count)
{
	for (char *line; (line = xcd_next_line(cursor));) {
		if (!*line || *line == '#' || xcd_after(line, "id\t"))
			continue;
		for (size_t i = 0; i < count; i++)
			cells[i] = strsep(&line, "\t") ?: "";
		return true;
	}
	return false;
}

pcre2_code *data_compile(const char *pattern)
{
	PCRE2_SIZE offset;
	int reason;

	pcre2_code *code =
		pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_MULTILINE, &reason, &offset, NULL);
	if (!code) {
		fprintf(stderr, "xcdctl: data/doctor: cannot compile '%s'\n", pattern);
		abort();
	}
	pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
	return code;
}
