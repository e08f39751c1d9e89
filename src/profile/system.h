/* SPDX-License-Identifier: MIT */
/* What a capture says of its GPU, checked against the catalog and the counters. */
#pragma once

#include "profile/analysis.h"
#include "profile/readers/capture.h"

/* With `trust`, nothing that the capture states is changed, and no clock is assumed. */
int system_read(const struct capture *capture, bool trust, struct profile_system *system, struct xcd_warnings *warnings,
		struct xcd_error *error);

/*
 * `clocks` is how many XCDs' worth of cycles a long kernel counted. If that is more than the system has, this warns;
 * and where the catalog could not settle the matter, it corrects the system and gives true.
 */
bool system_check_clocks(const struct capture *capture, double clocks, struct profile_system *system,
			 struct xcd_warnings *warnings);

/* By its name in formulas. The value is 0 if unknown, and the label is for "does not give the ...". */
bool system_property(const struct profile_system *system, const char *name, double *value, const char **label);
