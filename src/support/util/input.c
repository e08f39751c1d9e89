/* SPDX-License-Identifier: MIT */
#include "support/util/input.h"

#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>

#include "core/base/file.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "support/util/alloc.h"

#define UTF8_MARK "\xef\xbb\xbf"

const char *input_name(const char *path)
{
	return xcd_equal(path, "-") ? "standard input" : path;
}

int input_fail(const char *path, int status, struct xcd_error *error)
{
	return xcd_fail(error, status == -ENOENT || status == -ENOMEM ? status : -EINVAL, "cannot read %s: %s",
			input_name(path), strerror(-status));
}

int input_require_regular(const char *path, struct xcd_error *error)
{
	struct stat info;

	if (stat(path, &info) < 0)
		return input_fail(path, xcd_errno(), error);
	return S_ISREG(info.st_mode) ? 0 : xcd_fail(error, -EINVAL, "%s is not a regular file", path);
}

/* By its mark, or by the zero half of two ASCII characters. */
static const char *utf16_encoding(const char *data, size_t size)
{
	if (size < 2)
		return NULL;
	if (memcmp(data, "\xff\xfe", 2) == 0 || (size >= 4 && data[0] && !data[1] && data[2] && !data[3]))
		return "UTF-16LE";
	if (memcmp(data, "\xfe\xff", 2) == 0 || (size >= 4 && !data[0] && data[1] && !data[2] && data[3]))
		return "UTF-16BE";
	return NULL;
}

static bool convert(const char *encoding, char **data, size_t *size)
{
	iconv_t converter = iconv_open("UTF-8", encoding);

	if ((intptr_t)converter == -1)
		return false;

	size_t room = *size / 2 * 3;
	AUTO_FREE char *converted = xcalloc(room + 1, 1);
	char *from = *data;
	char *to = converted;
	size_t left = *size;
	bool whole = iconv(converter, &from, &left, &to, &room) != (size_t)-1;

	iconv_close(converter);
	if (!whole)
		return false;
	free(*data);
	*size = to - converted;
	*data = TAKE(converted);
	return true;
}

int input_decode(const char *name, char **data, size_t *size, struct xcd_error *error)
{
	const char *encoding = utf16_encoding(*data, *size);

	if (encoding && !convert(encoding, data, size))
		return xcd_fail(error, -EBADMSG, "%s looks like UTF-16 but is damaged; save it as UTF-8", name);
	if (memchr(*data, '\0', *size))
		return xcd_fail(error, -EBADMSG, "%s is not a text file: it holds NUL bytes", name);

	char *to = *data;
	for (const char *from = xcd_after(*data, UTF8_MARK) ?: *data; *from; from++) {
		if (*from != '\r')
			*to++ = *from;
		else if (from[1] != '\n' && from[1] != '\r')
			*to++ = '\n';
	}
	*to = '\0';
	*size = to - *data;
	return 0;
}

int input_read(const char *path, size_t limit, char **data, size_t *size, struct xcd_error *error)
{
	AUTO_CLOSE int fd = xcd_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	int status = fd < 0 ? xcd_errno() : xcd_read_all(fd, limit, data, size);
	if (status == -EFBIG)
		return xcd_fail(error, status, "%s is larger than the limit of %s", input_name(path),
				xcd_size_text(limit).text);
	return status < 0 ? input_fail(path, status, error) : 0;
}

int input_read_text(const char *path, size_t limit, char **text, struct xcd_error *error)
{
	AUTO_FREE char *data = NULL;
	size_t size = 0;

	int status =
		input_read(path, limit, &data, &size, error) ?: input_decode(input_name(path), &data, &size, error);
	if (status == 0)
		*text = TAKE(data);
	return status;
}
