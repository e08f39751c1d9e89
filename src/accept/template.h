/* SPDX-License-Identifier: MIT */
/* The marks, such as {gpus}, in the commands and paths of data/accept/. */
#pragma once

#include "accept/criteria.h"

/* These replace the first `mark` in an allocated text. */
void fill_in(char **text, const char *mark, const char *value);
void fill_in_number(char **text, const char *mark, const char *format, int value);

/* A copy with {model} and {gpus} filled in, which the caller frees. */
char *fill_in_model(const char *text, const struct criteria *criteria);
