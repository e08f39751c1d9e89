/* SPDX-License-Identifier: MIT */
/* A simulated node as a FUSE file system. */
#pragma once

#define FUSE_USE_VERSION 31

#include <fuse.h>
#include <pthread.h>

#include "support/sim/sim.h"

/* The private data that the operations expect. */
struct simfs {
	struct xcd_host *host;
	pthread_mutex_t lock;
	time_t started;
};

extern const struct fuse_operations simfs_operations;
