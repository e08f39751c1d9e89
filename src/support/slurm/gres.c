/* SPDX-License-Identifier: MIT */
#include "support/slurm/gres.h"

#include "core/base/text.h"
#include "core/job/conf.h"
#include "support/util/alloc.h"

static int add_file(const char *path, void *files)
{
	xstrings_add(files, path);
	return ((struct xcd_strings *)files)->count > SLURM_MAX_GRES_FILES ? -EFBIG : 0;
}

static int expand_files(const struct slurm_line *line, const char *list, size_t room, struct xcd_strings *files,
			struct xcd_error *error)
{
	int status = xcd_conf_expand(list, add_file, files);

	if (files->count > room)
		return xcd_fail(error, -EFBIG, "%s:%zu: the node has over %d device files", line->file, line->number,
				SLURM_MAX_GRES_FILES);
	if (status < 0)
		return xcd_fail(error, -EBADMSG, "%s:%zu: '%.200s' is no list of files", line->file, line->number,
				list);
	if (files->count == 0)
		return xcd_fail(error, -EBADMSG, "%s:%zu: a GPU needs File= or MultipleFiles=", line->file,
				line->number);
	return 0;
}

static const char *env_flags_of(const struct slurm_gres *gres, const struct slurm_line *line)
{
	const char *flags = slurm_line_value(line, "Flags") ?: "";

	if (strcasestr(flags, "_env"))
		return flags;
	return gres->count > 0 ? gres->entries[gres->count - 1].env_flags : "";
}

/* Each file of File= is a GPU, and all those of MultipleFiles= together are one. */
static int add_gpus(struct slurm_gres *gres, const struct slurm_line *line, struct xcd_error *error)
{
	const char *together = slurm_line_value(line, "MultipleFiles");
	const char *apart = slurm_line_value(line, "File") ?: slurm_line_value(line, "Files");
	const char *env_flags = env_flags_of(gres, line);
	AUTO_STRINGS struct xcd_strings files = { 0 };

	if (together && apart)
		return xcd_fail(error, -EBADMSG, "%s:%zu: File= and MultipleFiles= exclude each other", line->file,
				line->number);

	int status = expand_files(line, together ?: apart ?: "", SLURM_MAX_GRES_FILES - gres->file_count, &files, error);
	if (status < 0)
		return status;

	gres->file_count += files.count;
	for (size_t i = 0; i < files.count; i++) {
		if (i == 0 || apart)
			*APPEND(gres->entries, gres->count) = (struct slurm_gres_entry){ line, env_flags };
		xstrings_add(&gres->entries[gres->count - 1].files, files.items[i]);
	}
	return 0;
}

/* A node's own AutoDetect beats the general one, wherever that stands. */
static void note_autodetect(struct slurm_gres *gres, const struct slurm_line *line)
{
	const char *value = slurm_line_value(line, "AutoDetect");
	const struct slurm_line *known = gres->autodetect.line;

	if (value && (slurm_line_value(line, "NodeName") || !known || !slurm_line_value(known, "NodeName")))
		gres->autodetect = (struct slurm_setting){ value, line };
}

int slurm_gres_read(const struct slurm_site *site, struct slurm_gres *gres, struct xcd_error *error)
{
	gres->autodetect.value = "off";
	for (size_t i = 0; i < site->gres.line_count; i++) {
		const struct slurm_line *line = &site->gres.lines[i];
		const char *nodes = slurm_line_value(line, "NodeName");
		const char *name = slurm_line_value(line, "Name") ?: "";

		int status = nodes ? slurm_site_is_listed(site, line, nodes, error) : 1;
		if (status == 0)
			continue;
		if (status > 0 && xcd_equal_fold(name, "gpu"))
			status = add_gpus(gres, line, error);
		if (status < 0)
			return status;
		if (slurm_list_has("shard,mps", name))
			gres->sharing = line;
		note_autodetect(gres, line);
	}
	return 0;
}

void slurm_gres_clear(struct slurm_gres *gres)
{
	for (size_t i = 0; i < gres->count; i++)
		xcd_strings_clear(&gres->entries[i].files);
	free(gres->entries);
	*gres = (struct slurm_gres){ 0 };
}
