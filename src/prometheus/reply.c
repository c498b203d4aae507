/*
 * The reply to a query, which is read a series at a time:
 *
 *	{"status":"success","data":{"result":[{"metric":{"port":"1"},"values":[[17.5,"42"]]}]}}
 */
#include "prometheus/server.h"
#include "util/json_scanner.h"

#define LATEST_S 4e9

const char *prom_series_label(const struct prom_series *series, const char *name)
{
	vec_each (label, &series->labels)
		if (*label->name == *name && !strcmp(label->name, name))
			return label->value;
	return "";
}

/* Samples out of order are dropped, as are the repeats that VictoriaMetrics can hold. */
static void read_sample(struct json_scanner *in, struct prom_series *series)
{
	size_t count = series->times_ns.count;
	double time_s, value;
	int64_t time_ns;
	char *text, *end;

	json_expect(in, '[');
	time_s = json_scan_number(in);
	json_expect(in, ',');
	text = json_scan_string(in);
	json_expect(in, ']');
	value = json_read_double(text, &end);
	if (end == text || *end || !(time_s > 0 && time_s < LATEST_S)) {
		json_fail(in);
		return;
	}
	time_ns = (int64_t)(time_s * 1e3 + 0.5) * NS_PER_MS;
	if (count && time_ns <= series->times_ns.items[count - 1])
		return;
	vec_push(&series->times_ns, time_ns);
	vec_push(&series->values, value);
}

static void read_labels(struct json_scanner *in, struct prom_series *series)
{
	for (json_enter(in, '{'); json_has_more(in, '}');) {
		const char *name = json_scan_key(in);

		vec_push(&series->labels, (struct prom_label){ name, json_scan_string(in) });
	}
}

static void read_series(struct json_scanner *in, struct prom_series *series)
{
	series->labels.count = series->times_ns.count = series->values.count = 0;
	for (json_enter(in, '{'); json_has_more(in, '}');) {
		const char *key = json_scan_key(in);

		if (!strcmp(key, "metric"))
			read_labels(in, series);
		else if (!strcmp(key, "value"))
			read_sample(in, series);
		else if (!strcmp(key, "values"))
			for (json_enter(in, '['); json_has_more(in, ']');)
				read_sample(in, series);
		else
			json_skip(in);
	}
}

static void read_data(struct json_scanner *in, struct prom_series *series, prom_series_fn *take,
		      void *context)
{
	for (json_enter(in, '{'); json_has_more(in, '}');) {
		if (strcmp(json_scan_key(in), "result") != 0 || json_peek(in) != '[') {
			json_skip(in);
			continue;
		}
		for (json_enter(in, '['); json_has_more(in, ']');) {
			read_series(in, series);
			if (!in->failed && series->values.count)
				take(context, series);
		}
	}
}

int prom_read_reply(char *text, struct prom_series *scratch, prom_series_fn *take, void *context,
		    struct error *error)
{
	const char *status = "", *message = "it gave no reason", *partial = NULL;
	struct json_scanner in = { text };

	for (json_enter(&in, '{'); json_has_more(&in, '}');) {
		const char *key = json_scan_key(&in);
		char first = json_peek(&in);

		if (!strcmp(key, "isPartial") && first == 't')
			partial = "some of its stores did not answer";
		if (!strcmp(key, "status") && first == '"')
			status = json_scan_string(&in);
		else if ((!strcmp(key, "error") || !strcmp(key, "message")) && first == '"')
			message = json_scan_string(&in);
		else if (!strcmp(key, "data") && first == '{')
			read_data(&in, scratch, take, context);
		else if (!strcmp(key, "warnings") && first == '[')
			for (json_enter(&in, '['); json_has_more(&in, ']');)
				partial = json_scan_string(&in);
		else
			json_skip(&in);
	}
	if (in.failed || json_peek(&in))
		return -EBADMSG;
	if (strcmp(status, "success") != 0)
		return error_set(error, -EREMOTE, "%.600s", message);
	/* What is left out of an answer would look like a dead rack. */
	return partial ? error_set(error, -EREMOTE, "the answer is partial: %.600s", partial) : 0;
}
