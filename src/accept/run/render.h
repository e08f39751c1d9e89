/* SPDX-License-Identifier: MIT */
/* A plan and a run's progress, for people and as JSON. */
#pragma once

#include "accept/run/run.h"
#include "support/render/json.h"

void plan_print(const struct plan *plan, FILE *stream);
void plan_describe(const struct plan *plan, json_object *document);

/* On standard error: a line for each step that ends and, on a terminal, a bar for the one that runs. */
void run_progress_print(const struct run_progress *progress);
