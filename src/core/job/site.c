/* SPDX-License-Identifier: MIT */
#include "core/job/site.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "core/base/text.h"
#include "core/job/conf.h"

#define DRM_MAJOR 226
#define FIRST_RENDER_MINOR 128
#define FOUND 1
#define WAY_OUT "; 'xcdctl slurm gres' writes the lines that this node needs"

struct reader {
	struct xcd_host *host;
	const struct xcd_site_source *source;
	struct xcd_site *site;
	struct xcd_error *error;
	struct xcd_site_gpu *open_gpu; /* that of a MultipleFiles list, once its first file is read */
	bool multiple_files;
	bool autodetect;
	bool has_own_autodetect; /* a line for this node overrides one for all */
	char type[64];
	bool task_cgroup;
	bool constrain_devices;
};

static int is_name(const char *name, void *wanted)
{
	return xcd_equal_fold(name, wanted) ? FOUND : 0;
}

static bool list_has(const char *list, const char *name)
{
	return xcd_conf_expand(list, is_name, (void *)name) == FOUND;
}

/* Only a GPU's first node hangs on the PCI device. Those of its other partitions have the minors that follow. */
static bool find_pci_device(struct xcd_host *host, int number, char bdf[XCD_BDF_SIZE])
{
	const char *prefix = number >= FIRST_RENDER_MINOR ? "renderD" : "card";
	char target[PATH_MAX];

	for (int back = 0; back < XCD_MAX_PARTITIONS; back++) {
		if (xcd_host_read_link(host, target, "sys/class/drm/%s%d/device", prefix, number - back) < 0)
			return false;
		if (xcd_bdf_parse(basename(target), bdf))
			return true;
	}
	return false;
}

static int add_file(const char *path, void *context)
{
	struct reader *reader = context;
	struct xcd_site *site = reader->site;
	struct xcd_stat info;

	if (xcd_host_stat(reader->source->files, &info, "%s", path + strspn(path, "/")) < 0 || !S_ISCHR(info.mode) ||
	    major(info.device) != DRM_MAJOR)
		return xcd_fail(reader->error, -EBADMSG, "gres.conf lists %s, which is no render node" WAY_OUT, path);

	if (!reader->open_gpu) {
		if (site->gpu_count == XCD_MAX_GPUS)
			return xcd_fail(reader->error, -EFBIG, "gres.conf has over %d GPUs for this node",
					XCD_MAX_GPUS);
		reader->open_gpu = &site->gpus[site->gpu_count++];
		reader->open_gpu->first_minor = (int)minor(info.device);
		if (!find_pci_device(reader->host, reader->open_gpu->first_minor, reader->open_gpu->bdf))
			return xcd_fail(reader->error, -EBADMSG, "gres.conf lists %s, which no GPU has" WAY_OUT, path);
		for (const struct xcd_site_gpu *gpu = site->gpus; gpu < reader->open_gpu; gpu++)
			site->shared |= xcd_equal(gpu->bdf, reader->open_gpu->bdf);
	}
	reader->open_gpu->render_nodes += minor(info.device) >= FIRST_RENDER_MINOR;
	if (!reader->multiple_files)
		reader->open_gpu = NULL;
	return 0;
}

static int add_gpus(struct reader *reader, const struct xcd_conf_line *line)
{
	const char *multiple = xcd_conf_value(line, "MultipleFiles");
	const char *files = multiple ?: xcd_conf_value(line, "File") ?: xcd_conf_value(line, "Files");
	const char *type = xcd_conf_value(line, "Type") ?: "";

	if (!files)
		return xcd_fail(reader->error, -EBADMSG, "gres.conf has a GPU without device files" WAY_OUT);
	/* Slurm then goes by the order of the types in slurm.conf. */
	if (reader->site->gpu_count > 0 && !xcd_equal_fold(type, reader->type))
		return xcd_fail(reader->error, -EBADMSG, "gres.conf gives this node GPUs of several types" WAY_OUT);
	xcd_copy(reader->type, sizeof(reader->type), type);

	reader->multiple_files = multiple != NULL;
	reader->open_gpu = NULL;

	int status = xcd_conf_expand(files, add_file, reader);
	return status == -EINVAL ? xcd_fail(reader->error, -EBADMSG, "gres.conf has the bad list '%s'", files) : status;
}

static int read_gres_line(const struct xcd_conf_line *line, void *context)
{
	struct reader *reader = context;
	const char *nodes = xcd_conf_value(line, "NodeName");
	const char *autodetect = xcd_conf_value(line, "AutoDetect");
	const char *name = xcd_conf_value(line, "Name") ?: "";

	if (nodes && !list_has(nodes, reader->source->node_name))
		return 0;
	if (autodetect && (nodes || !reader->has_own_autodetect)) {
		reader->autodetect = !xcd_equal_fold(autodetect, "off");
		reader->has_own_autodetect = nodes != NULL;
	}
	reader->site->shared |= xcd_equal_fold(name, "shard") || xcd_equal_fold(name, "mps");
	return xcd_equal_fold(name, "gpu") ? add_gpus(reader, line) : 0;
}

static int read_rules_line(const struct xcd_conf_line *line, void *context)
{
	static const char *const allocating[] = { "Alloc", "Contain", "X11", "RunInJob", "ForceRequeueOnFail" };
	struct reader *reader = context;
	const char *flags = xcd_conf_value(line, "PrologFlags");
	const char *plugins = xcd_conf_value(line, "TaskPlugin");
	const char *constrain = xcd_conf_value(line, "ConstrainDevices");
	const char *nodes = xcd_conf_value(line, "NodeName");
	const char *gres = xcd_conf_value(line, "Gres");

	if (flags) {
		reader->site->prolog_at_allocation = false;
		for (size_t i = 0; i < ARRAY_SIZE(allocating); i++)
			reader->site->prolog_at_allocation |= list_has(flags, allocating[i]);
	}
	if (plugins)
		reader->task_cgroup = list_has(plugins, "task/cgroup") || list_has(plugins, "cgroup");
	if (constrain)
		reader->constrain_devices = list_has("yes,true,up,1", constrain);
	if (nodes && gres && (strcasestr(gres, "shard:") || strcasestr(gres, "mps:")))
		reader->site->shared |= xcd_equal_fold(nodes, "DEFAULT") || list_has(nodes, reader->source->node_name);
	return 0;
}

int xcd_site_read(struct xcd_host *host, const struct xcd_site_source *source, struct xcd_site *site,
		  struct xcd_error *error)
{
	struct xcd_conf conf = { source->files, source->slurm_conf, error };
	struct reader reader = { host, source, site, error };

	*site = (struct xcd_site){ 0 };

	int status = xcd_conf_read(&conf, source->slurm_conf, read_rules_line, &reader);
	if (status == 0)
		status = xcd_conf_read(&conf, "gres.conf", read_gres_line, &reader);
	if (status < 0)
		return status;
	if (reader.autodetect)
		return xcd_fail(error, -EBADMSG, "gres.conf uses AutoDetect, which knows no partitions" WAY_OUT);

	status = xcd_conf_read(&conf, "cgroup.conf", read_rules_line, &reader);
	site->constrains_devices = reader.task_cgroup && reader.constrain_devices;
	return status == -ENOENT ? 0 : status;
}

bool xcd_site_isolates(const struct xcd_site *site, const struct xcd_node *node)
{
	for (size_t i = 0; i < site->gpu_count; i++) {
		const struct xcd_gpu *gpu = xcd_node_gpu(node, site->gpus[i].bdf);

		if (!gpu || site->gpus[i].render_nodes < gpu->xcds)
			return false;
	}
	return site->constrains_devices;
}

bool xcd_site_is_reordered(const struct xcd_site *site, struct xcd_host *host)
{
	int minors[XCD_MAX_DEVICES];

	if (site->shared || site->gpu_count < 2 || xcd_kfd_render_minors(host, minors) != site->gpu_count)
		return false;
	for (size_t i = 0; i < site->gpu_count; i++) {
		if (site->gpus[i].first_minor >= FIRST_RENDER_MINOR && site->gpus[i].first_minor != minors[i])
			return true;
	}
	return false;
}

bool xcd_gres_indices_parse(const char *list, uint64_t *indices)
{
	*indices = 0;
	while (xcd_is_digit(*list)) {
		char *end;
		unsigned long index = strtoul(list, &end, 10);

		if (index >= XCD_MAX_GPUS)
			return false;
		*indices |= UINT64_C(1) << index;
		list = end + (*end == ',');
	}
	return !*list;
}
