/* SPDX-License-Identifier: MIT */
/* Times a program in each feasible mode, as Slurm jobs. */
#pragma once

#include "advise/advice.h"

#define TRIAL_MIN_RUNS 3
#define TRIAL_MAX_RUNS 30

struct trial_times {
	double seconds[TRIAL_MAX_RUNS];
	int count;
	int exit_status; /* of the run that failed, after which the mode was left out; else 0 */
};

struct trial {
	char *const *program;
	struct xcd_strings job_options; /* for salloc */
	struct xcd_strings binder;	/* the words that go before the program, if any */
	int runs;
	int64_t timeout_ms; /* for one run, with its wait in the queue */
	void (*note)(const char *format, ...) PRINTF_LIKE(1, 2);

	struct trial_times times[ADVICE_MAX_MODES]; /* as the advice's modes */
	bool concluded;
	size_t finishers;		  /* the modes in which every run succeeded */
	const struct advice_mode *winner; /* NULL unless it beats every other by more than the noise */
};

void trial_clear(struct trial *trial);
#define AUTO_TRIAL AUTO(trial_clear)

/* After a failure the times so far remain. */
int trial_run(struct trial *trial, const struct advice *advice, struct xcd_error *error);

/* The time from the first rank's start to the last one's end, by what the ranks printed. Cuts up `output`. */
int trial_read_stamps(char *output, int ranks, double *seconds, struct xcd_error *error);

/* Names the winner, and moves the recommendation off a mode that failed or was clearly slower. */
void trial_conclude(struct trial *trial, struct advice *advice);

/* NAN for too few runs. */
double trial_mean(const struct trial_times *times);
double trial_deviation(const struct trial_times *times);
