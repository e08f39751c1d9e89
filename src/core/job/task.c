/* SPDX-License-Identifier: MIT */
#include "core/job/task.h"

#include <inttypes.h>

#include "core/base/text.h"
#include "core/job/record.h"
#include "core/job/settings.h"
#include "core/job/site.h"

#define SCAN_WAIT_MS 10000

static int check_job(const struct xcd_job *job, const char *option, struct xcd_error *note, struct xcd_error *error)
{
	enum xcd_compute_mode wanted = option ? xcd_compute_mode_of(option) : job->mode;

	if (job->state == XCD_JOB_REFUSED)
		return xcd_fail(error, -ECANCELED, "%s", job->reason.message);
	if (job->state != XCD_JOB_READY)
		return xcd_fail(error, -ECANCELED, "the prolog of job %" PRIu32 " did not finish", job->id);
	if (option && !wanted)
		return xcd_fail(error, -EINVAL, "--" XCD_JOB_OPTION ": '%.40s' is not a compute mode", option);
	if (wanted != job->mode && !job->heterogeneous)
		return xcd_fail(error, -ECANCELED,
				"this step asks for %s, but its job asked for %s. A mode holds for the whole job: give "
				"--" XCD_JOB_OPTION " to sbatch or salloc",
				xcd_compute_mode_name(wanted), xcd_compute_mode_name(job->mode) ?: "no mode");

	/* Neither can fail, since each comes of Slurm passing on a value that was meant for another job. */
	if (job->mode && job->gpu_count == 0)
		xcd_error_set(note, "the job has no GPU here, so --" XCD_JOB_OPTION " does nothing");
	else if (wanted != job->mode && job->gpu_count > 0)
		xcd_error_set(note, "this component of the job asked for %s, which holds here, not the step's %s",
			      xcd_compute_mode_name(job->mode) ?: "no mode", xcd_compute_mode_name(wanted));
	return 0;
}

/* Neighbours may be switching their own GPUs just now. */
static int scan_patiently(struct xcd_host *host, struct xcd_node **node, struct xcd_error *error)
{
	struct xcd_retry retry = xcd_retry_for(SCAN_WAIT_MS);
	int status;

	do {
		status = xcd_node_scan(host, node, error);
	} while (status == -EAGAIN && xcd_retry_pause(&retry));
	return status;
}

/* Under constraints Slurm renumbers SLURM_STEP_GPUS for each task, and only the cgroup tells the truth. */
static bool task_has(const struct xcd_task *task, const struct xcd_job *job, int index, const struct xcd_gpu *gpu)
{
	uint64_t indices;

	if (task->has_all_gpus)
		return true;
	if (job->constrained)
		return gpu->device_count > 0 && gpu->devices[0].partition == 0 && gpu->devices[0].hip_index >= 0;
	return task->step_gpus && xcd_gres_indices_parse(task->step_gpus, &indices) && indices >> index & 1;
}

/* HIP's mask numbers what ROCr's has left, so it always counts from 0. */
static int add_devices(const struct xcd_gpu *gpu, struct xcd_task_masks *masks, int *count, struct xcd_error *error)
{
	int before = *count;

	if (masks->mode && gpu->mode.compute != masks->mode)
		return xcd_fail(error, -ECANCELED, "%s has left the job's mode %s, and is in %s", gpu->bdf,
				xcd_compute_mode_name(masks->mode), xcd_mode_text(gpu->mode).text);

	for (const struct xcd_device *device = gpu->devices; device < gpu->devices + gpu->device_count; device++) {
		if (device->hip_index < 0)
			continue;
		xcd_append(masks->rocr, sizeof(masks->rocr), "%s%d", *count ? "," : "", device->hip_index);
		xcd_append(masks->hip, sizeof(masks->hip), "%s%d", *count ? "," : "", *count);
		++*count;
	}
	if (*count - before < MAX(xcd_gpu_expected_devices(gpu), 1))
		return xcd_fail(error, -ECANCELED,
				"this task can use only %d of the %d devices of %s; see 'xcdctl show' and "
				"'xcdctl slurm check'",
				*count - before, xcd_gpu_expected_devices(gpu), gpu->bdf);
	return 0;
}

static int make_masks(struct xcd_host *host, const struct xcd_task *task, const struct xcd_job *job,
		      struct xcd_task_masks *masks, struct xcd_error *error)
{
	AUTO_NODE struct xcd_node *node = NULL;
	int count = 0;

	int status = scan_patiently(host, &node, error);
	for (size_t i = 0; i < job->gpu_count && status == 0; i++) {
		const struct xcd_gpu *gpu = xcd_node_gpu(node, job->gpus[i].bdf);

		if (!gpu)
			return xcd_fail(error, -ENODEV, "the job's GPU %s is gone", job->gpus[i].bdf);
		if (task_has(task, job, job->gpus[i].index, gpu))
			status = add_devices(gpu, masks, &count, error);
	}
	return status;
}

int xcd_task_prepare(struct xcd_host *host, const struct xcd_task *task, struct xcd_task_masks *masks,
		     struct xcd_error *error)
{
	struct xcd_job job;

	*masks = (struct xcd_task_masks){ 0 };

	int status = xcd_job_load(host, task->job_id, &job, error);
	if (status == -ENOENT && !task->option)
		return 0;
	if (status == -ENOENT)
		return xcd_fail(error, status,
				"this step asks for a mode, but job %" PRIu32 " has none on record. Give "
				"--" XCD_JOB_OPTION " to sbatch or salloc, with GPUs. If you did, the site may lack "
				"PrologFlags=Alloc in slurm.conf",
				task->job_id);
	if (status == 0)
		status = check_job(&job, task->option, &masks->note, error);
	if (status < 0)
		return status;

	masks->mode = job.mode;
	masks->corrects_rocr = job.reordered;
	return (job.mode || job.reordered) && job.gpu_count > 0 ? make_masks(host, task, &job, masks, error) : 0;
}
