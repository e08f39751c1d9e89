/* SPDX-License-Identifier: MIT */
/* What the PCI folders say. Each file may be missing, and a device cgroup hides none of them. */
#include "core/base/text.h"
#include "core/node/scan.h"

#define VENDOR_AMD 0x1002
#define CLASS_DISPLAY 0x03
#define CLASS_ACCELERATOR 0x12

bool xcd_pci_is_gpu(struct xcd_host *host, const char *bdf)
{
	uint64_t vendor = VENDOR_AMD;
	uint64_t class;

	xcd_host_read_u64(host, &vendor, XCD_PCI_DIR "/%s/vendor", bdf);
	if (vendor != VENDOR_AMD)
		return false;
	if (xcd_host_exists(host, XCD_DRIVER_DIR "/%s", bdf) ||
	    xcd_host_exists(host, XCD_PCI_DIR "/%s/current_compute_partition", bdf))
		return true;
	if (!xcd_host_exists(host, XCD_PCI_DIR "/%s/vendor", bdf) ||
	    xcd_host_read_u64(host, &class, XCD_PCI_DIR "/%s/class", bdf) < 0)
		return false;
	return class >> 16 == CLASS_DISPLAY || class >> 16 == CLASS_ACCELERATOR;
}

static void read_offer(struct xcd_host *host, struct xcd_gpu *gpu, const char *file)
{
	char line[128];
	char *cursor = line;

	xcd_host_read_line(host, line, sizeof(line), XCD_PCI_DIR "/%s/%s", gpu->bdf, file);
	for (const char *word; (word = xcd_next_word(&cursor, ", "));) {
		if (xcd_compute_mode_of(word))
			gpu->offered_compute |= 1U << xcd_compute_mode_of(word);
		if (xcd_memory_mode_of(word))
			gpu->offered_memory |= 1U << xcd_memory_mode_of(word);
	}
}

static void read_modes(struct xcd_host *host, struct xcd_gpu *gpu)
{
	char line[32];

	int status =
		xcd_host_read_line(host, line, sizeof(line), XCD_PCI_DIR "/%s/current_compute_partition", gpu->bdf);
	if (status == -ENOENT)
		return;
	gpu->partitionable = true;
	gpu->mode_status = status;
	gpu->mode.compute = xcd_compute_mode_of(line);

	xcd_host_read_line(host, line, sizeof(line), XCD_PCI_DIR "/%s/current_memory_partition", gpu->bdf);
	gpu->mode.memory = xcd_memory_mode_of(line);
	read_offer(host, gpu, "available_compute_partition");
	read_offer(host, gpu, "available_memory_partition");
}

static void read_first_minor(struct xcd_host *host, struct xcd_gpu *gpu)
{
	AUTO_STRINGS struct xcd_strings names = { 0 };

	xcd_host_list(host, &names, XCD_PCI_DIR "/%s/drm", gpu->bdf);
	for (size_t i = 0; i < names.count && gpu->first_render_minor < 0; i++)
		xcd_parse_int(xcd_after(names.items[i], "renderD") ?: "", &gpu->first_render_minor);
}

void xcd_gpu_read_pci(struct xcd_host *host, struct xcd_gpu *gpu)
{
	char text[PATH_MAX];
	uint64_t value;

	if (xcd_host_read_u64(host, &value, XCD_PCI_DIR "/%s/device", gpu->bdf) == 0)
		gpu->pci_id = value & 0xffff;
	if (xcd_host_read_u64(host, &value, XCD_PCI_DIR "/%s/revision", gpu->bdf) == 0)
		gpu->revision = (int)(value & 0xff);
	if (xcd_host_read_u64(host, &value, XCD_PCI_DIR "/%s/numa_node", gpu->bdf) == 0 && value <= INT_MAX)
		gpu->numa_node = (int)value;
	if (xcd_host_read_link(host, text, XCD_PCI_DIR "/%s/driver", gpu->bdf) == 0)
		gpu->bound = xcd_ends_with(text, "/amdgpu");
	read_first_minor(host, gpu);
	read_modes(host, gpu);
	gpu->bound |= gpu->partitionable || xcd_host_exists(host, XCD_DRIVER_DIR "/%s", gpu->bdf);
}

int xcd_scan_pci(struct xcd_scan *scan)
{
	AUTO_STRINGS struct xcd_strings devices = { 0 };

	if (xcd_host_list(scan->host, &devices, XCD_PCI_DIR) == -ENOMEM)
		return xcd_no_memory(&scan->error);
	scan->node.driver_loaded = xcd_host_exists(scan->host, XCD_DRIVER_DIR);

	for (size_t i = 0; i < devices.count; i++) {
		char bdf[XCD_BDF_SIZE];

		if (!xcd_bdf_parse(devices.items[i], bdf) || !xcd_pci_is_gpu(scan->host, bdf))
			continue;

		struct xcd_gpu *gpu = xcd_scan_gpu(scan, bdf);
		if (!gpu)
			return -EFBIG;
		scan->node.driver_loaded |= gpu->bound;
	}
	return 0;
}
