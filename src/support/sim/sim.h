/* SPDX-License-Identifier: MIT */
/* A simulated node. It takes faults and other orders as writes to XCD_SIM_DIR/control; docs/simulator.md lists them. */
#pragma once

#include "core/host/host.h"

/* `spec` is [Nx]MODEL[:COMPUTE[/MEMORY]][,OPTION]... */
int sim_open(const char *spec, struct xcd_host **result, struct xcd_error *error);
