/* SPDX-License-Identifier: MIT */
/* Metrics as text: what there is, what each means, and its formula. With `json`, these add to it and print nothing. */
#pragma once

#include "core/base/error.h"
#include "support/render/json.h"

/* `query` is a metric's name, or the number of a metric or table on `target`. */
int metrics_explain(const char *query, const char *target, json_object *json, FILE *stream, struct xcd_error *error);

int metrics_list(const char *target, json_object *json, FILE *stream, struct xcd_error *error);
