/* SPDX-License-Identifier: MIT */
/* Advice for the terminal and as JSON. `trial` may be NULL. */
#pragma once

#include "advise/trial.h"
#include "support/render/json.h"

void advice_describe(const struct advice *advice, const struct trial *trial, json_object *document);
void advice_print(const struct advice *advice, const struct trial *trial, FILE *stream);
