/* SPDX-License-Identifier: MIT */
#include "support/slurm/file.h"

#include <fnmatch.h>

#include "core/base/text.h"
#include "support/util/alloc.h"
#include "support/util/input.h"

struct reader {
	struct xcd_host *host;
	struct slurm_file *file;
	struct xcd_error *error;
	int depth;
};

static int read_file(struct reader *reader, const char *path);

char *slurm_path_beside(const char *path, const char *name)
{
	const char *slash = strrchr(path, '/');

	if (*name == '/' || !slash)
		return xstrdup(name);
	return xasprintf("%.*s/%s", (int)(slash - path), path, name);
}

/* Drops the comment, and tells whether a backslash continues the line. */
static bool strip_line(char *line)
{
	char *end = line;

	for (const char *from = line; *from && *from != '#'; from++) {
		from += from[0] == '\\' && from[1] == '#';
		*end++ = *from;
	}
	while (end > line && xcd_is_blank(end[-1]))
		end--;

	bool continued = end > line && end[-1] == '\\';
	end[-continued] = '\0';
	return continued;
}

static const char *skip_blanks(const char *text)
{
	while (xcd_is_blank(*text))
		text++;
	return text;
}

static void split_words(const char *text, struct xcd_strings *words)
{
	AUTO_FREE char *word = xstrdup(text);

	while (*(text = skip_blanks(text))) {
		size_t length = 0;
		bool quoted = false;

		while (*text && (quoted || !xcd_is_blank(*text) || *skip_blanks(text) == '=')) {
			if (*text == '"')
				quoted = !quoted;
			else if (!quoted && xcd_is_blank(*text))
				text = skip_blanks(text) - 1;
			else
				word[length++] = *text;
			text = !quoted && *text == '=' ? skip_blanks(text + 1) : text + 1;
		}
		word[length] = '\0';
		xstrings_add(words, word);
	}
}

static int include_matches(struct reader *reader, const char *pattern)
{
	AUTO_FREE char *folder = slurm_path_beside(pattern, ".");
	AUTO_STRINGS struct xcd_strings names = { 0 };
	int status = 0;

	xcd_host_list(reader->host, &names, "%s", folder + (*folder == '/'));
	for (size_t i = 0; i < names.count && status == 0; i++) {
		AUTO_FREE char *path = slurm_path_beside(pattern, names.items[i]);

		if (fnmatch(pattern, path, FNM_PATHNAME | FNM_PERIOD) == 0)
			status = read_file(reader, path);
	}
	return status;
}

static int include(struct reader *reader, const struct slurm_line *line)
{
	const char *name = line->words.items[1];
	const char *mark = reader->file->cluster ? strstr(name, "%c") : NULL;
	AUTO_FREE char *filled =
		mark ? xasprintf("%.*s%s%s", (int)(mark - name), name, reader->file->cluster, mark + 2) : xstrdup(name);
	AUTO_FREE char *path = slurm_path_beside(line->file, filled);

	if (reader->depth == SLURM_MAX_DEPTH)
		return xcd_fail(reader->error, -EBADMSG,
				"%s:%zu: includes nest over %d deep; does a file include itself?", line->file,
				line->number, SLURM_MAX_DEPTH);

	reader->depth++;
	int status = strpbrk(filled, "*?[") ? include_matches(reader, path) : read_file(reader, path);
	reader->depth--;
	if (status == -ENOENT)
		return xcd_fail(reader->error, -EBADMSG, "%s:%zu: the included file %s does not exist", line->file,
				line->number, path);
	return status;
}

static int add_line(struct reader *reader, const char *path, size_t number, const char *text)
{
	struct slurm_line line = { path, number };
	struct slurm_file *file = reader->file;

	split_words(text, &line.words);
	if (line.words.count == 0)
		return 0;
	if (line.words.count == 2 && xcd_equal_fold(line.words.items[0], "include")) {
		int status = include(reader, &line);

		xcd_strings_clear(&line.words);
		return status;
	}
	file->cluster = slurm_line_value(&line, "ClusterName") ?: file->cluster;
	*APPEND(file->lines, file->line_count) = line;
	return 0;
}

static int parse(struct reader *reader, const char *path, char *text)
{
	struct slurm_file *file = reader->file;
	AUTO_FREE char *joined = xstrdup(text);
	size_t number = 0;
	int status = 0;

	file->bytes += strlen(text);
	if (file->bytes > SLURM_MAX_BYTES || file->paths.count == SLURM_MAX_FILES)
		return xcd_fail(reader->error, -EFBIG,
				"%s: the limit for a file and its includes is %d MiB in %d files", path,
				SLURM_MAX_BYTES >> 20, SLURM_MAX_FILES);
	xstrings_add(&file->paths, path);
	path = file->paths.items[file->paths.count - 1];

	for (char *line; status == 0 && (line = xcd_next_line(&text));) {
		size_t first = ++number;
		char *end = joined;

		for (bool continued = true; line && continued;) {
			continued = strip_line(line);
			end = stpcpy(end, line);
			line = continued ? xcd_next_line(&text) : NULL;
			number += continued;
		}
		status = add_line(reader, path, first, joined);
	}
	return status;
}

static int read_file(struct reader *reader, const char *path)
{
	AUTO_FREE char *text = NULL;
	size_t size;

	int status = xcd_host_read(reader->host, &text, &size, "%s", path + strspn(path, "/"));
	if (status == -ENOENT)
		return status;
	if (status < 0)
		return xcd_fail(reader->error, -EBADMSG, "cannot read %s: %s", path, strerror(-status));
	return input_decode(path, &text, &size, reader->error) ?: parse(reader, path, text);
}

int slurm_file_read(struct xcd_host *host, const char *path, struct slurm_file *file, struct xcd_error *error)
{
	int status = read_file(&(struct reader){ host, file, error }, path);

	return status == -ENOENT ? 0 : status;
}

void slurm_file_clear(struct slurm_file *file)
{
	for (size_t i = 0; i < file->line_count; i++)
		xcd_strings_clear(&file->lines[i].words);
	free(file->lines);
	xcd_strings_clear(&file->paths);
	*file = (struct slurm_file){ 0 };
}

static const char *value_of(const char *word, const char *key)
{
	size_t length = strlen(key);

	for (size_t i = 0; i < length; i++) {
		if (xcd_lower(word[i]) != xcd_lower(key[i]))
			return NULL;
	}
	return word[length] == '=' ? word + length + 1 : NULL;
}

const char *slurm_line_value(const struct slurm_line *line, const char *key)
{
	const char *value = NULL;

	for (size_t i = 0; i < line->words.count; i++)
		value = value_of(line->words.items[i], key) ?: value;
	return value;
}

bool slurm_line_starts(const struct slurm_line *line, const char *key)
{
	return value_of(line->words.items[0], key) != NULL;
}

struct slurm_setting slurm_file_setting(const struct slurm_file *file, const char *key)
{
	for (size_t i = file->line_count; i-- > 0;) {
		const char *value = slurm_line_value(&file->lines[i], key);

		if (value)
			return (struct slurm_setting){ value, &file->lines[i] };
	}
	return (struct slurm_setting){ "" };
}

bool slurm_list_has(const char *list, const char *item)
{
	AUTO_FREE char *copy = xstrdup(list);
	char *cursor = copy;

	for (const char *word; (word = xcd_next_word(&cursor, ", "));) {
		if (xcd_equal_fold(word, item))
			return true;
	}
	return false;
}
