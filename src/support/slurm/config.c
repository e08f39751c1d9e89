/* SPDX-License-Identifier: MIT */
#include "support/slurm/config.h"

#include "core/base/text.h"
#include "support/slurm/hostlist.h"
#include "support/util/alloc.h"

/* Ranges let a few lines stand for more names than could be tried in an hour. */
#define MOST_NODES 1000000

/* The third is where a slurmd without a configuration of its own keeps the controller's. */
static const char *const usual_paths[] = {
	"/etc/slurm/slurm.conf",
	"/etc/slurm-llnl/slurm.conf",
	"/run/slurm/conf/slurm.conf",
	"/usr/local/etc/slurm.conf",
};

static int read_main_file(struct xcd_host *host, struct slurm_file *file, struct xcd_error *error)
{
	const char *named = getenv("SLURM_CONF");
	int status = 0;

	if (named && *named) {
		AUTO_FREE char *absolute = host->is_running_system && *named != '/' ? realpath(named, NULL) : NULL;

		status = slurm_file_read(host, absolute ?: named, file, error);
		if (status == 0 && file->paths.count == 0)
			return xcd_fail(error, -ENODATA, "SLURM_CONF names %s, which does not exist%s", named,
					host->is_running_system ? "" : " inside this node's root");
		return status;
	}

	for (size_t i = 0; i < ARRAY_SIZE(usual_paths) && status == 0 && file->paths.count == 0; i++)
		status = slurm_file_read(host, usual_paths[i], file, error);
	if (status == 0 && file->paths.count == 0)
		return xcd_fail(error, -ENODATA, "found no %s; if it is elsewhere, set SLURM_CONF", usual_paths[0]);
	return status;
}

static int expand(const struct slurm_line *line, const char *key, struct xcd_strings *names, struct xcd_error *error)
{
	const char *list = slurm_line_value(line, key);
	struct xcd_error cause;

	if (list && hostlist_expand(list, names, &cause) < 0)
		return xcd_fail(error, -EBADMSG, "%s:%zu: %s", line->file, line->number, cause.message);
	return 0;
}

static bool same_host(const char *left, const char *right)
{
	size_t length = strcspn(left, ".");

	return length == strcspn(right, ".") && strncmp(left, right, length) == 0;
}

/* Takes the line if it defines the node, which is sought by its name or else by its host's. */
static int match_node(struct slurm_config *config, const struct slurm_line *line, bool by_host, size_t *tried,
		      struct xcd_error *error)
{
	AUTO_STRINGS struct xcd_strings names = { 0 };
	AUTO_STRINGS struct xcd_strings hosts = { 0 };

	int status = expand(line, "NodeName", &names, error) ?: expand(line, "NodeHostname", &hosts, error);
	*tried += MAX(names.count, hosts.count);
	if (*tried > MOST_NODES)
		return xcd_fail(error, -EFBIG, "%s:%zu: more nodes are defined than the limit of %d", line->file,
				line->number, MOST_NODES);
	for (size_t i = 0; i < names.count; i++) {
		const char *host = i < hosts.count ? hosts.items[i] : names.items[i];

		if (by_host ? !same_host(host, config->node_name) : !xcd_equal(names.items[i], config->node_name))
			continue;
		free(config->node_name);
		config->node_name = xstrdup(names.items[i]);
		config->node_line = line;
		break;
	}
	return status;
}

static int find_node(struct slurm_config *config, bool by_host, struct xcd_error *error)
{
	struct slurm_setting usual = { "" };
	size_t tried = 0;

	for (size_t i = 0; i < config->file.line_count && !config->node_line; i++) {
		const struct slurm_line *line = &config->file.lines[i];

		if (!slurm_line_starts(line, "NodeName"))
			continue;

		const char *value = slurm_line_value(line, "Gres");
		struct slurm_setting gres = value ? (struct slurm_setting){ value, line } : usual;
		if (xcd_equal_fold(slurm_line_value(line, "NodeName"), "DEFAULT")) {
			usual = gres;
			continue;
		}

		int status = match_node(config, line, by_host, &tried, error);
		if (status < 0)
			return status;
		if (config->node_line)
			config->gres = (struct slurm_setting){ gres.value, gres.line ?: line };
	}
	return 0;
}

int slurm_config_read(struct xcd_host *host, const char *node_name, struct slurm_config *config,
		      struct xcd_error *error)
{
	char host_name[HOSTLIST_NAME_SIZE];

	config->gres.value = "";
	int status = read_main_file(host, &config->file, error);
	if (status < 0)
		return status;

	node_name = node_name ?: getenv("SLURMD_NODENAME");
	xcd_host_read_line(host, host_name, sizeof(host_name), "proc/sys/kernel/hostname");
	if (!node_name && !*host_name)
		return 0;
	config->node_name = xstrdup(node_name ?: host_name);
	return find_node(config, !node_name, error);
}

void slurm_config_clear(struct slurm_config *config)
{
	slurm_file_clear(&config->file);
	free(config->node_name);
	*config = (struct slurm_config){ 0 };
}

char *slurm_config_path(const struct slurm_config *config, const char *name)
{
	return slurm_path_beside(config->file.paths.items[0], name);
}

/* An entry is NAME[:TYPE][:no_consume][:COUNT], and a type may start with a digit. Negative for a count beyond reason.
 */
static int count_of(const char *entry)
{
	const char *last = strrchr(entry, ':');
	uint64_t count;

	if (!last || last[1 + strspn(last + 1, "0123456789")] != '\0')
		return last && last[1] == '-' ? -1 : 1;
	return xcd_parse_u64(last + 1, 10, &count) < 0 || count > UINT16_MAX ? -1 : (int)count;
}

int slurm_config_gres_count(const struct slurm_config *config, const char *name, struct xcd_error *error)
{
	const char *path = config->file.paths.items[0];
	AUTO_FREE char *copy = xstrdup(config->gres.value);
	char *cursor = copy;
	int total = 0;

	if (!config->node_name)
		return xcd_fail(error, -ENODATA, "cannot tell which node of %s this is", path);
	if (!config->node_line)
		return xcd_fail(error, -ENODATA, "%s does not define the node %s", path, config->node_name);

	for (const char *entry; (entry = xcd_next_word(&cursor, ","));) {
		const char *rest = xcd_after(entry, name);

		if (!rest || (*rest && *rest != ':'))
			continue;

		int count = count_of(entry);
		total += count;
		if (count < 0 || total > UINT16_MAX)
			return xcd_fail(error, -EBADMSG, "%s:%zu: Gres=%.80s has no usable count",
					config->gres.line->file, config->gres.line->number, entry);
	}
	return total;
}
