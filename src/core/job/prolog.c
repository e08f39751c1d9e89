/* SPDX-License-Identifier: MIT */
#include <inttypes.h>

#include "core/base/text.h"
#include "core/job/restore.h"
#include "core/job/script.h"

struct prolog {
	const struct xcd_job_script *script;
	struct xcd_job job;
	struct xcd_site site;
	struct xcd_ledger ledger;
	struct xcd_switch change;
	struct xcd_error *error;
};

static int map_gpus(struct prolog *prolog)
{
	const struct xcd_job_script *script = prolog->script;
	const struct xcd_site *site = &prolog->site;
	struct xcd_job *job = &prolog->job;
	uint64_t indices;

	int status = xcd_site_read(script->host, &script->site, &prolog->site, prolog->error);
	if (status < 0)
		return status;
	if (!xcd_gres_indices_parse(script->gpus, &indices) ||
	    (site->gpu_count < XCD_MAX_GPUS && indices >> site->gpu_count))
		return xcd_fail(prolog->error, -EBADMSG,
				"Slurm gave the job the GPUs '%.200s', but gres.conf has %zu for this node",
				script->gpus, site->gpu_count);

	for (size_t i = 0; i < site->gpu_count; i++) {
		if (indices >> i & 1) {
			job->gpus[job->gpu_count].index = (int)i;
			xcd_copy(job->gpus[job->gpu_count++].bdf, XCD_BDF_SIZE, site->gpus[i].bdf);
		}
	}
	job->constrained = site->constrains_devices;
	return 0;
}

/* Fills in the job. One that asks for no mode can run whatever is wrong with the configuration. */
static int identify(struct prolog *prolog)
{
	const struct xcd_job_script *script = prolog->script;

	int status = script->gpus ? map_gpus(prolog) : 0;
	prolog->job.unmapped = status < 0;
	prolog->job.heterogeneous = script->heterogeneous;
	if (!script->option)
		return 0;

	if (status == 0)
		status = xcd_job_option_parse(script->settings, script->option, &prolog->job.mode, prolog->error);
	if (status < 0 || !script->gpus)
		return status;
	if (!prolog->site.prolog_at_allocation)
		return xcd_fail(prolog->error, -ECANCELED,
				"--" XCD_JOB_OPTION " needs PrologFlags=Alloc in slurm.conf");
	if (prolog->site.shared)
		return xcd_fail(prolog->error, -ECANCELED,
				"--" XCD_JOB_OPTION
				" cannot be used where jobs share a GPU, as shards or by partition");
	return 0;
}

static bool overlap(const struct xcd_job *job, const struct xcd_job *other)
{
	for (size_t i = 0; i < job->gpu_count; i++) {
		if (xcd_job_names(other, job->gpus[i].bdf))
			return true;
	}
	return false;
}

/* Slurm gives a GPU to a new job only when the last one is over, so that one has missed its epilog. */
static int forget_stale_jobs(struct prolog *prolog)
{
	struct xcd_ledger *ledger = &prolog->ledger;

	xcd_ledger_drop(ledger, prolog->job.id);
	for (size_t i = ledger->job_count; !prolog->site.shared && i-- > 0;) {
		uint32_t id = ledger->jobs[i].id;

		if (!overlap(&prolog->job, &ledger->jobs[i]))
			continue;
		xcd_warn(prolog->script->warnings, "stale_record", "forgetting job %" PRIu32 ", which had no epilog",
			 id);
		xcd_ledger_drop(ledger, id);

		int status = xcd_job_remove(prolog->script->host, id, prolog->error);
		if (status < 0)
			return status;
	}
	return 0;
}

/*
 * Restores what would be in the job's way: its own GPUs, unless it is about to switch them anyway. Without isolation
 * also all others, since their partitions would take the indices that Slurm gives this job.
 */
static int settle(struct prolog *prolog, bool isolated)
{
	const struct xcd_request *owed = &prolog->ledger.owed;
	const struct xcd_job *job = &prolog->job;
	bool switches = job->mode && (isolated || job->gpu_count == prolog->site.gpu_count);
	struct xcd_request needed = { 0 };
	struct xcd_request due;

	xcd_restores_due(&prolog->ledger, &due);
	for (const struct xcd_goal *goal = owed->goals; !switches && goal < owed->goals + owed->count; goal++) {
		if (xcd_job_names(job, goal->bdf) || (!isolated && xcd_request_find(&due, goal->bdf)))
			xcd_request_add(&needed, goal->bdf, goal->mode);
		else if (!isolated)
			return xcd_fail(prolog->error, -EBUSY,
					"%s has another job's mode, which would shift this job's device numbers",
					goal->bdf);
	}

	int status = xcd_restore(&prolog->change, &prolog->ledger, &needed, prolog->error);
	if (status < 0)
		xcd_error_set(prolog->error, "an earlier job's mode could not be undone: %s", prolog->error->message);
	return status;
}

static int note_way_back(struct prolog *prolog, const struct xcd_node *node)
{
	struct xcd_ledger *ledger = &prolog->ledger;

	for (size_t i = 0; i < prolog->job.gpu_count; i++) {
		const struct xcd_gpu *gpu = xcd_node_gpu(node, prolog->job.gpus[i].bdf);
		enum xcd_compute_mode found = xcd_ledger_owed_mode(ledger, gpu->bdf) ?: gpu->mode.compute;

		xcd_request_add(&ledger->owed, gpu->bdf,
				(struct xcd_mode){ prolog->script->settings->default_mode ?: found });
	}
	return xcd_owed_save(prolog->script->host, &ledger->owed, prolog->error);
}

static int plan_for(const struct prolog *prolog, const struct xcd_node *node, enum xcd_compute_mode mode,
		    struct xcd_request *request, struct xcd_plan *plan)
{
	for (size_t i = 0; i < prolog->job.gpu_count; i++)
		xcd_request_add(request, prolog->job.gpus[i].bdf, (struct xcd_mode){ mode });
	return xcd_plan_make(node, request, plan, NULL, prolog->error);
}

static int enter_mode(struct prolog *prolog, const struct xcd_node *node, bool isolated)
{
	enum xcd_compute_mode default_mode = prolog->script->settings->default_mode;
	struct xcd_request request = { 0 };
	struct xcd_plan plan;

	/* A default that the GPU cannot have would fail the epilog, and so drain the node. */
	if (default_mode && plan_for(prolog, node, default_mode, &request, &plan) == -EOPNOTSUPP)
		return xcd_fail(prolog->error, -EOPNOTSUPP, "default=%s in plugstack.conf does not suit this node: %s",
				xcd_compute_mode_name(default_mode), prolog->error->message);

	int status = plan_for(prolog, node, prolog->job.mode, &request, &plan);
	if (status == -ENODATA || status == -ECANCELED)
		return -ENOTRECOVERABLE;
	if (status < 0)
		return status;
	if (isolated || prolog->job.gpu_count == prolog->site.gpu_count)
		return note_way_back(prolog, node) ?: xcd_job_switch(&prolog->change, &request, prolog->error);
	if (plan.count == 0)
		return 0;
	return xcd_fail(
		prolog->error, -ECANCELED,
		"switching %zu of this node's %zu GPUs would renumber the others under their jobs. Ask for all "
		"of them, or for --exclusive. To share nodes, the site needs ConstrainDevices=yes in cgroup.conf "
		"and MultipleFiles= in gres.conf",
		prolog->job.gpu_count, prolog->site.gpu_count);
}

static int scan(const struct prolog *prolog, struct xcd_node **node)
{
	xcd_node_release(TAKE(*node));

	int status = xcd_node_scan(prolog->script->host, node, prolog->error);
	return status == -ETIMEDOUT ? -ENOTRECOVERABLE : status;
}

static int prepare_gpus(struct prolog *prolog)
{
	struct xcd_host *host = prolog->script->host;
	AUTO_NODE struct xcd_node *node = NULL;

	int status = xcd_ledger_load(host, &prolog->ledger, prolog->error) ?: forget_stale_jobs(prolog);
	if (status == -EBADMSG)
		return -ENOTRECOVERABLE;
	if (status == 0)
		status = xcd_job_recover(&prolog->change, &prolog->ledger, prolog->error);
	/* Most jobs end here, without a word to the driver. */
	if (status < 0 || (!prolog->job.mode && prolog->ledger.owed.count == 0))
		return status;

	status = xcd_job_save(host, &prolog->job, prolog->error) ?: scan(prolog, &node);
	if (status < 0)
		return status;

	bool isolated = !prolog->job.unmapped && xcd_site_isolates(&prolog->site, node);
	size_t owed = prolog->ledger.owed.count;
	status = settle(prolog, isolated);
	if (status == 0 && prolog->job.mode && prolog->ledger.owed.count < owed)
		status = scan(prolog, &node);
	return status == 0 && prolog->job.mode ? enter_mode(prolog, node, isolated) : status;
}

int xcd_job_prolog(const struct xcd_job_script *script, struct xcd_error *error)
{
	struct prolog prolog = { script, { script->id }, .change = xcd_job_script_switch(script), .error = error };
	struct xcd_job *job = &prolog.job;
	AUTO_CLOSE int lock = -1;

	/* An earlier job of the same id may have left a record. */
	if (!script->gpus && !script->option && !script->heterogeneous) {
		xcd_job_remove(script->host, script->id, NULL);
		return 0;
	}

	int status = identify(&prolog);
	if (status == 0 && script->gpus)
		status = xcd_job_script_lock(script, &lock, error) ?: prepare_gpus(&prolog);
	xcd_ledger_clear(&prolog.ledger);

	/* A switch moves its GPU to the end of the order, and one that was undone halfway leaves it there. */
	if (status == 0 && job->gpu_count > 0 && !job->mode && !job->constrained)
		job->reordered = xcd_site_is_reordered(&prolog.site, script->host);

	job->state = status < 0 ? XCD_JOB_REFUSED : XCD_JOB_READY;
	if (status < 0) {
		job->reason = *error;
		xcd_warn(script->warnings, "job_refused", "refused: %s", error->message);
	}

	int saved = xcd_job_save(script->host, job, status == -ENOTRECOVERABLE ? NULL : error);
	return status == -ENOTRECOVERABLE ? status : saved;
}
