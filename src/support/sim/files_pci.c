/* SPDX-License-Identifier: MIT */
/* The PCI tree. An APU sits right under a port; a discrete GPU is behind two bridges of its own. */
#include <linux/pci_regs.h>

#include "support/sim/files.h"

#define VENDOR_AMD_GPU 0x1002
#define VENDOR_AMD_CPU 0x1022
#define VENDOR_ASPEED 0x1a03

#define CLASS_VGA 0x030000
#define CLASS_DISPLAY 0x038000
#define CLASS_BRIDGE 0x060400
#define CLASS_ACCELERATOR 0x120000

#define FULL_LANES 16
#define MAX_CHAIN 4
#define CONFIG_BYTES 64 /* what a user other than root can read */

struct function {
	unsigned bus;
	const char *slot;
	unsigned vendor;
	unsigned device;
	unsigned class;
};

/* From a root port down to a device. */
struct chain {
	unsigned domain;
	unsigned numa_node;
	size_t length;
	struct function functions[MAX_CHAIN];
};

static const struct chain bmc_chain = {
	.length = 2,
	.functions = { { 0x10, "05.1", VENDOR_AMD_CPU, 0x14aa, CLASS_BRIDGE },
		       { 0x11, "00.0", VENDOR_ASPEED, 0x2000, CLASS_VGA } },
};

static struct chain chain_of(const struct sim *sim, const struct sim_gpu *gpu)
{
	struct chain chain = { .domain = gpu->domain, .numa_node = gpu->numa_node };
	unsigned class = sim_can_partition(sim->chip) ? CLASS_ACCELERATOR : CLASS_DISPLAY;
	struct function *next = chain.functions;

	if (sim->chip->is_apu) {
		*next++ = (struct function){ 0, "07.1", VENDOR_AMD_CPU, 0x14fe, CLASS_BRIDGE };
	} else {
		*next++ = (struct function){ gpu->bus & 0xe0, "01.1", VENDOR_AMD_CPU, 0x14ab, CLASS_BRIDGE };
		*next++ = (struct function){ gpu->bus - 2, "00.0", VENDOR_AMD_GPU, 0x1500, CLASS_BRIDGE };
		*next++ = (struct function){ gpu->bus - 1, "00.0", VENDOR_AMD_GPU, 0x1501, CLASS_BRIDGE };
	}
	*next++ = (struct function){ gpu->bus, "00.0", VENDOR_AMD_GPU, sim->chip->device_id, class };
	chain.length = next - chain.functions;
	return chain;
}

static struct tree *folder_of(struct sim *sim, const struct chain *chain, size_t position)
{
	struct tree *folder =
		sim_folder(sim->base.root, "sys/devices/pci%04x:%02x", chain->domain, chain->functions[0].bus);

	for (size_t i = 0; i <= position; i++)
		folder = sim_folder(folder, "%04x:%02x:%s", chain->domain, chain->functions[i].bus,
				    chain->functions[i].slot);
	return folder;
}

struct tree *sim_gpu_folder(struct sim *sim, const struct sim_gpu *gpu)
{
	struct chain chain = chain_of(sim, gpu);

	return folder_of(sim, &chain, chain.length - 1);
}

struct tree *sim_bmc_folder(struct sim *sim)
{
	return folder_of(sim, &bmc_chain, bmc_chain.length - 1);
}

static void write_config(struct tree *folder, const struct chain *chain, size_t position)
{
	const struct function *function = &chain->functions[position];
	uint8_t config[CONFIG_BYTES] = {
		[PCI_VENDOR_ID] = function->vendor & 0xff,	    [PCI_VENDOR_ID + 1] = function->vendor >> 8,
		[PCI_DEVICE_ID] = function->device & 0xff,	    [PCI_DEVICE_ID + 1] = function->device >> 8,
		[PCI_CLASS_DEVICE] = (function->class >> 8) & 0xff, [PCI_CLASS_DEVICE + 1] = function->class >> 16,
	};

	if (function->class == CLASS_BRIDGE) {
		config[PCI_HEADER_TYPE] = PCI_HEADER_TYPE_BRIDGE;
		config[PCI_PRIMARY_BUS] = function->bus;
		config[PCI_SECONDARY_BUS] = chain->functions[position + 1].bus;
		config[PCI_SUBORDINATE_BUS] = chain->functions[chain->length - 1].bus;
	}
	sim_bytes(folder, "config", config, sizeof(config));
}

static void write_chain(struct sim *sim, const struct chain *chain)
{
	struct tree *bus = sim_folder(sim->base.root, "sys/bus/pci");

	for (size_t i = 0; i < chain->length; i++) {
		const struct function *function = &chain->functions[i];
		struct tree *folder = folder_of(sim, chain, i);

		sim_file(folder, "vendor", "0x%04x\n", function->vendor);
		sim_file(folder, "device", "0x%04x\n", function->device);
		sim_file(folder, "subsystem_vendor", "0x%04x\n", function->vendor);
		sim_file(folder, "subsystem_device", "0x%04x\n", function->device);
		sim_file(folder, "revision", "0x00\n");
		sim_file(folder, "class", "0x%06x\n", function->class);
		sim_file(folder, "numa_node", "%u\n", chain->numa_node);
		sim_file(folder, "uevent", "PCI_CLASS=%X\nPCI_ID=%04X:%04X\nPCI_SLOT_NAME=%s\n", function->class,
			 function->vendor, function->device, folder->name);
		sim_write_numa_cpus(sim, chain->numa_node, folder, "local_cpulist", "local_cpus");
		write_config(folder, chain, i);
		sim_link(folder, "subsystem", bus);
		sim_link(sim_folder(bus, "devices"), folder->name, folder);
	}
	sim_folder(bus, "drivers");
}

static int full_gts(const struct sim *sim)
{
	return sim_can_partition(sim->chip) ? 32 : 16;
}

int sim_slot_lanes(const struct sim_gpu *gpu)
{
	return gpu->wear[SIM_LANES] ?: FULL_LANES;
}

int sim_slot_gts(const struct sim *sim, const struct sim_gpu *gpu)
{
	return gpu->wear[SIM_GTS] ?: full_gts(sim);
}

static void write_aer(struct tree *folder, const int *wear)
{
	sim_file(folder, "aer_dev_correctable", "RxErr 0\nBadTLP %d\nBadDLLP 0\nTOTAL_ERR_COR %d\n",
		 wear[SIM_AER_CORRECTABLE], wear[SIM_AER_CORRECTABLE]);
	sim_file(folder, "aer_dev_nonfatal", "Undefined 0\nCmpltTO %d\nTOTAL_ERR_NONFATAL %d\n", wear[SIM_AER_NONFATAL],
		 wear[SIM_AER_NONFATAL]);
	sim_file(folder, "aer_dev_fatal", "Undefined 0\nDLP %d\nTOTAL_ERR_FATAL %d\n", wear[SIM_AER_FATAL],
		 wear[SIM_AER_FATAL]);
}

/* Only the two ends of the slot's link show its faults. The GPU's own files tell of the link inside the package. */
void sim_write_pcie_links(struct sim *sim, const struct sim_gpu *gpu)
{
	static const int sound[SIM_WEAR_COUNT];
	struct chain chain = chain_of(sim, gpu);

	for (size_t i = 0; i < chain.length && !sim->chip->is_apu; i++) {
		struct tree *folder = folder_of(sim, &chain, i);
		bool at_slot = i <= 1;

		sim_file(folder, "max_link_speed", "%d.0 GT/s PCIe\n", full_gts(sim));
		sim_file(folder, "max_link_width", "%d\n", FULL_LANES);
		sim_file(folder, "current_link_speed", "%d.0 GT/s PCIe\n",
			 at_slot ? sim_slot_gts(sim, gpu) : full_gts(sim));
		sim_file(folder, "current_link_width", "%d\n", at_slot ? sim_slot_lanes(gpu) : FULL_LANES);
		write_aer(folder, i == 1 ? gpu->wear : sound);
	}
}

void sim_write_pci(struct sim *sim)
{
	for (unsigned i = 0; i < sim->gpu_count; i++) {
		struct chain chain = chain_of(sim, &sim->gpus[i]);

		write_chain(sim, &chain);
		sim_write_pcie_links(sim, &sim->gpus[i]);
	}
	if (sim->has_bmc) {
		write_chain(sim, &bmc_chain);
		sim_write_bmc_card(sim);
	}
}
