/* SPDX-License-Identifier: MIT */
/* Text for a POSIX shell to read. */
#pragma once

#include <stdio.h>

/* Writes one argument, in quotes unless it needs none. */
void shell_print_word(FILE *stream, const char *word);
