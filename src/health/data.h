/* SPDX-License-Identifier: MIT */
/* The tables of data/doctor: tab-separated cells, after comments and a heading. */
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/base/macros.h"

DEFINE_RELEASE(pcre2_code, pcre2_code_free)
DEFINE_RELEASE(pcre2_match_data, pcre2_match_data_free)

/* Cuts the next row out of the text at `*cursor`. False at the end. */
bool data_next_row(char **cursor, const char *cells[], size_t count);

/* The tables are built in and tests use every row, so a bad pattern ends the program. */
pcre2_code *data_compile(const char *pattern);
