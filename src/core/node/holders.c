/* SPDX-License-Identifier: MIT */
#include "core/node/holders.h"

#include <inttypes.h>

#include "core/base/text.h"

#define PROCESSES XCD_KFD_DIR "/proc"
#define MOST_NAMED 4

static bool holds(struct xcd_host *host, int pid, const struct xcd_gpu *gpu)
{
	for (size_t i = 0; i < gpu->device_count; i++) {
		if (xcd_host_exists(host, PROCESSES "/%d/vram_%" PRIu64, pid, gpu->devices[i].gpu_id))
			return true;
	}
	return false;
}

void xcd_holders_find(struct xcd_host *host, const struct xcd_gpu *gpu, struct xcd_holders *holders)
{
	AUTO_STRINGS struct xcd_strings names = { 0 };

	holders->count = 0;
	xcd_host_list(host, &names, PROCESSES);
	for (size_t i = 0; i < names.count; i++) {
		struct xcd_holder holder;

		if (xcd_parse_int(names.items[i], &holder.pid) < 0 || (gpu && !holds(host, holder.pid, gpu)))
			continue;
		xcd_host_read_line(host, holder.name, sizeof(holder.name), "proc/%d/comm", holder.pid);
		if (holders->count < XCD_MAX_HOLDERS)
			holders->items[holders->count] = holder;
		holders->count++;
	}
}

void xcd_holders_text(const struct xcd_holders *holders, char *text, size_t size)
{
	size_t named = MIN(holders->count, MOST_NAMED);
	size_t parts = named + (holders->count > named);

	*text = '\0';
	for (size_t i = 0; i < named; i++) {
		xcd_append(text, size, "%spid %d", xcd_list_separator(i, parts, " and "), holders->items[i].pid);
		if (*holders->items[i].name)
			xcd_append(text, size, " (%s)", holders->items[i].name);
	}
	if (holders->count > named)
		xcd_append(text, size, " and %zu more", holders->count - named);
}
