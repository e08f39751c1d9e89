/* SPDX-License-Identifier: MIT */
#include "core/job/ledger.h"

#include <inttypes.h>

#include "core/base/text.h"

static void add_job(struct xcd_host *host, uint32_t id, struct xcd_ledger *ledger)
{
	struct xcd_job *job = &ledger->jobs[ledger->job_count];
	struct xcd_error reason;

	int status = xcd_job_load(host, id, job, &reason);
	if (status < 0)
		*job = (struct xcd_job){ .id = id, .state = XCD_JOB_UNREADABLE, .reason = reason };
	/* A job can end between the listing and the reading. */
	ledger->job_count += status != -ENOENT;
}

int xcd_ledger_load(struct xcd_host *host, struct xcd_ledger *ledger, struct xcd_error *error)
{
	AUTO_STRINGS struct xcd_strings names = { 0 };

	xcd_ledger_clear(ledger);

	int status = xcd_host_list(host, &names, XCD_STATE_DIR);
	if (status < 0 && status != -ENOENT)
		return xcd_fail(error, -EPERM, "cannot list /" XCD_STATE_DIR ": %s", strerror(-status));
	if (names.count == 0)
		return 0;

	ledger->jobs = calloc(names.count, sizeof(*ledger->jobs));
	if (!ledger->jobs)
		return xcd_no_memory(error);
	for (size_t i = 0; i < names.count; i++) {
		uint32_t id;

		if (xcd_job_id_parse(xcd_after(names.items[i], XCD_JOB_PREFIX) ?: "", &id))
			add_job(host, id, ledger);
	}
	return xcd_strings_contain(&names, XCD_OWED) ? xcd_owed_load(host, &ledger->owed, error) : 0;
}

void xcd_ledger_clear(struct xcd_ledger *ledger)
{
	free(ledger->jobs);
	*ledger = (struct xcd_ledger){ 0 };
}

void xcd_ledger_drop(struct xcd_ledger *ledger, uint32_t id)
{
	for (size_t i = ledger->job_count; i-- > 0;) {
		if (ledger->jobs[i].id == id)
			ledger->jobs[i] = ledger->jobs[--ledger->job_count];
	}
}

enum xcd_compute_mode xcd_ledger_held_mode(const struct xcd_ledger *ledger, const char *bdf, uint32_t *id)
{
	for (size_t i = 0; i < ledger->job_count; i++) {
		const struct xcd_job *job = &ledger->jobs[i];

		if (!job->mode || job->state == XCD_JOB_REFUSED || !xcd_job_names(job, bdf))
			continue;
		if (id)
			*id = job->id;
		return job->mode;
	}
	return XCD_COMPUTE_UNKNOWN;
}

enum xcd_compute_mode xcd_ledger_owed_mode(const struct xcd_ledger *ledger, const char *bdf)
{
	const struct xcd_goal *goal = xcd_request_find(&ledger->owed, bdf);

	return goal ? goal->mode.compute : XCD_COMPUTE_UNKNOWN;
}

int xcd_ledger_require_free(const struct xcd_ledger *ledger, const char *bdf, struct xcd_error *error)
{
	for (size_t i = 0; i < ledger->job_count; i++) {
		const struct xcd_job *job = &ledger->jobs[i];
		const char *doubt = job->unmapped ? "gres.conf does not tell which GPUs it has" : job->reason.message;

		if (!xcd_job_may_hold(job, bdf))
			continue;
		if (xcd_job_names(job, bdf))
			xcd_error_set(error, "%s is held by Slurm job %" PRIu32, bdf, job->id);
		else
			xcd_error_set(error, "%s may be held by Slurm job %" PRIu32 ": %s", bdf, job->id, doubt);
		return xcd_fail(error, -EBUSY,
				"%s. Nothing was changed. Wait for the job to end; if it is gone, run "
				"'xcdctl partition recover --forget-job %" PRIu32 "'.",
				error->message, job->id);
	}
	return 0;
}

int xcd_ledger_write_off(struct xcd_host *host, struct xcd_ledger *ledger, const struct xcd_request *gpus,
			 struct xcd_error *error)
{
	struct xcd_request *owed = &ledger->owed;
	size_t before = owed->count;

	owed->count = 0;
	for (size_t i = 0; i < before; i++) {
		if (!xcd_request_find(gpus, owed->goals[i].bdf))
			owed->goals[owed->count++] = owed->goals[i];
	}
	return owed->count == before ? 0 : xcd_owed_save(host, owed, error);
}
