/* SPDX-License-Identifier: MIT */
/* The ROCm Validation Suite, in its wordings from 2018 on. */
#include <math.h>

#include "accept/readers/log.h"

/* How far back to look for an action, so that a flood of names cannot make reading quadratic. */
#define RECENT_ACTIONS 256

static const char *const module_names[] = {
	[RVS_GPUP] = "gpup", [RVS_GST] = "gst",	  [RVS_IET] = "iet",   [RVS_MEM] = "mem",
	[RVS_PEBB] = "pebb", [RVS_PEQT] = "peqt", [RVS_PBQT] = "pbqt",
};

enum rvs_module rvs_module_named(const char *name)
{
	for (enum rvs_module module = RVS_GPUP; module <= RVS_PBQT; module++) {
		if (xcd_equal_fold(name, module_names[module]))
			return module;
	}
	return RVS_OTHER;
}

static struct rvs_action *last_action(struct log *log)
{
	return log->action_count ? &log->actions[log->action_count - 1] : NULL;
}

static struct rvs_action *new_action(struct log *log, enum rvs_module module, const char *name, const char *line)
{
	struct rvs_action *action = APPEND(log->actions, log->action_count);

	action->module = module;
	action->place = log_place(log, line);
	xcd_copy(action->name, sizeof(action->name), name);
	return action;
}

static struct rvs_action *action_for(struct log *log, enum rvs_module module, const char *name, const char *line)
{
	for (size_t age = 1; age <= MIN(log->action_count, RECENT_ACTIONS); age++) {
		struct rvs_action *action = &log->actions[log->action_count - age];

		if (action->module == module && xcd_equal(action->name, name))
			return action;
	}
	return new_action(log, module, name, line);
}

static void add_result(struct log *log, struct rvs_action *action, struct rvs_result result, const char *line)
{
	result.place = log_place(log, line);
	*APPEND(action->results, action->result_count) = result;
}

static void note_address(struct log *log, int id, const char *cursor, const char *line)
{
	char word[XCD_BDF_SIZE];
	char bdf[XCD_BDF_SIZE];

	for (size_t i = 0; i < MIN(log->fact_count, RECENT_ACTIONS); i++) {
		if (log->facts[i].kind == FACT_KFD_ID && log->facts[i].number == id)
			return;
	}
	if (scan_word(&cursor, "] ", word, sizeof(word)) && xcd_bdf_parse(word, bdf))
		log_add_fact(log, FACT_KFD_ID, bdf, id, line);
}

/* "28851", "[GPU:: 28851]" or "[GPU:: 2 - 28851 - 0000:05:00.0]". */
static bool scan_gpu(struct log *log, const char **cursor, int *id, const char *line)
{
	if (!scan_text(cursor, "[GPU::"))
		return scan_int(cursor, id);
	if (!scan_int(cursor, id))
		return false;
	if (scan_text(cursor, "-") && scan_int(cursor, id) && scan_text(cursor, "-"))
		note_address(log, *id, *cursor, line);
	return scan_past(cursor, "]");
}

static bool scan_flag(const char **cursor, bool *value)
{
	scan_text(cursor, ":");
	*value = scan_text(cursor, "TRUE") || scan_text(cursor, "true");
	return *value || scan_text(cursor, "FALSE") || scan_text(cursor, "false");
}

/* GST and IET: "met: TRUE", "met :TRUE" or "pass: TRUE" at the end of a line. */
static void read_stress(struct log *log, struct rvs_action *action, const char *cursor, const char *line)
{
	struct rvs_result result = { RVS_VERDICT, .peer = -1, .value = NAN, .target = NAN };
	const char *flag = cursor;

	if (!scan_past(&flag, " met") && !scan_past(&flag, " pass"))
		return;
	if (!scan_flag(&flag, &result.good) || !scan_gpu(log, &cursor, &result.gpu, line))
		return;
	if (scan_text(&cursor, "GFLOPS") || scan_text(&cursor, "Gflop:"))
		scan_number(&cursor, &result.value);
	if (scan_text(&cursor, "Target") && scan_past(&cursor, ":"))
		scan_number(&cursor, &result.target);
	add_result(log, action, result, line);
}

static void read_properties(struct log *log, struct rvs_action *action, const char *cursor, const char *line)
{
	struct rvs_result result = { RVS_VERDICT, true, .peer = -1, .value = NAN };

	if (!scan_gpu(log, &cursor, &result.gpu, line))
		return;
	for (size_t age = 1; age <= MIN(action->result_count, XCD_MAX_GPUS); age++) {
		if (action->results[action->result_count - age].gpu == result.gpu)
			return;
	}
	add_result(log, action, result, line);
}

static void read_memory(struct log *log, struct rvs_action *action, const char *cursor, const char *line)
{
	struct rvs_result result = { RVS_BANDWIDTH, true, .gpu = -1, .peer = -1 };
	int number;

	if (scan_text(&cursor, "Number of errors")) {
		if (!scan_text(&cursor, ":") || !scan_int(&cursor, &number) || number > 0)
			log_mark(log, &action->error, line);
	} else if (strstr(cursor, "ERROR") || strstr(cursor, "FAIL")) {
		log_mark(log, &action->error, line);
	} else if (scan_text(&cursor, "Test") && scan_int(&cursor, &number) && number <= RVS_MEMORY_TESTS &&
		   scan_text(&cursor, ":")) {
		if (scan_text(&cursor, "PASS"))
			(*cursor ? action->memory_skips : action->memory_passes)[number]++;
		else if (scan_past(&cursor, "bandwidth =") && scan_number(&cursor, &result.value) &&
			 starts_with(cursor, "GB/s"))
			add_result(log, action, result, line);
	}
}

static void read_qualification(struct log *log, struct rvs_action *action, const char *cursor, const char *line)
{
	struct rvs_result result = { RVS_VERDICT, .gpu = -1, .peer = -1, .value = NAN };

	if (scan_flag(&cursor, &result.good))
		add_result(log, action, result, line);
}

static bool scan_cpu_and_gpu(struct log *log, const char **cursor, struct rvs_result *result, const char *line)
{
	bool bracketed = scan_text(cursor, "[CPU::");

	if (!scan_int(cursor, &result->peer) || (bracketed && !scan_text(cursor, "]")) ||
	    !scan_gpu(log, cursor, &result->gpu, line))
		return false;

	/* An old line of distances has the GPU's node before its id. */
	scan_int(cursor, &result->gpu);
	return true;
}

static bool scan_rate(const char *cursor, double *value)
{
	const char *start = strstr(cursor, " GBps");

	while (start && start > cursor && start[-1] != ' ')
		start--;
	return start && scan_number(&start, value);
}

/* PEBB and PBQT. */
static void read_link(struct log *log, struct rvs_action *action, const char *cursor, const char *line)
{
	struct rvs_result result = { RVS_ROUTE, true, .value = NAN };
	const char *counter = cursor;
	int index;

	if (scan_text(&counter, "[") && scan_int(&counter, &index) && scan_text(&counter, "/") &&
	    scan_int(&counter, &action->announced) && scan_text(&counter, "]")) {
		result.kind = RVS_BANDWIDTH;
		cursor = counter;
	}
	if (action->module == RVS_PEBB
		    ? !scan_cpu_and_gpu(log, &cursor, &result, line)
		    : !scan_gpu(log, &cursor, &result.gpu, line) || !scan_gpu(log, &cursor, &result.peer, line) ||
			      result.gpu == result.peer)
		return;
	if (result.kind == RVS_BANDWIDTH) {
		if (!scan_rate(cursor, &result.value)) {
			if (strstr(cursor, "(not measured)"))
				log_mark(log, &action->unmeasured, line);
			return;
		}
		result.good = result.value > 0;
	} else if (!(scan_text(&cursor, "peers") ? scan_flag(&cursor, &result.good)
						 : starts_with(cursor, "distance:"))) {
		return;
	}
	add_result(log, action, result, line);
}

static const struct {
	const char *word;
	enum rvs_module module;
	void (*read)(struct log *log, struct rvs_action *action, const char *cursor, const char *line);
} bodies[] = {
	{ "gpup ", RVS_GPUP, read_properties },	   { "gst ", RVS_GST, read_stress },
	{ "iet ", RVS_IET, read_stress },	   { "mem ", RVS_MEM, read_memory },
	{ "peqt ", RVS_PEQT, read_qualification }, { "pcie-bandwidth", RVS_PEBB, read_link },
	{ "p2p-bandwidth", RVS_PBQT, read_link },  { "p2p ", RVS_PBQT, read_link },
};

/* Newer lines of GST and IET do not name their module. */
static void read_unnamed(struct log *log, const char *name, const char *cursor, const char *line)
{
	struct rvs_action *action = last_action(log);

	if (!action || !xcd_equal(action->name, name)) {
		bool computes = strstr(cursor, "GFLOPS") || strstr(cursor, "ramp up");

		if (!computes && !strstr(cursor, "Power") && !strstr(cursor, " pass") && !strstr(cursor, " met"))
			return;
		action = action_for(log, computes ? RVS_GST : RVS_IET, name, line);
	}

	/* Most lines are samples, which end in a number. */
	if ((action->module == RVS_GST || action->module == RVS_IET) && !xcd_is_digit(cursor[strlen(cursor) - 1]))
		read_stress(log, action, cursor, line);
}

static void read_message(struct log *log, const char *cursor, bool is_result, const char *line)
{
	char name[64];

	if (scan_text(&cursor, "Action name") && scan_text(&cursor, ":")) {
		new_action(log, RVS_OTHER, skip_blanks(cursor), line);
		return;
	}
	if (scan_text(&cursor, "Module name") && scan_text(&cursor, ":")) {
		if (log->action_count && last_action(log)->module == RVS_OTHER)
			last_action(log)->module = rvs_module_named(skip_blanks(cursor));
		return;
	}

	bool bracketed = scan_text(&cursor, "[");
	if (!scan_word(&cursor, bracketed ? "]" : " ", name, sizeof(name)) || !*cursor++)
		return;
	if (is_result && starts_with(cursor, "[GPU::")) {
		read_unnamed(log, name, cursor, line);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(bodies); i++) {
		/* INFO lines repeat the results, except that only they show the errors of MEM. */
		if ((is_result || bodies[i].module == RVS_MEM) && scan_text(&cursor, bodies[i].word)) {
			bodies[i].read(log, action_for(log, bodies[i].module, name, line), cursor, line);
			return;
		}
	}
}

/* An error belongs to the module that it names, or else to the one that was running or meant to. */
static void read_error(struct log *log, const char *cursor, const char *line)
{
	struct rvs_action *last = last_action(log);
	enum rvs_module module = RVS_OTHER;
	char word[16];

	if (scan_text(&cursor, "[") && scan_word(&cursor, "]", word, sizeof(word)))
		module = rvs_module_named(word);
	if (last && (module == RVS_OTHER || module == last->module)) {
		log_mark(log, &last->error, line);
		return;
	}
	for (enum rvs_module other = RVS_GPUP; module == RVS_OTHER && other <= RVS_PBQT; other++) {
		if (log_mentions(log, module_names[other]))
			module = other;
	}
	log_mark(log, &new_action(log, module, "setup", line)->error, line);
}

static bool read_summary(struct log *log, const char *cursor, const char *line)
{
	char cells[3][64] = { "" };
	size_t count = 0;

	while (count < ARRAY_SIZE(cells) && scan_text(&cursor, "|") && scan_word(&cursor, "|", cells[count], 64))
		xcd_trim(cells[count++]);
	if (count == 2 && xcd_is_digit(*cells[1]) && xcd_equal(cells[0], "ROCm version"))
		return log_add_fact(log, FACT_ROCM, cells[1], 0, line);
	if (count == 2 && xcd_is_digit(*cells[1]) && xcd_equal(cells[0], "amdgpu version"))
		return log_add_fact(log, FACT_DRIVER_VERSION, cells[1], 0, line);
	if (count == 2 && starts_with(cells[0], "AMD Instinct"))
		return log_note_model(log, line);

	bool failed = xcd_equal(cells[2], "FAIL");
	enum rvs_module module = rvs_module_named(cells[1]);
	if (module == RVS_OTHER || (!failed && !xcd_equal(cells[2], "PASS")))
		return false;

	/* The summary cuts a long name short. */
	struct rvs_action *action = NULL;
	for (size_t age = 1; age <= MIN(log->action_count, RECENT_ACTIONS); age++) {
		struct rvs_action *other = &log->actions[log->action_count - age];

		if (other->module == module && !other->summary.file && starts_with(other->name, cells[0]) &&
		    (!action || xcd_equal(other->name, cells[0]) || !xcd_equal(action->name, cells[0])))
			action = other;
	}
	action = action ?: new_action(log, module, cells[0], line);
	action->summary = log_place(log, line);
	if (failed)
		log_mark(log, &action->error, line);
	return true;
}

/* "0000:05:00.0 - GPU[ 2 - 28851] AMD Instinct MI300X (Device 29857)", from rvs -g. */
static bool read_listing(struct log *log, const char *line)
{
	const char *cursor = line;
	int node;
	int id;

	if (!scan_past(&cursor, " - GPU[") || !scan_int(&cursor, &node) || !scan_text(&cursor, "-") ||
	    !scan_int(&cursor, &id))
		return false;
	note_address(log, id, line, line);
	log_note_model(log, line);
	return log_add_fact(log, FACT_DRIVER_GPU, "rvs -g", 0, line);
}

bool read_rvs(struct log *log, const char *line)
{
	const char *cursor = line;
	bool is_result = scan_text(&cursor, "[RESULT]");

	if (is_result || scan_text(&cursor, "[INFO ") || scan_text(&cursor, "[ERROR ")) {
		if (!is_result && !scan_text(&cursor, "]"))
			return false;
		cursor = strchr(cursor, ']');
		if (cursor && line[1] == 'E')
			read_error(log, cursor + 1, line);
		else if (cursor)
			read_message(log, cursor + 1, is_result, line);
		return true;
	}
	if (scan_text(&cursor, "RVS-ERROR")) {
		read_error(log, cursor, line);
		return true;
	}
	if (*line == '|')
		return read_summary(log, line, line);
	return xcd_is_digit(*line) && read_listing(log, line);
}
