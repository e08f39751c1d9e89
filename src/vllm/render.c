/* SPDX-License-Identifier: MIT */
/* Tables and JSON for the three commands. */
#include "vllm/render.h"

#include <inttypes.h>
#include <math.h>

#include "core/base/text.h"
#include "support/render/table.h"
#include "vllm/emit.h"

static double gib(uint64_t bytes)
{
	return (double)bytes / GIB;
}

static void print_sizes(const struct vllm_answer *answer, FILE *stream)
{
	const struct vllm_model *model = &answer->model;
	const struct vllm_fit *fit = &answer->fit;

	fprintf(stream, "Model     %s, %.2f billion parameters, %s\n", model->family, (double)model->parameters / 1e9,
		*model->quantization ? model->quantization : "16-bit");
	fprintf(stream, "Weights   %.2f GiB, from %s\n", gib(model->weight_bytes),
		model->from_headers ? "the safetensors headers" : "config.json");
	if (answer->settings.tp > 1 || fit->measured)
		fprintf(stream, "          %.2f GiB on a device at TP %d\n", gib(fit->weight_bytes),
			answer->settings.tp);
	if (fit->measured) {
		fprintf(stream, "KV cache  %.2f GiB in the log: %" PRIu64, gib(fit->kv_bytes.low), fit->kv_tokens.low);
	} else {
		fprintf(stream, "Budget    %.2f GiB, which is %g of a %.2f GiB device\n", gib(fit->budget_bytes),
			answer->settings.utilization, gib(fit->device_bytes));
		fprintf(stream, "Overhead  %.1f to %.1f GiB, estimated\n", gib(fit->overhead_bytes.low),
			gib(fit->overhead_bytes.high));
		fprintf(stream, "KV cache  %.2f to %.2f GiB: %" PRIu64 " to %" PRIu64, gib(fit->kv_bytes.low),
			gib(fit->kv_bytes.high), fit->kv_tokens.low, fit->kv_tokens.high);
	}
	fprintf(stream, " tokens of %" PRIu64 " bytes\n", fit->kv_bytes_per_token);
}

void vllm_fit_print(const struct vllm_answer *answer, FILE *stream)
{
	static const char *const verdicts[] = { "Fits", "Marginal", "Does not fit" };
	enum vllm_verdict verdict = answer->fit.verdict;

	print_sizes(answer, stream);
	fprintf(stream, "\n%s at a length of %d tokens%s.\n", verdicts[verdict], answer->settings.max_length,
		verdict == VLLM_MARGINAL ? ": it starts only if the overhead is low" : "");
	if (answer->remedies.count)
		fputs("It fits with any one of:\n", stream);
	else if (verdict != VLLM_FITS)
		fputs("It needs smaller weights, a higher --gpu-memory-utilization or more devices.\n", stream);
	for (size_t i = 0; i < answer->remedies.count; i++) {
		char text[128];

		vllm_remedy_text(&answer->remedies.items[i], text, sizeof(text));
		fprintf(stream, "  %s\n", text);
	}
}

static void add_range(json_object *parent, const char *key, struct vllm_range range)
{
	json_object *object = json_add_object(parent, key);

	json_add_int(object, "low", (int64_t)range.low);
	json_add_int(object, "high", (int64_t)range.high);
}

static void add_settings(json_object *object, const struct vllm_settings *settings, int tp)
{
	json_add_int(object, "tp", tp);
	json_add_int(object, "max_model_len", settings->max_length);
	json_add_text(object, "kv_cache_dtype", vllm_kv_type_names[settings->kv_type]);
	json_add_number(object, "gpu_memory_utilization", settings->utilization);
}

static void add_remedy(json_object *list, const struct vllm_remedy *remedy)
{
	json_object *object = json_add_object(list, NULL);
	char text[128];

	vllm_remedy_text(remedy, text, sizeof(text));
	json_add_text(object, "text", text);
	json_add_amount(object, "max_model_len", remedy->max_length);
	json_add_text(object, "kv_cache_dtype", remedy->fp8 ? "fp8" : NULL);
	json_add_amount(object, "tp", remedy->tp);
	json_add_mode(object, remedy->mode);
}

void vllm_fit_json(const struct vllm_answer *answer, json_object *document)
{
	static const char *const verdicts[] = { "fits", "marginal", "does_not_fit" };
	const struct vllm_model *model = &answer->model;
	const struct vllm_fit *fit = &answer->fit;

	json_add_text(document, "fit", verdicts[fit->verdict]);
	json_add_bool(document, "measured", fit->measured);
	json_add_text(document, "family", model->family);
	json_add_text(document, "quantization", *model->quantization ? model->quantization : NULL);
	json_add_amount(document, "parameters", model->parameters);
	json_add_int(document, "vision_parameters", (int64_t)model->vision_parameters);
	json_add_amount(document, "weight_bytes", model->weight_bytes);
	json_add_text(document, "weight_source", model->from_headers ? "safetensors" : "config");
	add_settings(document, &answer->settings, answer->settings.tp);
	json_add_amount(document, "device_bytes", fit->device_bytes);
	json_add_amount(document, "device_weight_bytes", fit->weight_bytes);
	if (fit->measured)
		json_add_null(document, "overhead_bytes");
	else
		add_range(document, "overhead_bytes", fit->overhead_bytes);
	json_add_amount(document, "kv_bytes_per_token", fit->kv_bytes_per_token);
	add_range(document, "kv_bytes", fit->kv_bytes);
	add_range(document, "kv_tokens", fit->kv_tokens);

	json_object *remedies = json_add_array(document, "suggestions");
	for (size_t i = 0; i < answer->remedies.count; i++)
		add_remedy(remedies, &answer->remedies.items[i]);
}

static void add_instance_rows(struct table *table, const struct vllm_plan *plan, const struct vllm_instance *instance)
{
	for (int rank = 0; rank < instance->tp; rank++) {
		const struct vllm_device *device = vllm_instance_device(plan, instance, rank);

		table_row(table);
		if (rank == 0) {
			table_index(table, instance->port);
			table_text(table, instance->wish->name);
			table_index(table, instance->wish->settings.max_length);
			table_cell(table, "%" PRIu64 "-%" PRIu64, instance->kv_tokens.low, instance->kv_tokens.high);
			table_index(table, instance->tp);
		} else {
			table_skip(table, 5);
		}
		table_text(table, device->gpu->bdf);
		table_index(table, device->partition);
		table_cell(table, "renderD%d", device->render_minor);
	}
}

void vllm_plan_print(const struct vllm_plan *plan, FILE *stream)
{
	static const struct table_column columns[] = {
		{ "PORT" },
		{ "MODEL" },
		{ "LENGTH", COLUMN_RIGHT },
		{ "KV TOKENS", COLUMN_RIGHT },
		{ "TP", COLUMN_RIGHT },
		{ "GPU" },
		{ "PARTITION", COLUMN_RIGHT },
		{ "RENDER" },
	};
	AUTO_TABLE struct table *table = table_new(columns, ARRAY_SIZE(columns));

	fprintf(stream, "%s: %zu instance%s on %zu of %zu devices of %s\n\n",
		plan->mode.compute ? xcd_mode_text(plan->mode).text : "As the node is", plan->count,
		xcd_plural(plan->count), plan->used_devices, plan->devices.count,
		xcd_size_text(plan->devices.least_bytes).text);
	for (size_t i = 0; i < plan->count; i++)
		add_instance_rows(table, plan, &plan->instances[i]);
	table_print(table, stream);
}

static void add_instance(json_object *list, const struct vllm_plan *plan, const struct vllm_instance *instance)
{
	json_object *object = json_add_object(list, NULL);

	json_add_text(object, "name", instance->wish->name);
	json_add_int(object, "port", instance->port);
	add_settings(object, &instance->wish->settings, instance->tp);
	add_range(object, "kv_tokens", instance->kv_tokens);

	json_object *devices = json_add_array(object, "devices");
	for (int rank = 0; rank < instance->tp; rank++) {
		const struct vllm_device *device = vllm_instance_device(plan, instance, rank);
		json_object *item = json_add_object(devices, NULL);

		json_add_text(item, "bdf", device->gpu->bdf);
		json_add_index(item, "partition", device->partition);
		json_add_index(item, "render_minor", device->render_minor);
		json_add_amount(item, "memory_bytes", device->memory_bytes);
	}
}

void vllm_plan_json(const struct vllm_plan *plan, json_object *document)
{
	json_add_mode(document, plan->mode);
	json_add_bool(document, "switch_needed", !plan->devices.current);
	json_add_text(document, "vllm_version", VLLM_CHECKED_VERSION);

	json_object *instances = json_add_array(document, "instances");
	for (size_t i = 0; i < plan->count; i++)
		add_instance(instances, plan, &plan->instances[i]);
}

static double output_ratio(const struct vllm_run *run, const struct vllm_run *first)
{
	return run->total.per_second[VLLM_OUTPUT_TOKENS] / first->total.per_second[VLLM_OUTPUT_TOKENS];
}

static void add_total_row(struct table *table, const char *node, const char *gpu, const struct vllm_total *total)
{
	table_row(table);
	table_text(table, *node ? node : NULL);
	table_text(table, *gpu ? gpu : NULL);
	table_amount(table, total->instances);
	table_cell(table, "%.2f", total->per_second[VLLM_REQUESTS]);
	table_cell(table, "%.0f", total->per_second[VLLM_OUTPUT_TOKENS]);
	table_cell(table, "%.0f", total->per_second[VLLM_ALL_TOKENS]);
	if (isnan(total->worst_p99_ttft_ms))
		table_text(table, NULL);
	else
		table_cell(table, "%.0f ms", total->worst_p99_ttft_ms);
}

static void print_run(const struct vllm_run *run, FILE *stream)
{
	static const struct table_column columns[] = {
		{ "NODE" },
		{ "GPU" },
		{ "INSTANCES", COLUMN_RIGHT },
		{ "REQUESTS/S", COLUMN_RIGHT },
		{ "OUTPUT TOK/S", COLUMN_RIGHT },
		{ "ALL TOK/S", COLUMN_RIGHT },
		{ "WORST P99 TTFT", COLUMN_RIGHT },
	};
	AUTO_TABLE struct table *table = table_new(columns, ARRAY_SIZE(columns));

	fprintf(stream, "%s: %s\n", run->folder, *run->mode ? run->mode : "mode unknown");
	for (const struct vllm_total *node = run->nodes; node < run->nodes + run->node_count; node++) {
		for (const struct vllm_total *gpu = run->gpus; gpu < run->gpus + run->gpu_count; gpu++)
			if (xcd_equal(gpu->node, node->node))
				add_total_row(table, gpu->node, gpu->bdf, gpu);
		add_total_row(table, node->node, "all", node);
	}
	if (run->node_count > 1)
		add_total_row(table, "all", "all", &run->total);
	table_print(table, stream);
}

void vllm_report_print(const struct vllm_run *runs, size_t count, FILE *stream)
{
	for (size_t i = 0; i < count; i++) {
		fputs(i ? "\n" : "", stream);
		print_run(&runs[i], stream);
		if (i && isfinite(output_ratio(&runs[i], runs)))
			fprintf(stream, "\n%s gave %.2f times the output tokens per second of %s.\n", runs[i].folder,
				output_ratio(&runs[i], runs), runs->folder);
	}
}

static void add_total(json_object *object, const struct vllm_total *total)
{
	static const char *const keys[] = { "requests_per_second", "output_tokens_per_second", "tokens_per_second" };

	json_add_amount(object, "instances", total->instances);
	for (size_t i = 0; i < VLLM_RATES; i++)
		json_add_number(object, keys[i], total->per_second[i]);
	json_add_number(object, "worst_p99_ttft_ms", total->worst_p99_ttft_ms);
}

static void add_totals(json_object *list, const struct vllm_total *totals, size_t count, bool of_gpus)
{
	for (const struct vllm_total *total = totals; total < totals + count; total++) {
		json_object *object = json_add_object(list, NULL);

		json_add_text(object, "node", *total->node ? total->node : NULL);
		if (of_gpus)
			json_add_text(object, "bdf", *total->bdf ? total->bdf : NULL);
		add_total(object, total);
	}
}

void vllm_report_json(const struct vllm_run *runs, size_t count, json_object *document)
{
	json_object *list = json_add_array(document, "runs");

	for (const struct vllm_run *run = runs; run < runs + count; run++) {
		json_object *object = json_add_object(list, NULL);

		json_add_text(object, "folder", run->folder);
		json_add_text(object, "mode", *run->mode ? run->mode : NULL);
		add_total(object, &run->total);
		json_add_number(object, "output_ratio", output_ratio(run, runs));
		json_add_int(object, "failed_requests", (int64_t)run->failed_requests);
		json_add_int(object, "missing_instances", (int64_t)run->missing_instances);
		add_totals(json_add_array(object, "nodes"), run->nodes, run->node_count, false);
		add_totals(json_add_array(object, "gpus"), run->gpus, run->gpu_count, true);
	}
}
