/* SPDX-License-Identifier: MIT */
/* A judgement for the terminal and as JSON. */
#pragma once

#include "accept/judge.h"
#include "support/render/json.h"

/* Neither shows the warnings: merge those into the command's. */
void judgement_print(const struct judgement *judgement, FILE *stream);
void judgement_describe(const struct judgement *judgement, json_object *document);
