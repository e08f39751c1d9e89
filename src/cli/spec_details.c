/* SPDX-License-Identifier: MIT */
/* xcdctl spec with operands: a column for each model. */
#include "cli/spec.h"
#include "core/base/text.h"
#include "support/render/table.h"
#include "support/util/alloc.h"

#define GIGA 1e9
#define TERA 1e12

/* One model's cell in one row. It stays empty for what is unknown or does not apply. */
struct cell {
	const struct spec_entry *entry;
	const struct xcd_model *model;
	int index; /* which store or operation the row is about */
	char text[96];
};

struct row {
	const char *label;
	void (*fill)(struct cell *cell);
	int index;
};

#define say(cell, ...) xcd_append((cell)->text, sizeof((cell)->text), __VA_ARGS__)

static void say_amount(struct cell *cell, double amount, const char *unit)
{
	if (amount > 0)
		say(cell, "%g%s", amount, unit);
}

static void say_size(struct cell *cell, uint64_t bytes)
{
	if (bytes)
		say(cell, "%s", xcd_size_text(bytes).text);
}

/* Among the figures of a partition, marks one that is not divided. */
static void say_package_scope(struct cell *cell)
{
	if (cell->entry->mode.compute && *cell->text)
		say(cell, " per package");
}

static int dies_of(const struct cell *cell)
{
	return cell->entry->figures.xcds ?: cell->model->gcds;
}

static const char *die_name(const struct cell *cell)
{
	return cell->model->xcds ? "XCD" : "GCD";
}

static void graphics(struct cell *cell)
{
	say(cell, "%s", cell->model->graphics ?: "");
}

static void architecture(struct cell *cell)
{
	say(cell, "%s", cell->model->architecture);
}

static void target(struct cell *cell)
{
	say(cell, "%s", cell->model->llvm_target);
	if (cell->model->retired_llvm_target)
		say(cell, " (once %s)", cell->model->retired_llvm_target);
}

static void gfxip(struct cell *cell)
{
	say(cell, "%d.%d", cell->model->target->gfxip_major, cell->model->target->gfxip_minor);
}

/* With index 0 the physical functions, with 1 the virtual ones. */
static void pci_ids(struct cell *cell)
{
	for (size_t i = 0; i < cell->model->pci_id_count; i++) {
		const struct xcd_pci_id *id = &cell->model->pci_ids[i];
		const char *kind = id->kind ?: "";

		if (xcd_ends_with(kind, "VF") != cell->index)
			continue;
		say(cell, "%s%04x%s", *cell->text ? ", " : "", id->device, xcd_after(kind, "HF") ? " (HF)" : "");
		if (id->revision >= 0)
			say(cell, " rev %02x", (unsigned)id->revision);
	}
}

static void mode(struct cell *cell)
{
	const struct spec_entry *entry = cell->entry;

	if (entry->mode.compute)
		say(cell, "1 of %d in %s", entry->figures.devices, xcd_mode_text(entry->mode).text);
}

static void support(struct cell *cell)
{
	const struct spec_entry *entry = cell->entry;

	if (entry->mode.compute)
		say(cell, "%s", xcd_support_name(entry->figures.support));
	if (entry->figures.min_rocm)
		say(cell, ", from ROCm %s", entry->figures.min_rocm);
}

static void dies(struct cell *cell)
{
	if (dies_of(cell))
		say(cell, "%d %s%s", dies_of(cell), die_name(cell), xcd_plural(dies_of(cell)));
	if (cell->model->pci_devices > 1)
		say(cell, ", %d PCI devices", cell->model->pci_devices);
}

static void io_dies(struct cell *cell)
{
	say_amount(cell, cell->model->io_dies, "");
	say_package_scope(cell);
}

static void cus(struct cell *cell)
{
	say_amount(cell, cell->entry->figures.cus, "");
	if (dies_of(cell) > 1)
		say(cell, " (%d per %s)", cell->entry->figures.cus / dies_of(cell), die_name(cell));
}

static void peak_clock(struct cell *cell)
{
	say_amount(cell, cell->model->clock_mhz, " MHz");
}

static void wavefront(struct cell *cell)
{
	say(cell, "%d", cell->model->wavefront);
	if (cell->model->target->widest_wavefront != cell->model->wavefront)
		say(cell, " or %d", cell->model->target->widest_wavefront);
}

static void memory(struct cell *cell)
{
	say_size(cell, cell->entry->figures.memory_bytes);
	if (cell->model->shares_host_memory)
		say(cell, "%sshared with CPU", *cell->text ? ", " : "");
}

static void bandwidth(struct cell *cell)
{
	say_amount(cell, (double)cell->model->memory_bytes_per_second / GIGA, " GB/s");
	say_package_scope(cell);
}

static void l3_cache(struct cell *cell)
{
	say_size(cell, cell->model->l3_bytes);
	say_package_scope(cell);
}

static void l2_cache(struct cell *cell)
{
	uint64_t bytes = cell->entry->figures.l2_bytes;
	int count = dies_of(cell);

	say_size(cell, bytes);
	if (bytes && count > 1)
		say(cell, " (%s per %s)", xcd_size_text(bytes / count).text, die_name(cell));
}

static void store(struct cell *cell)
{
	const struct xcd_store *copy = &cell->model->target->stores[cell->index];

	if (copy->bytes)
		say(cell, "%s per %s", xcd_size_text(copy->bytes).text, copy->scope);
}

static void power(struct cell *cell)
{
	say_amount(cell, cell->model->tdp_watts, " W");
	say_package_scope(cell);
}

static void pcie(struct cell *cell)
{
	say_amount(cell, cell->model->pcie_generation, "");
}

static void xgmi_links(struct cell *cell)
{
	say_amount(cell, cell->model->xgmi_links, "");
	say_package_scope(cell);
}

static void xgmi_link(struct cell *cell)
{
	say_amount(cell, (double)cell->model->xgmi_bytes_per_second / GIGA, " GB/s per link");
}

static void xgmi_lane(struct cell *cell)
{
	say_amount(cell, (double)cell->model->xgmi_transfers_per_second / GIGA, " GT/s per lane");
}

static void peak(struct cell *cell)
{
	uint64_t operations = xcd_model_peak(cell->model, cell->index, cell->entry->figures.cus);
	bool integer = cell->index == XCD_VECTOR_INT8 || cell->index == XCD_MATRIX_INT8;

	if (operations)
		say(cell, "%.1f %s", (double)operations / TERA, integer ? "TOPS" : "TFLOPS");
}

static const struct row rows[] = {
	{ "Graphics", graphics },
	{ "Architecture", architecture },
	{ "LLVM target", target },
	{ "GFXIP", gfxip },
	{ "PCI ids", pci_ids, 0 },
	{ "PCI ids of VFs", pci_ids, 1 },
	{ "Partition", mode },
	{ "Support", support },
	{ "Compute dies", dies },
	{ "I/O dies", io_dies },
	{ "Compute units", cus },
	{ "Peak clock", peak_clock },
	{ "Wavefront", wavefront },
	{ "Memory", memory },
	{ "Memory bandwidth", bandwidth },
	{ "L3 (Infinity Cache)", l3_cache },
	{ "L2", l2_cache },
	{ "Graphics L1", store, XCD_GRAPHICS_L1_CACHE },
	{ "L1 vector", store, XCD_L1_VECTOR_CACHE },
	{ "L1 scalar", store, XCD_L1_SCALAR_CACHE },
	{ "L1 instruction", store, XCD_L1_INSTRUCTION_CACHE },
	{ "L0 vector", store, XCD_L0_VECTOR_CACHE },
	{ "L0 scalar", store, XCD_L0_SCALAR_CACHE },
	{ "L0 instruction", store, XCD_L0_INSTRUCTION_CACHE },
	{ "LDS", store, XCD_LDS },
	{ "VGPR file", store, XCD_VGPR_FILE },
	{ "AccVGPR file", store, XCD_AGPR_FILE },
	{ "SGPR file", store, XCD_SGPR_FILE },
	{ "Peak power", power },
	{ "PCIe generation", pcie },
	{ "xGMI links", xgmi_links },
	{ "xGMI, both ways", xgmi_link },
	{ "xGMI signalling", xgmi_lane },
};

/* A row that is empty for every model is left out. */
static void add_row(struct table *table, const struct spec *spec, const struct row *row)
{
	AUTO_FREE struct cell *cells = xcalloc(spec->entry_count, sizeof(*cells));
	bool wanted = false;

	for (size_t i = 0; i < spec->entry_count; i++) {
		cells[i] = (struct cell){ &spec->entries[i], spec->entries[i].model, row->index };
		row->fill(&cells[i]);
		wanted |= *cells[i].text != '\0';
	}
	if (!wanted)
		return;

	table_row(table);
	table_text(table, row->label);
	for (size_t i = 0; i < spec->entry_count; i++)
		table_text(table, *cells[i].text ? cells[i].text : NULL);
}

void spec_print_details(const struct spec *spec)
{
	static const struct table_column labels = { "" };
	AUTO_TABLE struct table *table = table_new(&labels, 1);

	for (size_t i = 0; i < spec->entry_count; i++)
		table_add_column(table, spec->entries[i].model->name, COLUMN_WRAP);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		add_row(table, spec, &rows[i]);
	for (int operation = 0; operation < XCD_OPERATIONS; operation++)
		add_row(table, spec, &(struct row){ xcd_operation_label(operation), peak, operation });
	table_print(table, stdout);
}
