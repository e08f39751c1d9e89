/* SPDX-License-Identifier: MIT */
#include "accept/checks/checks.h"

const char *const accept_check_ids[] = {
	"os",
	"rocm",
	"vendor",
	"tools",
	"kernel",
	"cmdline",
	"tuning",
	"memory",
	"gpus",
	"driver",
	"pcie",
	"idle",
	"dmesg",
	"rvs.gpup",
	"rvs.gst",
	"rvs.iet",
	"rvs.mem",
	"rvs.pebb",
	"rvs.peqt",
	"rvs.pbqt",
	"agfhc",
	"transferbench.a2a",
	"transferbench.p2p.uni",
	"transferbench.p2p.bi",
	"transferbench.example.1",
	"transferbench.example.2",
	"transferbench.example.3a",
	"transferbench.example.3b",
	"transferbench.example.4",
	"transferbench.example.6",
	"rccl.allreduce",
	"rocblas.fp32",
	"rocblas.fp16",
	"rocblas.int8",
	"babelstream.copy",
	"babelstream.mul",
	"babelstream.add",
	"babelstream.triad",
	"babelstream.dot",
	NULL,
};

static void try_field_check(struct trial *trial)
{
	trial_find(trial, VERDICT_UNKNOWN, NULL, "AGFHC is not public, and xcdctl does not read its results");
}

/* A row serves the ids below it too. */
static const struct {
	const char *id;
	void (*try)(struct trial *trial);
} rows[] = {
	{ "os", try_os },
	{ "rocm", try_rocm },
	{ "vendor", try_vendor },
	{ "tools", try_tools },
	{ "kernel", try_kernel },
	{ "cmdline", try_cmdline },
	{ "tuning", try_tuning },
	{ "memory", try_memory },
	{ "gpus", try_gpus },
	{ "driver", try_driver },
	{ "pcie", try_pcie },
	{ "idle", try_idle },
	{ "dmesg", try_dmesg },
	{ "rvs", try_rvs },
	{ "agfhc", try_field_check },
	{ "transferbench.a2a", try_all_to_all },
	{ "transferbench.p2p.uni", try_one_way },
	{ "transferbench.p2p.bi", try_both_ways },
	{ "transferbench.example", try_example },
	{ "rccl.allreduce", try_all_reduce },
	{ "rocblas", try_gemm },
	{ "babelstream", try_stream },
};

void try_criterion(const struct judge *judge, const struct criterion *criterion, struct judgement *judgement)
{
	struct trial trial = {
		.judge = judge,
		.criterion = criterion,
		.judgement = judgement,
		.check = checks_add(&judgement->checks, criterion->id),
		.gpus = judgement->criteria->gpu_count,
		.literal = judge->rulebook->options.literal,
	};

	trial.check->limit = criterion->limit;
	trial.check->limit_is_ceiling = criterion->limit_is_ceiling;
	trial.check->unit = criterion->unit;
	try_unfinished_steps(&trial);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		if (check_id_within(criterion->id, rows[i].id)) {
			rows[i].try(&trial);
			break;
		}
	}
	try_crashed_steps(&trial);
	trial_close(&trial);
}
