/* SPDX-License-Identifier: MIT */
#include "core/job/conf.h"

#include <fnmatch.h>

#include "core/base/text.h"

#define MAX_DEPTH 8
#define MAX_FILES 1024
#define MAX_BRACKETS 8
#define MAX_DIGITS 9
#define MAX_NAMES (1 << 20)
#define BLANKS " \t\r"

struct walk {
	struct xcd_conf *conf;
	xcd_line_visitor visit;
	void *context;
	int depth;
	int files;
};

static int read_file(struct walk *walk, const char *path);

static bool path_beside(char result[PATH_MAX], const char *path, const char *name)
{
	const char *slash = strrchr(path, '/');

	return xcd_format(result, PATH_MAX, "%.*s%s", *name == '/' || !slash ? 0 : (int)(slash + 1 - path), path, name);
}

/* Cuts the next line out of the text, without comments and joined with its continuations. */
static char *take_line(char **cursor)
{
	char *start = *cursor;
	char *end = start;

	for (const char *part; (part = xcd_next_line(cursor));) {
		for (; *part && *part != '#'; part++) {
			part += part[0] == '\\' && part[1] == '#';
			*end++ = *part;
		}

		char *last = end;
		while (last > start && xcd_is_blank(last[-1]))
			last--;
		if (last == start || last[-1] != '\\')
			break;
		end = last - 1;
	}
	if (end == start && *cursor == start)
		return NULL;
	*end = '\0';
	return start;
}

static void split_pairs(char *text, struct xcd_conf_line *line)
{
	line->count = 0;
	for (char *equals; line->count < XCD_CONF_MAX_PAIRS && (equals = strchr(text, '='));) {
		char *value = equals + 1 + strspn(equals + 1, BLANKS);
		bool quoted = *value == '"';

		value += quoted;
		*equals = '\0';
		line->pairs[line->count].key = xcd_trim(text);
		line->pairs[line->count++].value = value;
		text = value + strcspn(value, quoted ? "\"" : BLANKS);
		if (*text)
			*text++ = '\0';
	}
}

static int include_matches(struct walk *walk, const char *pattern)
{
	AUTO_STRINGS struct xcd_strings names = { 0 };
	char path[PATH_MAX];
	int status = 0;

	path_beside(path, pattern, ".");
	xcd_host_list(walk->conf->host, &names, "%s", path + strspn(path, "/"));
	for (size_t i = 0; i < names.count && status == 0; i++) {
		if (path_beside(path, pattern, names.items[i]) &&
		    fnmatch(pattern, path, FNM_PATHNAME | FNM_PERIOD) == 0)
			status = read_file(walk, path);
	}
	return status;
}

static int include(struct walk *walk, const char *from, const char *name)
{
	const char *mark = strstr(name, "%c");
	char filled[PATH_MAX];
	char path[PATH_MAX];

	if (walk->depth == MAX_DEPTH || walk->files >= MAX_FILES)
		return xcd_fail(walk->conf->error, -EBADMSG, "%s: includes go over %d deep or %d files", from,
				MAX_DEPTH, MAX_FILES);
	if (mark)
		xcd_format(filled, sizeof(filled), "%.*s%s%s", (int)(mark - name), name, walk->conf->cluster, mark + 2);
	path_beside(path, from, mark ? filled : name);

	walk->depth++;
	int status = strchr(name, '*') ? include_matches(walk, path) : read_file(walk, path);
	walk->depth--;
	return status == -ENOENT ? -EBADMSG : status;
}

static int read_line(struct walk *walk, const char *path, char *text)
{
	struct xcd_conf_line line;

	if (!strchr(text, '=')) {
		const char *keyword = xcd_next_word(&text, BLANKS) ?: "";

		return xcd_equal_fold(keyword, "include") ? include(walk, path, xcd_trim(text)) : 0;
	}

	split_pairs(text, &line);

	const char *cluster = xcd_conf_value(&line, "ClusterName");
	if (cluster)
		xcd_copy(walk->conf->cluster, sizeof(walk->conf->cluster), cluster);
	return walk->visit(&line, walk->context);
}

static int read_file(struct walk *walk, const char *path)
{
	AUTO_FREE char *text = NULL;

	int status = xcd_host_read(walk->conf->host, &text, NULL, "%s", path + strspn(path, "/"));
	if (status < 0)
		return xcd_fail(walk->conf->error, status, "cannot read %s: %s", path, strerror(-status));
	walk->files++;

	char *cursor = text;
	for (char *line; status == 0 && (line = take_line(&cursor));)
		status = read_line(walk, path, line);
	return status;
}

int xcd_conf_read(struct xcd_conf *conf, const char *name, xcd_line_visitor visit, void *context)
{
	char path[PATH_MAX];

	path_beside(path, conf->slurm_conf, name);
	return read_file(&(struct walk){ conf, visit, context }, path);
}

const char *xcd_conf_value(const struct xcd_conf_line *line, const char *key)
{
	for (size_t i = line->count; i-- > 0;) {
		if (xcd_equal_fold(line->pairs[i].key, key))
			return line->pairs[i].value;
	}
	return NULL;
}

struct expansion {
	xcd_name_visitor visit;
	void *context;
	size_t names;
	char name[PATH_MAX];
};

static bool take_number(const char **cursor, long *number)
{
	size_t digits = strspn(*cursor, "0123456789");

	*number = strtol(*cursor, NULL, 10);
	*cursor += digits;
	return digits > 0 && digits <= MAX_DIGITS;
}

/* Visits the names that begin with the first `length` characters of the name, and go on as `pattern` says. */
static int expand(struct expansion *expansion, size_t length, const char *pattern, int brackets)
{
	size_t plain = strcspn(pattern, "[,");

	if (brackets > MAX_BRACKETS || length + plain + MAX_DIGITS >= sizeof(expansion->name))
		return -EINVAL;
	memcpy(expansion->name + length, pattern, plain);
	length += plain;
	pattern += plain;
	expansion->name[length] = '\0';
	if (*pattern != '[')
		return ++expansion->names > MAX_NAMES ? -EINVAL : expansion->visit(expansion->name, expansion->context);

	const char *close = strchr(pattern, ']');
	int status = close ? 0 : -EINVAL;
	while (status == 0 && pattern < close) {
		const char *digits = ++pattern;
		long first;

		bool valid = take_number(&pattern, &first);
		int width = (int)(pattern - digits);
		long last = first;
		if (*pattern == '-') {
			pattern++;
			valid &= take_number(&pattern, &last);
		}
		if (!valid || last < first || (*pattern != ',' && pattern != close))
			return -EINVAL;

		for (long number = first; number <= last && status == 0; number++) {
			xcd_format(expansion->name + length, MAX_DIGITS + 1, "%0*ld", width, number);
			status = expand(expansion, length + strlen(expansion->name + length), close + 1, brackets + 1);
		}
	}
	return status;
}

int xcd_conf_expand(const char *list, xcd_name_visitor visit, void *context)
{
	struct expansion expansion = { visit, context };
	int status = 0;

	while (status == 0 && *(list += strspn(list, ","))) {
		status = expand(&expansion, 0, list, 0);
		for (bool inside = false; *list && (inside || *list != ','); list++)
			inside = *list == '[' || (inside && *list != ']');
	}
	return status;
}
