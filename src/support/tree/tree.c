/* SPDX-License-Identifier: MIT */
#include "support/tree/tree.h"

#include "core/base/text.h"
#include "core/host/path.h"
#include "support/util/alloc.h"

#define FOLDER (S_IFDIR | 0755)

static struct tree *new_entry(const char *name, mode_t mode)
{
	struct tree *entry = xcalloc(1, sizeof(*entry));

	entry->name = xstrdup(name);
	entry->mode = mode;
	return entry;
}

struct tree *tree_new(void)
{
	return new_entry("", FOLDER);
}

/* Where a child of this name is, or would go. */
static size_t position_of(const struct tree *folder, const char *name)
{
	size_t low = 0;
	size_t high = folder->child_count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strcmp(folder->children[middle]->name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void free_with_children(struct tree *entry)
{
	for (size_t i = 0; i < entry->child_count; i++)
		free_with_children(entry->children[i]);
	free(entry->children);
	free(entry->data);
	free(entry->name);
	free(entry);
}

static void detach(struct tree *entry)
{
	struct tree *folder = entry->parent;
	size_t at = position_of(folder, entry->name);

	folder->child_count--;
	memmove(&folder->children[at], &folder->children[at + 1], (folder->child_count - at) * sizeof(entry));
}

static void attach(struct tree *entry, struct tree *folder)
{
	size_t at = position_of(folder, entry->name);
	size_t later = folder->child_count - at;

	entry->parent = folder;
	folder->children = array_extend(folder->children, folder->child_count++, sizeof(entry));
	memmove(&folder->children[at + 1], &folder->children[at], later * sizeof(entry));
	folder->children[at] = entry;
}

void tree_free(struct tree *entry)
{
	if (entry->parent)
		detach(entry);
	free_with_children(entry);
}

void tree_move(struct tree *entry, struct tree *folder, const char *name)
{
	detach(entry);
	free(entry->name);
	entry->name = xstrdup(name);
	attach(entry, folder);
}

struct tree *tree_child(const struct tree *folder, const char *name)
{
	size_t at = position_of(folder, name);

	return at < folder->child_count && xcd_equal(folder->children[at]->name, name) ? folder->children[at] : NULL;
}

static int find_literally(struct tree *root, const char *path, struct tree **entry)
{
	char names[PATH_MAX];
	char *cursor = names;

	xcd_copy(names, sizeof(names), path);
	*entry = root;
	for (const char *name; (name = xcd_next_word(&cursor, "/"));) {
		if (!S_ISDIR((*entry)->mode))
			return -ENOTDIR;
		*entry = tree_child(*entry, name);
		if (!*entry)
			return -ENOENT;
	}
	return 0;
}

static int read_link(void *root, const char *path, char target[PATH_MAX])
{
	struct tree *entry;

	int status = find_literally(root, path, &entry);
	if (status < 0)
		return status;
	if (!S_ISLNK(entry->mode))
		return -EINVAL;
	return xcd_copy(target, PATH_MAX, entry->data) ? 0 : -ENAMETOOLONG;
}

int tree_find(struct tree *root, const char *path, bool follow_last, struct tree **entry)
{
	char resolved[PATH_MAX];

	int status = xcd_path_resolve(read_link, root, path, follow_last, resolved);
	return status < 0 ? status : find_literally(root, resolved, entry);
}

static struct tree *provide_child(struct tree *folder, const char *name, mode_t mode)
{
	if (xcd_equal(name, "."))
		return folder;
	if (xcd_equal(name, "..") || !S_ISDIR(folder->mode))
		return NULL;

	struct tree *child = tree_child(folder, name);
	if (child)
		return child;

	child = new_entry(name, mode);
	attach(child, folder);
	return child;
}

struct tree *tree_add(struct tree *folder, const char *path, mode_t mode, const void *data, size_t size)
{
	char names[PATH_MAX];
	char *cursor = names;
	struct tree *entry = folder;

	if (!xcd_copy(names, sizeof(names), path))
		return NULL;
	for (const char *name; entry && (name = xcd_next_word(&cursor, "/"));)
		entry = provide_child(entry, name, cursor[strspn(cursor, "/")] ? FOLDER : mode);
	if (!entry || (entry->mode & S_IFMT) != (mode & S_IFMT))
		return NULL;

	entry->mode = mode;
	if (!S_ISDIR(mode)) {
		char *content = xcalloc(size + 1, 1);

		if (size)
			memcpy(content, data, size);
		free(entry->data);
		entry->data = content;
		entry->size = size;
	}
	return entry;
}

void tree_resize(struct tree *file, size_t size)
{
	size_t kept = MIN(file->size, size);

	file->data = xreallocarray(file->data, size + 1, 1);
	memset(file->data + kept, 0, size + 1 - kept);
	file->size = size;
}

void tree_write(struct tree *file, size_t offset, const void *data, size_t size)
{
	tree_resize(file, MAX(file->size, offset + size));
	memcpy(file->data + offset, data, size);
}
