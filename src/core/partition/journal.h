/* SPDX-License-Identifier: MIT */
/* The record of a switch. It is written before the first change and removed after the last. */
#pragma once

#include "core/partition/plan.h"

#define XCD_JOURNAL "journal"

/* Needs no lock: a switch is then under way, or unfinished. */
bool xcd_journal_exists(struct xcd_host *host);

int xcd_journal_save(struct xcd_host *host, const struct xcd_plan *plan, struct xcd_error *error);

/* Without a journal, the plan has no steps. */
int xcd_journal_load(struct xcd_host *host, struct xcd_plan *plan, struct xcd_error *error);

/* Cuts `text` up. */
int xcd_journal_parse(char *text, struct xcd_plan *plan, struct xcd_error *error);
