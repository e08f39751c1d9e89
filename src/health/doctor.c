/* SPDX-License-Identifier: MIT */
#include "health/doctor.h"

#include <math.h>

#include "core/base/text.h"
#include "core/node/holders.h"
#include "health/finding.h"

#define PASS_DEVICES \
	"give a container /dev/kfd and the render node of each partition, as 'xcdctl show' lists them; " \
	"only every eighth is the first of a GPU"

struct examination {
	const struct survey *survey;
	const struct patient *patient;
	struct xcd_warnings *warnings;
};

static void examine_pci(const struct examination *exam, struct check *check)
{
	const struct survey *survey = exam->survey;
	struct finding lost = { VERDICT_FAIL, .file = XCD_PCI_DIR,
				.fix = "look for it with 'lspci -d 1002:'; power-cycle the node, or reseat the GPU" };
	size_t found = 0;

	if (!xcd_host_exists(survey->host, XCD_PCI_DIR)) {
		check_find(check, VERDICT_UNKNOWN, "there is no /" XCD_PCI_DIR);
		return;
	}
	FOR_EACH_GPU(item, survey) {
		if (xcd_host_exists(survey->host, XCD_PCI_DIR "/%s", item->bdf))
			found++;
		else
			finding_record(check, (struct finding){ VERDICT_FAIL, item->bdf, .fix = lost.fix },
				       "the driver has %s, but the PCI bus does not", item->bdf);
		if (item->telemetry.hive_size > (int64_t)survey->gpu_count)
			finding_record(check, lost, "the bus has %zu GPU%s, but their xGMI hive has %d",
				       survey->gpu_count, xcd_plural(survey->gpu_count),
				       (int)item->telemetry.hive_size);
	}
	if (found == 0)
		finding_record(check, lost, "the bus has no AMD GPU");
	finding_record(check, (struct finding){ VERDICT_PASS, .file = XCD_PCI_DIR }, "%zu %s", found,
		       survey->model ? survey->model->name : "of an unknown model");
	finding_measure(check, (double)found, NAN, false, "GPUs");
}

static void examine_driver(const struct examination *exam, struct check *check)
{
	finding_judge_driver(exam->survey, check);
	finding_excuse_switch(exam->survey, check);
}

static void examine_kfd(const struct examination *exam, struct check *check)
{
	finding_judge_partitions(exam->survey, check);
	finding_excuse_switch(exam->survey, check);
}

/* No file shows a memory mode that waits for a reload. The log does, until the driver next lets go of a GPU. */
static const char *find_pending_wish(const char *log)
{
	static const char wish[] = "NPS mode change requested";
	const char *last = NULL;

	for (const char *next = log; next && (next = strstr(next, wish)); next += strlen(wish))
		last = next;
	return last && !strstr(last, "finishing device") ? last : NULL;
}

static void examine_switch(const struct examination *exam, struct check *check)
{
	const struct survey *survey = exam->survey;
	struct finding finding = { VERDICT_FAIL, .file = SURVEY_KERNEL_LOG,
				   .fix = "stop all GPU work, run 'modprobe -r amdgpu' and 'modprobe amdgpu', and "
					  "then check the compute mode; a reboot alone may lose the request" };
	const char *wish = find_pending_wish(survey->kernel_log);
	struct xcd_holders holders;
	char names[256];

	for (const char *letter = survey->kernel_log; wish && letter < wish; letter++)
		finding.line += *letter == '\n';
	finding.line++;
	if (wish)
		finding_record(check, finding, "a new memory mode was accepted, but is not in effect until a reload");
	if (survey->switching)
		finding_excuse_switch(survey, check);

	xcd_holders_find(survey->host, NULL, &holders);
	xcd_holders_text(&holders, names, sizeof(names));
	finding = (struct finding){ VERDICT_PASS, .file = XCD_KFD_DIR "/proc" };
	if (holders.count)
		finding_record(check, finding, "none is under way; one would be refused as busy because of %s", names);
	else
		finding_record(check, finding, "none is under way, and no process holds a GPU");
}

/* What a failed access(2) to a device node means in one layer. */
struct denial {
	int status;
	const char *effect;
	const char *fix;
};

/* Gives how many of the nodes are there to be asked. */
static size_t try_nodes(const struct survey *survey, const struct denial *denial, struct check *check)
{
	struct finding finding = { VERDICT_FAIL, .file = "/dev/kfd", .fix = denial->fix };
	size_t present = 0;
	char path[48];

	if (xcd_host_access(survey->host, R_OK | W_OK, "dev/kfd") == denial->status)
		finding_record(check, finding, "/dev/kfd %s, so ROCm finds no GPU", denial->effect);
	FOR_EACH_GPU(item, survey) {
		for (size_t i = 0; i < item->gpu->device_count; i++) {
			const struct xcd_device *device = &item->gpu->devices[i];

			xcd_format(path, sizeof(path), "/dev/dri/renderD%d", device->render_minor);
			finding.bdf = item->bdf;
			finding.file = path;

			int status = xcd_host_access(survey->host, R_OK | W_OK, "%s", path + 1);
			present += status != -ENOENT;
			if (status == denial->status)
				finding_record(check, finding, "%s, partition %d of %s, %s", path, device->partition,
					       item->bdf, denial->effect);
		}
	}
	return present;
}

/* A capture may lack /dev. The running system without it is a container that was given no GPU. */
static bool require_nodes(const struct survey *survey, struct check *check)
{
	if (!survey->host->is_running_system && !xcd_host_exists(survey->host, "dev/dri") &&
	    !xcd_host_exists(survey->host, "dev/kfd"))
		check_find(check, VERDICT_UNKNOWN, "this root has no device nodes");
	else if (survey->device_count + survey->node->hidden_devices == 0)
		check_find(check, VERDICT_UNKNOWN, "the driver offers no device");
	return !check->message;
}

static void examine_render(const struct examination *exam, struct check *check)
{
	static const struct denial denial = { -ENOENT, "does not exist", PASS_DEVICES };
	const struct survey *survey = exam->survey;

	if (!require_nodes(survey, check))
		return;

	size_t present = try_nodes(survey, &denial, check);
	FOR_EACH_GPU(item, survey) {
		for (size_t i = 0; i < item->gpu->device_count; i++) {
			int minor = item->gpu->devices[i].render_minor;

			if (minor < XCD_FIRST_RENDER_MINOR || minor > XCD_LAST_RENDER_MINOR)
				finding_record(check,
					       (struct finding){ VERDICT_FAIL, item->bdf,
								 .fix = "unload other DRM drivers and reload amdgpu" },
					       "a device of %s has no render node that ROCm takes", item->bdf);
		}
	}
	finding_record(check, (struct finding){ VERDICT_PASS, .file = "dev/dri" }, "/dev/kfd and %zu render node%s",
		       present, xcd_plural(present));
	finding_measure(check, (double)present, (double)survey->device_count, false, "devices");
}

static void examine_permissions(const struct examination *exam, struct check *check)
{
	static const struct denial denial = {
		-EACCES, "is closed to this user",
		"join the group that 'ls -l /dev/kfd /dev/dri' shows, usually render or video, and log in again; "
		"for Docker, add --group-add"
	};

	if (!require_nodes(exam->survey, check))
		return;
	if (try_nodes(exam->survey, &denial, check) == 0 && exam->survey->device_count > 0)
		check_find(check, VERDICT_UNKNOWN, "there is no render node to try");
	finding_record(check, (struct finding){ VERDICT_PASS, .file = "dev/kfd" },
		       "this user may open the device nodes");
}

static void examine_cgroup(const struct examination *exam, struct check *check)
{
	static const struct denial denial = { -EPERM, "is denied by a device cgroup", PASS_DEVICES };
	const struct survey *survey = exam->survey;
	size_t hidden = survey->node->hidden_devices;
	struct finding finding = { VERDICT_FAIL, .fix = exam->patient->in_job
								? "ask Slurm for GPUs, as with --gres=gpu:1"
								: PASS_DEVICES };

	FOR_EACH_GPU(item, survey) {
		int expected = xcd_gpu_expected_devices(item->gpu);
		int seen = (int)item->gpu->device_count;

		finding.bdf = item->bdf;
		if (hidden && seen < expected && (!exam->patient->in_job || survey->device_count == 0))
			finding_record(check, finding, "a device cgroup hides %d of the %d device%s of %s",
				       expected - seen, expected, xcd_plural(expected), item->bdf);
	}
	finding.bdf = NULL;
	if (hidden && survey->device_count == 0)
		finding_record(check, finding, "a device cgroup hides every device");
	try_nodes(survey, &denial, check);
	if (survey->device_count == 0)
		check_find(check, VERDICT_UNKNOWN, "the driver offers no device");

	finding = (struct finding){ VERDICT_PASS, .file = XCD_KFD_DIR "/topology/nodes" };
	if (hidden)
		finding_record(check, finding, "this job has %zu of %zu devices", survey->device_count,
			       survey->device_count + hidden);
	finding_record(check, finding, "no device is hidden");
	finding_measure(check, (double)survey->device_count, (double)(survey->device_count + hidden), false, "devices");
}

static bool same_devices(const struct xcd_view *left, const struct xcd_view *right)
{
	return left->count == right->count &&
	       memcmp(left->items, right->items, left->count * sizeof(*left->items)) == 0;
}

/* The one mask that selects what `view` has. */
static void write_lone_mask(const struct xcd_view *view, char *text, size_t size)
{
	xcd_copy(text, size, "HIP_VISIBLE_DEVICES=");
	for (size_t i = 0; i < view->count; i++)
		xcd_append(text, size, "%s%d", i ? "," : "", view->items[i].device->hip_index);
}

static void examine_masks(const struct examination *exam, struct check *check)
{
	const struct xcd_masks *masks = &exam->patient->masks;
	const char *upper = masks->hip ?: masks->cuda;
	const char *upper_name = masks->hip ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES";
	struct xcd_view all;
	struct xcd_view lower;
	struct xcd_view view;
	char lone[256];

	xcd_node_view(exam->survey->node, NULL, &all);
	xcd_node_view(exam->survey->node, &(struct xcd_masks){ .rocr = masks->rocr }, &lower);
	xcd_node_view(exam->survey->node, masks, &view);
	write_lone_mask(&lower, lone, sizeof(lone));
	finding_measure(check, (double)view.count, (double)all.count, false, "devices");

	if (!masks->rocr && !upper) {
		check_find(check, VERDICT_PASS, "none is set");
	} else if (all.count == 0) {
		check_find(check, VERDICT_UNKNOWN, "there is no device to select");
	} else if (masks->rocr && upper && lower.count > 0 && !lower.faulty_mask &&
		   (view.faulty_mask || (xcd_equal(masks->rocr, upper) && !same_devices(&view, &lower)))) {
		check_find(check, VERDICT_FAIL,
			   "%s=%.80s counts from 0 among the %zu device%s that ROCR_VISIBLE_DEVICES=%.80s leaves, so a "
			   "program sees %zu%s",
			   upper_name, upper, lower.count, xcd_plural(lower.count), masks->rocr, view.count,
			   view.faulty_mask ? "" : " in another order");
		check_advise(check, "unset %s, or unset the others and set only %s", upper_name, lone);
	} else if (view.faulty_mask || view.count == 0) {
		check_find(check, VERDICT_FAIL, "%s %s, so a program sees %zu of %zu devices",
			   view.faulty_mask
				   ?: lower.count ? upper_name
						  : "ROCR_VISIBLE_DEVICES",
			   view.faulty_mask ? "ends at an entry that selects no device" : "is empty", view.count,
			   all.count);
		check_advise(check, "unset it, or list distinct HIP indices from 0 to %zu, as 'xcdctl show' gives them",
			     all.count - 1);
	} else if (masks->hip && masks->cuda && !xcd_equal(masks->hip, masks->cuda)) {
		check_find(check, VERDICT_FAIL,
			   "HIP_VISIBLE_DEVICES and CUDA_VISIBLE_DEVICES disagree: HIP obeys "
			   "the first, but frameworks also read the second");
		check_advise(check, "unset CUDA_VISIBLE_DEVICES");
	} else {
		check_find(check, VERDICT_PASS, "a program sees %zu of %zu devices", view.count, all.count);
		write_lone_mask(&view, lone, sizeof(lone));
		if (masks->rocr)
			xcd_warn(exam->warnings, "rocr_mask",
				 "some releases of Ray refuse ROCR_VISIBLE_DEVICES; %s alone selects the same", lone);
	}
}

static void examine_slurm(const struct examination *exam, struct check *check)
{
	const struct survey *survey = exam->survey;
	const struct slurm_count *slurm = &survey->slurm;
	struct finding finding = { VERDICT_FAIL, .file = slurm->file, .line = slurm->line,
				   .fix = "if the layers above pass, correct Gres= in slurm.conf and gres.conf; "
					  "'xcdctl slurm gres' writes the lines" };
	int gpus = (int)survey->gpu_count;

	if (slurm->problem) {
		check_find(check, VERDICT_UNKNOWN, "%s", slurm->problem);
		return;
	}
	if (survey_is_short_for_slurm(survey) || slurm->gpus < gpus)
		finding_record(check, finding, "Slurm expects %d, but the node has %d GPU%s with %zu device%s",
			       slurm->gpus, gpus, xcd_plural(gpus), survey->device_count,
			       xcd_plural(survey->device_count));
	finding.verdict = VERDICT_PASS;
	finding.fix = NULL;
	finding_record(check, finding, "Slurm expects %d, counting %s", slurm->gpus,
		       slurm->gpus == gpus ? "whole GPUs" : "partitions");
	finding_measure(check, gpus, slurm->gpus, false, "GPUs");
}

static const struct {
	const char *id;
	void (*examine)(const struct examination *exam, struct check *check);
} layers[] = {
	{ "pci", examine_pci },	      { "driver", examine_driver }, { "kfd", examine_kfd },
	{ "switch", examine_switch }, { "render", examine_render }, { "permissions", examine_permissions },
	{ "cgroup", examine_cgroup }, { "masks", examine_masks },   { "slurm", examine_slurm },
};

void doctor_examine(const struct survey *survey, const struct patient *patient, struct checks *checks,
		    struct xcd_warnings *warnings)
{
	const struct examination exam = { survey, patient, warnings };

	if (!survey->node) {
		examine_driver(&exam, checks_add(checks, "driver"));
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(layers); i++) {
		if (layers[i].examine != examine_slurm || survey->slurm.gpus >= 0 || survey->slurm.problem)
			layers[i].examine(&exam, checks_add(checks, layers[i].id));
	}
}

const struct check *doctor_culprit(const struct checks *checks)
{
	for (size_t i = 0; i < checks->count; i++) {
		if (checks->items[i]->verdict == VERDICT_FAIL)
			return checks->items[i];
	}
	return NULL;
}
