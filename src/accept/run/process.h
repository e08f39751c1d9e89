/* SPDX-License-Identifier: MIT */
/* Runs one test program, which may hang, crash, flood its output or leave children behind. */
#pragma once

#include <signal.h>

#include "accept/manifest.h"

#define PROCESS_OUTPUT_LIMIT (64 * MIB)

/* While it is open, a request to stop waits for us to notice it, and so cannot leave a test running. */
struct stop_signals {
	int fd; /* start from -1 */
	sigset_t earlier_mask;
	bool received;
};

int stop_signals_open(struct stop_signals *signals, struct xcd_error *error);
bool stop_signals_received(struct stop_signals *signals);
void stop_signals_close(struct stop_signals *signals);

struct process {
	char *const *arguments;
	int log_fd; /* gets its output and its errors */
	int64_t limit_ms;
	struct stop_signals *signals;
	bool runs_to_end;	     /* whatever signal we get */
	void (*tick)(void *context); /* called about once a second */
	void *context;

	enum step_outcome outcome;
	int status;
	bool survived; /* it is blocked in the kernel, where no signal reaches it */
};

/* However the program ends, its whole process group ends too. Fails only if we do: a full disk, say. */
int process_run(struct process *process, struct xcd_error *error);
