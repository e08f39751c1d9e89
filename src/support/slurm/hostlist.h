/* SPDX-License-Identifier: MIT */
/* Slurm's short form for many names: "n[001-064,070],login1". */
#pragma once

#include "core/base/error.h"
#include "core/base/strings.h"

#define HOSTLIST_MAX_NAMES 65536
#define HOSTLIST_NAME_SIZE 256

/*
 * Adds the names in their order, repeats included. They are made of letters, digits, "-", "_" and ".", and start with
 * neither "-" nor ".", so they are safe as file names and arguments. Gives -EINVAL or -EFBIG, and then adds none.
 */
int hostlist_expand(const char *text, struct xcd_strings *names, struct xcd_error *error);

/* The names sorted and without repeats, with their last numbers folded into ranges. The caller frees it. */
char *hostlist_fold(const struct xcd_strings *names);
