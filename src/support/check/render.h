/* SPDX-License-Identifier: MIT */
/* Checks as JSON and as a list for the terminal. */
#pragma once

#include "support/check/check.h"
#include "support/render/json.h"
#include "support/render/table.h"

/* Adds `verdict` and `checks` to the document. */
void checks_describe(const struct checks *checks, json_object *document);

/* A line for each check with its message, and then the fixes. */
void checks_print(const struct checks *checks, FILE *stream);

void table_verdict(struct table *table, enum verdict verdict);
