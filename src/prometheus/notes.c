#include "prometheus/notes.h"
#include "util/ranges.h"
#include "util/text.h"

#define MOST_NAMED_BYTES 300

void prom_add_sentence(strings *sentences, const char *before, prom_names *hosts, const char *after)
{
	struct buffer names = { 0 };
	struct error sentence;

	if (!hosts->count)
		return;
	ranges_put(&names, hosts->items, hosts->count);
	if (names.bytes.count > MOST_NAMED_BYTES)
		error_set(&sentence, 0, "%s%s and %zu more%s", before, *hosts->items,
			  hosts->count - 1, after);
	else
		error_set(&sentence, 0, "%s%s%s", before, buffer_string(&names), after);
	strings_add(sentences, sentence.text);
	buffer_free(&names);
	vec_free(hosts);
}

void prom_notes_add(struct prom_notes *notes, const struct sample *sample)
{
	const char *of_ports = fact_get(FACT_EXPORTER, sample).text,
		   *of_gpus = fact_get(FACT_GPU_EXPORTER, sample).text;
	struct prom_noted_host *host;

	if (!of_ports || sample->problem)
		return;
	host = vec_at(&notes->hosts, sample->host.index);
	memcpy(host->name, sample->host.name, sizeof(host->name));
	for (enum prom_exporter_id id = 0; id < EXPORTER_COUNT; id++)
		if (text_same(prom_exporters[id].name, of_ports) ||
		    text_same(prom_exporters[id].name, of_gpus))
			host->exporters |= 1U << id;
	host->lacks_gpus |= !of_gpus;
	host->has_namesakes |= fact_is_known(fact_get(FACT_NAMESAKES, sample));
	notes->interval_s = fmax(notes->interval_s, fact_get(FACT_SCRAPE_INTERVAL, sample).number);
}

static void list_limits(struct prom_notes *notes)
{
	struct error sentence;

	for (enum prom_exporter_id id = 0; id < EXPORTER_COUNT; id++) {
		size_t hosts = 0;

		vec_each (host, &notes->hosts)
			hosts += host->exporters >> id & 1;
		error_set(&sentence, 0, "the metrics of %s, on %zu host%s, show no %s",
			  prom_exporters[id].name, hosts, hosts > 1 ? "s" : "",
			  prom_exporters[id].lacks);
		if (hosts)
			strings_add(&notes->limits, sentence.text);
	}
	error_set(&sentence, 0,
		  "scrapes come every %s, and show no bursts, steps or processes; what happens "
		  "between two has no order",
		  units_duration(notes->interval_s).text);
	strings_add(&notes->limits, sentence.text);
}

void prom_notes_conclude(struct prom_notes *notes, bool needs_gpus, strings *unseen)
{
	prom_names namesakes = { 0 }, gpuless = { 0 };

	if (notes->hosts.count)
		list_limits(notes);
	vec_each (host, &notes->hosts) {
		if (host->has_namesakes)
			vec_push(&namesakes, host->name);
		if (needs_gpus && host->lacks_gpus)
			vec_push(&gpuless, host->name);
	}
	prom_add_sentence(unseen, "several targets go by the name of ", &namesakes,
			  ", and only one is read: choose among them with --match");
	prom_add_sentence(unseen, "the server lacks the GPUs of ", &gpuless,
			  " for all or a part of the time: it must scrape dcgm-exporter or rdmatop "
			  "--gpus, and a recording of it needs --gpus");
}

void prom_notes_free(struct prom_notes *notes)
{
	vec_free(&notes->hosts);
	strings_free(&notes->limits);
}
