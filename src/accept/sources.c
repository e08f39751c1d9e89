/* SPDX-License-Identifier: MIT */
/* From files, folders and archives to logs, each with its step if a manifest tells of it. */
#include <archive_entry.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "accept/text.h"
#include "core/base/file.h"
#include "core/base/units.h"
#include "support/util/input.h"

#define DEEPEST_FOLDER 8
#define DEEPEST_PACKING 3
#define UTF16_LIMIT (64 * MIB)

/* An archive's logs wait in memory for its manifest, which may come last, up to this size in all. */
#define WAITING_LIMIT (32 * MIB)

struct waiting_log {
	char *name;
	char *data;
	size_t size;
};

struct waiting_room {
	struct waiting_log *logs;
	size_t count;
	size_t bytes;
	bool closed;
};

static int read_stream(struct judge *judge, struct stream *stream, const struct step *step, int depth,
		       struct xcd_error *error);

static bool is_manifest(const char *path)
{
	return xcd_equal(path, MANIFEST_NAME) || xcd_ends_with(path, "/" MANIFEST_NAME);
}

/* Whether `path` is the file that the manifest calls `name`, perhaps compressed since. */
static bool manifest_names(const struct judge *judge, const char *path, const char *name)
{
	static const char *const endings[] = { "", ".gz", ".xz", ".zst", ".bz2" };
	size_t length = strlen(judge->manifest_path) - strlen(MANIFEST_NAME);
	const char *ending =
		name && !strncmp(path, judge->manifest_path, length) ? xcd_after(path + length, name) : NULL;

	for (size_t i = 0; ending && i < ARRAY_SIZE(endings); i++) {
		if (xcd_equal(ending, endings[i]))
			return true;
	}
	return false;
}

static const struct step *step_of(const struct judge *judge, const char *path)
{
	for (size_t i = 0; judge->manifest && i < judge->manifest->step_count; i++) {
		if (manifest_names(judge, path, judge->manifest->steps[i].log))
			return &judge->manifest->steps[i];
	}
	return NULL;
}

/* What lies beside the logs but is none: reports, which quote them, and a snapshot, which the manifest sums up. */
static bool is_passed_over(const struct judge *judge, const char *path)
{
	static const char *const endings[] = { ".html", ".xml", ".md", ".yaml", ".yml", "/report.json", "/report.txt" };
	const char *name = strrchr(path, '/') + 1;

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		if (xcd_ends_with(path, endings[i]))
			return true;
	}
	return *name == '.' || starts_with(name, "README") ||
	       (judge->manifest && manifest_names(judge, path, judge->manifest->snapshot));
}

static int read_manifest(struct judge *judge, struct stream *stream, struct xcd_error *error)
{
	AUTO_FREE char *text = NULL;
	size_t size;

	if (judge->manifest)
		return xcd_fail(error, -EINVAL, "%s and %s are two runs; judge one, or use 'xcdctl fleet report'",
				judge->manifest_path, stream->name);

	int status = stream_read_all(stream, MANIFEST_SIZE_LIMIT, &text, &size, error);
	status = status ?: input_decode(stream->name, &text, &size, error);
	status = status ?: limit_json(stream->name, text, error);
	status = status ?: manifest_parse(stream->name, text, &judge->manifest, error);
	if (status != 0)
		return status;

	judge->manifest_path = xstrdup(stream->name);
	for (size_t i = 0; i < judge->manifest->step_count; i++) {
		const struct step *step = &judge->manifest->steps[i];

		if (step->stress && (step->klog_before.sequence >= 0 || step->klog_before.time_us >= 0))
			*APPEND(judge->spans, judge->kernel_options.span_count) =
				(struct klog_span){ step->name, step->klog_before, step->klog_after };
	}
	judge->kernel_options.spans = judge->spans;
	return 0;
}

static int read_utf16(struct judge *judge, struct stream *stream, const struct step *step, struct xcd_error *error)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	int status = stream_read_all(stream, UTF16_LIMIT, &text, &size, error)
			     ?: input_decode(stream->name, &text, &size, error);

	return status ?: judge_add_log(judge, stream->name, text, size, step, error);
}

static void waiting_room_clear(struct waiting_room *room)
{
	for (size_t i = 0; i < room->count; i++) {
		free(room->logs[i].name);
		free(room->logs[i].data);
	}
	free(room->logs);
}

static int admit_waiting(struct judge *judge, struct waiting_room *room, int depth, struct xcd_error *error)
{
	int status = 0;

	for (size_t i = 0; !room->closed && status == 0 && i < room->count; i++) {
		const struct waiting_log *log = &room->logs[i];
		struct stream stream = { log->name, -1, .data = log->data, .size = log->size };

		if (!is_passed_over(judge, log->name))
			status = read_stream(judge, &stream, step_of(judge, log->name), depth, error);
	}
	room->closed = true;
	return status;
}

static int read_member(struct judge *judge, struct stream *member, int64_t size, struct waiting_room *room, int depth,
		       struct xcd_error *error)
{
	if (is_manifest(member->name)) {
		if (room->closed && !judge->manifest)
			return xcd_fail(error, -EFBIG, "%s comes after more than %s of logs; unpack the archive first",
					member->name, xcd_size_text(WAITING_LIMIT).text);
		return read_manifest(judge, member, error) ?: admit_waiting(judge, room, depth, error);
	}
	if (is_passed_over(judge, member->name))
		return 0;
	if (room->closed || room->bytes + size > WAITING_LIMIT || room->count == MOST_FILES)
		return admit_waiting(judge, room, depth, error)
			       ?: read_stream(judge, member, step_of(judge, member->name), depth, error);

	struct waiting_log *log = APPEND(room->logs, room->count);
	log->name = xstrdup(member->name);

	int status = stream_read_all(member, WAITING_LIMIT, &log->data, &log->size, error);
	room->bytes += log->size;
	if (status == 0)
		log->data = xreallocarray(log->data, log->size, 1);
	return status;
}

static int read_entries(struct judge *judge, const struct unpacker *unpacker, const struct step *step, int depth,
			struct xcd_error *error)
{
	AUTO(waiting_room_clear) struct waiting_room room = { 0 };
	const struct stream *stream = unpacker->stream;
	struct archive *archive = unpacker->archive;
	struct archive_entry *entry;
	uint64_t unpacked = 0;
	int status = 0;

	while (status == 0) {
		int outcome = archive_read_next_header(archive, &entry);

		if (outcome == ARCHIVE_EOF)
			return admit_waiting(judge, &room, depth, error);
		if (outcome < ARCHIVE_WARN)
			return stream_unpack_error(stream->name, archive, error);
		if (archive_format(archive) == ARCHIVE_FORMAT_RAW)
			return read_stream(judge, &(struct stream){ stream->name, -1, archive }, step, depth, error);
		unpacked += MIN((uint64_t)MAX(archive_entry_size(entry), 0), MOST_BYTES + 1);
		if (unpacked > MOST_BYTES)
			return fail_too_large(stream->name, error);
		if (archive_file_count(archive) > MOST_FILES)
			return xcd_fail(error, -EFBIG, "%s has more than %d members", stream->name, MOST_FILES);
		if (archive_entry_filetype(entry) != AE_IFREG)
			continue;

		const char *path = archive_entry_pathname(entry) ?: "?";
		AUTO_FREE char *name = xasprintf("%s/%s", stream->name, xcd_after(path, "./") ?: path);
		status = read_member(judge, &(struct stream){ name, -1, archive }, MAX(archive_entry_size(entry), 0),
				     &room, depth, error);
	}
	return status;
}

static int read_packed(struct judge *judge, struct stream *stream, const struct step *step, int depth,
		       struct xcd_error *error)
{
	AUTO_UNPACKER struct unpacker unpacker = { 0 };

	if (depth > DEEPEST_PACKING)
		return xcd_fail(error, -EFBIG, "%s is packed more than %d deep", stream->name, DEEPEST_PACKING);

	int status = unpacker_open(&unpacker, stream, MOST_BYTES, error)
			     ?: read_entries(judge, &unpacker, step, depth, error);
	return unpacker_finish(&unpacker, status, error);
}

static bool is_utf16(const char *data, size_t size)
{
	return size >= 4 &&
	       (!memcmp(data, "\xff\xfe", 2) || !memcmp(data, "\xfe\xff", 2) ||
		(data[0] && !data[1] && data[2] && !data[3]) || (!data[0] && data[1] && !data[2] && data[3]));
}

static int read_stream(struct judge *judge, struct stream *stream, const struct step *step, int depth,
		       struct xcd_error *error)
{
	AUTO_FREE char *block = xreallocarray(NULL, BLOCK_SIZE + 1, 1);
	struct stream whole = *stream;
	size_t size;
	int status = stream_read(stream, block, BLOCK_SIZE, &size, error);

	if (status < 0)
		return status;
	if (!whole.data)
		whole = (struct stream){ stream->name, stream->fd, stream->archive, block, size };
	if (stream_is_packed(block, size))
		return read_packed(judge, &whole, step, depth + 1, error);
	if (is_utf16(block, size))
		return read_utf16(judge, &whole, step, error);

	/* A crash leaves NULs further on in a text file, but a binary one has them from the start. */
	if (memchr(block, '\0', MIN(size, 64))) {
		xcd_warn(&judge->warnings, "unrecognised_log", "%s is not text, and was passed over", stream->name);
		return 0;
	}
	return judge_read_text(judge, stream, &whole, step, block, size, error);
}

static int read_file(struct judge *judge, const char *path, struct xcd_error *error)
{
	AUTO_CLOSE int fd = xcd_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stream stream = { input_name(path), fd };

	if (fd < 0)
		return input_fail(path, xcd_errno(), error);
	if (is_manifest(path))
		return read_manifest(judge, &stream, error);
	return read_stream(judge, &stream, step_of(judge, path), 0, error);
}

/* A link is followed to a file but not to a folder, and pipes and devices are left alone. */
static int list_folder(const char *path, struct xcd_strings *files, struct xcd_strings *folders,
		       struct xcd_error *error)
{
	AUTO_DIR DIR *folder = opendir(path);
	const char *separator = xcd_ends_with(path, "/") ? "" : "/";

	if (!folder)
		return input_fail(path, xcd_errno(), error);
	for (const struct dirent *entry; (entry = readdir(folder));) {
		AUTO_FREE char *child = xasprintf("%s%s%s", path, separator, entry->d_name);
		int type = entry->d_type;
		struct stat info;

		if (type == DT_UNKNOWN && lstat(child, &info) == 0)
			type = IFTODT(info.st_mode);
		if (type == DT_LNK && stat(child, &info) == 0 && S_ISREG(info.st_mode))
			type = DT_REG;
		if (*entry->d_name != '.' && (type == DT_REG || type == DT_DIR))
			xstrings_add(type == DT_REG ? files : folders, child);
	}
	xcd_strings_sort(files);
	xcd_strings_sort(folders);
	return 0;
}

static int read_folder(struct judge *judge, const char *path, int depth, struct xcd_error *error)
{
	AUTO_STRINGS struct xcd_strings files = { 0 };
	AUTO_STRINGS struct xcd_strings folders = { 0 };

	if (depth > DEEPEST_FOLDER)
		return xcd_fail(error, -EFBIG, "%s lies more than %d folders deep", path, DEEPEST_FOLDER);

	int status = list_folder(path, &files, &folders, error);
	for (size_t i = 0; status == 0 && i < files.count; i++) {
		if (is_manifest(files.items[i]))
			status = read_file(judge, files.items[i], error);
	}
	for (size_t i = 0; status == 0 && i < files.count; i++) {
		if (!is_manifest(files.items[i]) && !is_passed_over(judge, files.items[i]))
			status = read_file(judge, files.items[i], error);
	}
	for (size_t i = 0; status == 0 && i < folders.count; i++)
		status = read_folder(judge, folders.items[i], depth + 1, error);
	return status;
}

int judge_add_path(struct judge *judge, const char *path, struct xcd_error *error)
{
	struct stat info;

	if (!xcd_equal(path, "-") && stat(path, &info) == 0 && S_ISDIR(info.st_mode))
		return read_folder(judge, path, 0, error);
	if (judge->manifest && manifest_names(judge, path, judge->manifest->snapshot))
		return 0;
	return read_file(judge, path, error);
}

int judge_add_log(struct judge *judge, const char *name, const void *data, size_t size, const struct step *step,
		  struct xcd_error *error)
{
	return read_stream(judge, &(struct stream){ name, -1, .data = data, .size = size }, step, 0, error);
}
