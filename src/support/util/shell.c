/* SPDX-License-Identifier: MIT */
#include "support/util/shell.h"

#include <string.h>

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/"

void shell_print_word(FILE *stream, const char *word)
{
	if (*word && !word[strspn(word, PLAIN_CHARACTERS)]) {
		fputs(word, stream);
		return;
	}
	fputc('\'', stream);
	for (; *word; word++) {
		if (*word == '\'')
			fputs("'\\''", stream);
		else
			fputc(*word, stream);
	}
	fputc('\'', stream);
}
