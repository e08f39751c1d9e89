/* SPDX-License-Identifier: MIT */
#include "support/render/utf8.h"

#include <string.h>

#include "support/util/alloc.h"

#define REPLACEMENT "\xef\xbf\xbd"

/* 0 if no valid character starts here. */
static size_t character_length(const unsigned char *text)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };

	if (*text < 0x80)
		return 1;
	if (*text < 0xc0 || *text > 0xf4)
		return 0;

	size_t length = 2 + (*text >= 0xe0) + (*text >= 0xf0);
	uint32_t code = *text & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}

	bool surrogate = code >= 0xd800 && code <= 0xdfff;
	return code < least[length] || code > 0x10ffff || surrogate || code == 0xfffe || code == 0xffff ? 0 : length;
}

char *utf8_repair(const char *text)
{
	char *repaired = xcalloc(strlen(text) + 1, strlen(REPLACEMENT));
	char *end = repaired;

	while (*text) {
		size_t length = character_length((const unsigned char *)text);

		end = length ? mempcpy(end, text, length) : stpcpy(end, REPLACEMENT);
		text += MAX(length, 1);
	}
	return repaired;
}
