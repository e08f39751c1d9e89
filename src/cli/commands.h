/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/cli.h"
