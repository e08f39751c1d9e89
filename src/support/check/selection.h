/* SPDX-License-Identifier: MIT */
/* The checks that --only and --skip leave. An id stands for those below it too. Start from { 0 }, which is all. */
#pragma once

#include "core/base/error.h"
#include "core/base/strings.h"

struct selection {
	struct xcd_strings only;
	struct xcd_strings skip;
};

bool selection_has(const struct selection *selection, const char *id);
bool selection_is_partial(const struct selection *selection);

/* Refuses an id that names none of `ids`, which end in NULL, and a selection that leaves none of them. */
int selection_validate(const struct selection *selection, const char *const ids[], struct xcd_error *error);

/* "only rvs, without rvs.mem"; empty for all. */
void selection_text(const struct selection *selection, char *text, size_t size);

void selection_clear(struct selection *selection);

/* Whether `selector` names any of `ids`. If not, the error says so and suggests one. */
bool selector_is_known(const char *selector, const char *const ids[], struct xcd_error *error);
