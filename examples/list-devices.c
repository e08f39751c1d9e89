/* SPDX-License-Identifier: MIT */
/*
 * Lists the devices that a HIP program would see in this environment.
 *
 *	cc list-devices.c $(pkg-config --cflags --libs libxcdctl) -o list-devices
 *	./list-devices [SYSROOT]
 */
#include <stdio.h>
#include <stdlib.h>

#include <xcdctl/xcdctl.h>

int main(int count, char **arguments)
{
	const char *rocr = getenv("ROCR_VISIBLE_DEVICES");
	const char *hip = getenv("HIP_VISIBLE_DEVICES");
	const char *cuda = getenv("CUDA_VISIBLE_DEVICES");
	const struct xcd_device *device;
	const struct xcd_gpu *gpu;
	struct xcd_error error;
	struct xcd_node *node;

	if (xcd_node_open(count > 1 ? arguments[1] : NULL, &node, &error) < 0) {
		fprintf(stderr, "%s\n", error.message);
		return EXIT_FAILURE;
	}

	for (size_t i = 0; (device = xcd_node_get_visible_device(node, rocr, hip, cuda, i, &gpu)); i++) {
		const struct xcd_model *model = xcd_gpu_get_model(gpu);

		printf("device %zu: %s %s partition %d, %d CUs\n", i, model ? xcd_model_get_name(model) : "unknown",
		       xcd_gpu_get_bdf(gpu), xcd_device_get_partition(device), xcd_device_get_cus(device));
	}
	xcd_node_close(node);
	return EXIT_SUCCESS;
}
