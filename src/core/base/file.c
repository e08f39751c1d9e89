/* SPDX-License-Identifier: MIT */
#include "core/base/file.h"

/* /dev/kmsg refuses a read that has no room for a whole record. */
#define LEAST_ROOM 8192

int xcd_read_all(int fd, size_t limit, char **data, size_t *size)
{
	AUTO_FREE char *buffer = NULL;
	size_t capacity = 0;
	size_t used = 0;

	for (;;) {
		if (capacity - used <= LEAST_ROOM) {
			capacity = MAX(2 * capacity, 2 * LEAST_ROOM);

			char *larger = realloc(buffer, capacity);
			if (!larger)
				return -ENOMEM;
			buffer = larger;
		}

		ssize_t count = read(fd, buffer + used, capacity - used - 1);
		/* /dev/kmsg reports overwritten records with EPIPE, and its end with EAGAIN. */
		if (count < 0 && (errno == EINTR || errno == EPIPE))
			continue;
		if (count == 0 || (count < 0 && errno == EAGAIN))
			break;
		if (count < 0)
			return xcd_errno();
		used += count;
		if (used > limit)
			return -EFBIG;
	}
	buffer[used] = '\0';
	*data = TAKE(buffer);
	if (size)
		*size = used;
	return 0;
}

int xcd_write_all(int fd, const void *data, size_t size)
{
	const char *next = data;

	while (size > 0) {
		ssize_t count = write(fd, next, size);

		if (count < 0 && errno == EINTR)
			continue;
		if (count <= 0)
			return xcd_errno();
		next += count;
		size -= count;
	}
	return 0;
}
