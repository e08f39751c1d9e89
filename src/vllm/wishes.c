/* SPDX-License-Identifier: MIT */
/* Reads and checks the models file. */
#include "vllm/wishes.h"

#include <arpa/inet.h>

#include "core/base/text.h"
#include "support/render/utf8.h"
#include "support/util/alloc.h"

#define DEFAULT_IMAGE "rocm/vllm:rocm7.0.0_vllm_0.10.2_20251006"
#define LONGEST_WORD 1024

/* Text that is to become one argument of a program, by way of YAML or a shell. */
static int check_word(const struct config *place, const char *key, const char *text, struct xcd_error *error)
{
	AUTO_FREE char *clean = utf8_repair(text);
	bool breaks_line = strstr(text, "\u2028") || strstr(text, "\u2029") || strstr(text, "\xc2\x85");

	xcd_make_printable(clean);
	if (!*text || *text == '-' || strlen(text) > LONGEST_WORD)
		return config_fail(place, error, "%s must have 1 to %d bytes and not start with '-'", key,
				   LONGEST_WORD);
	if (breaks_line || !xcd_equal(clean, text))
		return config_fail(place, error, "%s must be one line of printable UTF-8", key);
	return 0;
}

static int read_word(const struct config *map, const char *key, const char *text, char **word, struct xcd_error *error)
{
	int status = config_text(map, key, &text, error);

	if (status < 0)
		return status;
	if (!text)
		return config_fail(map, error, "%s is missing", key);
	*word = xstrdup(text);
	return check_word(config_get(map, key) ?: map, key, text, error);
}

static int read_int(const struct config *map, const char *key, int most, int *value, struct xcd_error *error)
{
	const char *text = NULL;
	int status = config_text(map, key, &text, error);

	if (status < 0 || !text)
		return status;
	if (xcd_parse_int(text, value) < 0 || *value < 1 || *value > most)
		return config_fail(config_get(map, key), error, "%s must be a whole number from 1 to %d, not '%s'", key,
				   most, text);
	return 0;
}

static int read_utilization(const struct config *map, double *value, struct xcd_error *error)
{
	const char *key = "gpu_memory_utilization";
	const char *text = NULL;
	char *end;

	int status = config_text(map, key, &text, error);
	if (status < 0 || !text)
		return status;
	*value = strtod(text, &end);
	if (*end || !(*value >= VLLM_LEAST_UTILIZATION && *value <= 1))
		return config_fail(config_get(map, key), error, "%s must be from %g to 1, not '%s'", key,
				   VLLM_LEAST_UTILIZATION, text);
	return 0;
}

static int read_kv_type(const struct config *map, int *type, struct xcd_error *error)
{
	const char *key = "kv_cache_dtype";
	const char *text = "auto";

	int status = config_text(map, key, &text, error);
	if (status < 0)
		return status;
	for (*type = 0; *type < VLLM_KV_TYPES; ++*type)
		if (xcd_equal_fold(text, vllm_kv_type_names[*type]))
			return 0;
	return config_fail(config_get(map, key), error, "%s must be auto, fp8, fp8_e4m3 or fp8_e5m2, not '%s'", key,
			   text);
}

static char *path_beside(const char *file, const char *path)
{
	const char *slash = strrchr(file, '/');

	return *path == '/' || !slash ? xstrdup(path) : xasprintf("%.*s/%s", (int)(slash - file), file, path);
}

static int read_model(const struct config *map, struct vllm_wish *wish, struct xcd_warnings *warnings,
		      struct xcd_error *error)
{
	const struct config *folder = config_get(map, "folder");
	AUTO_FREE char *given = NULL;

	if (!folder == !config_get(map, "config"))
		return config_fail(map, error, "a model needs either config (its config.json) or folder (its weights)");

	int status = read_word(map, folder ? "folder" : "config", NULL, &given, error);
	if (status < 0)
		return status;

	AUTO_FREE char *path = path_beside(map->file, given);
	AUTO_FREE char *inside = xasprintf("%s/", path);
	status = vllm_model_load(path, &wish->model, warnings, error);
	if (status < 0) {
		config_set_error(config_get(map, folder ? "folder" : "config"), error, "%s", error->message);
		return status;
	}
	if (!folder)
		return 0;

	wish->folder = realpath(inside, NULL);
	if (!wish->folder || strchr(wish->folder, ':'))
		return config_fail(folder, error, "folder must be a folder, with no ':' in its path");
	return check_word(folder, "folder", wish->folder, error);
}

static int read_wish(const struct config *map, struct vllm_wish *wish, struct xcd_warnings *warnings,
		     struct xcd_error *error)
{
	static const char *const keys[] = {
		"name",
		"config",
		"folder",
		"replicas",
		"max_model_len",
		"tp",
		"kv_cache_dtype",
		"gpu_memory_utilization",
		NULL,
	};
	struct vllm_settings *settings = &wish->settings;

	*wish = (struct vllm_wish){ .replicas = 1, .settings = VLLM_DEFAULT_SETTINGS };
	settings->tp = 0;

	int status = config_expect_keys(map, "a model", keys, error);
	status = status ?: read_word(map, "name", NULL, &wish->name, error);
	status = status ?: read_int(map, "replicas", XCD_MAX_DEVICES, &wish->replicas, error);
	status = status ?: read_int(map, "tp", VLLM_MAX_TP, &settings->tp, error);
	status = status ?: read_utilization(map, &settings->utilization, error);
	status = status ?: read_kv_type(map, &settings->kv_type, error);
	status = status ?: read_model(map, wish, warnings, error);
	settings->max_length = wish->model.max_length;
	status = status ?: read_int(map, "max_model_len", wish->model.max_length, &settings->max_length, error);
	if (status < 0 || vllm_tp_require(&wish->model, settings->tp ?: 1, error) == 0)
		return status;
	return xcd_fail(error, -EOPNOTSUPP, "%s: %s", wish->name, error->message);
}

static int read_service(const struct config *file, struct vllm_wishes *wishes, struct xcd_error *error)
{
	const char *mode = NULL;
	struct xcd_error reason;
	struct in_addr address;

	wishes->first_port = 8000;

	int status = read_word(file, "image", DEFAULT_IMAGE, &wishes->image, error);
	status = status ?: read_word(file, "listen", "127.0.0.1", &wishes->listen, error);
	status = status ?: read_int(file, "port", UINT16_MAX, &wishes->first_port, error);
	status = status ?: config_text(file, "mode", &mode, error);
	if (status < 0)
		return status;
	if (inet_pton(AF_INET, wishes->listen, &address) != 1)
		return config_fail(config_get(file, "listen"), error, "listen must be an IPv4 address, not '%s'",
				   wishes->listen);
	if (mode && xcd_mode_parse(mode, &wishes->mode, &reason) < 0)
		return config_fail(config_get(file, "mode"), error, "mode: %s", reason.message);
	return 0;
}

int vllm_wishes_read(const struct config *file, struct vllm_wishes *wishes, struct xcd_warnings *warnings,
		     struct xcd_error *error)
{
	static const char *const keys[] = { "version", "image", "listen", "port", "mode", "models", NULL };
	int instances = 0;

	int status = config_expect_keys(file, "a models file", keys, error);
	status = status ?: config_expect_version(file, 1, error);
	status = status ?: read_service(file, wishes, error);
	if (status < 0)
		return status;

	const struct config *models = config_get(file, "models");
	if (!models || models->kind != CONFIG_LIST || models->count < 1 || models->count > XCD_MAX_DEVICES)
		return config_fail(models ?: file, error, "models must be a list of 1 to %d models", XCD_MAX_DEVICES);
	for (size_t i = 0; i < models->count; i++) {
		struct vllm_wish *wish = APPEND(wishes->items, wishes->count);

		status = read_wish(models->items[i], wish, warnings, error);
		if (status < 0)
			return status;
		instances += wish->replicas;
	}
	if (wishes->first_port + instances - 1 > UINT16_MAX)
		return config_fail(config_get(file, "port") ?: file, error, "port %d leaves no room for %d replicas",
				   wishes->first_port, instances);
	return 0;
}

void vllm_wishes_clear(struct vllm_wishes *wishes)
{
	for (size_t i = 0; i < wishes->count; i++) {
		free(wishes->items[i].name);
		free(wishes->items[i].folder);
	}
	free(wishes->items);
	free(wishes->image);
	free(wishes->listen);
}
