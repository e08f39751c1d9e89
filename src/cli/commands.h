/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/cli.h"

extern const struct command command_spec __attribute__((weak));
