/* SPDX-License-Identifier: MIT */
/* The limits and published measurements of data/advise. */
#pragma once

#include "core/base/macros.h"

struct advice_measurement {
	char id[32];
	char device[32];
	char result[256];
	char source[256];
};

/* Both are for ids that the data has; any other is a mistake in the program. */
struct advice_measurement advice_measurement(const char *id);
int advice_limit(const char *id);
