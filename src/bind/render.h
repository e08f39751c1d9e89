/* SPDX-License-Identifier: MIT */
/* The table of ranks, for the terminal and as JSON. */
#pragma once

#include "bind/plan.h"
#include "support/render/json.h"

void bind_plan_describe(const struct bind_plan *plan, json_object *document);
void bind_plan_print(const struct bind_plan *plan, FILE *stream);
