/*
 * A target that is down has no marker. It still counts as a host if the others of its job have
 * ports, or if it had some an hour or a day before: a host that is seen less must not look better.
 */
#include "prometheus/search_private.h"

static const char *port_of(const char *instance)
{
	return instance + strlen(prom_address_of(instance).text);
}

/*
 * Add a target that shows no ports now, unless another of its host does. Without a job it takes the
 * interval of another, since a longer one would slow the rules of the whole fleet.
 */
static void attach_silent(struct search *search, const struct prom_series *series,
			  const struct prom_job *job)
{
	uint32_t host = search_host_for(search, series);

	if (!job && search->fleet->jobs.count)
		job = search->fleet->jobs.items;
	if (host != NOT_INDEXED && !search_has_ports(search, host))
		search_attach(search, series, host, job ? job->interval_ns : ASSUMED_INTERVAL_NS);
}

/* One job may hold all the pods of a cluster, of which only those on one port are exporters. */
static bool is_like_its_job(const struct prom_job *job, const char *instance)
{
	vec_each (other, &job->instances)
		if (strcmp(port_of(*other), port_of(*job->instances.items)) != 0)
			return true;
	return job->instances.count < 2 ||
	       !strcmp(port_of(instance), port_of(*job->instances.items));
}

static void take_dead_target(void *context, const struct prom_series *series)
{
	struct search *search = context;
	const struct prom_job *job =
		search_job_named(search->fleet, prom_series_label(series, "job"), EXPORTER_NONE);

	if (!job || prom_exporters[job->exporter].kind != KIND_PORT ||
	    !is_like_its_job(job, prom_series_label(series, "instance"))) {
		search->has_dead_stranger = true;
		return;
	}
	search->exporter = job->exporter;
	attach_silent(search, series, job);
}

/* Those that are down for all of the period, or at its end. */
static void put_dead_targets(struct buffer *query, const struct search *search)
{
	search_open_selector(query, search, "(max " BY_TARGET " (max_over_time(up");
	search_put_period(query, search);
	search_open_selector(query, search, ")) == 0 or max " BY_TARGET " (up");
	buffer_text(query, "}) == 0)");
}

static int find_down_targets(struct search *search)
{
	struct buffer query = { 0 };

	put_dead_targets(&query, search);
	return search_ask(search, &query, take_dead_target, search);
}

static void attach_marked(struct search *search, const struct found *found, const char *marker)
{
	vec_each (series, &found->series)
		if (!strcmp(prom_series_label(series, "__name__"), marker))
			attach_silent(search, series,
				      search_job_named(search->fleet,
						       prom_series_label(series, "job"),
						       search->exporter));
}

/* A whole job may be down, as a rack's is without power. Its old markers tell what it was. */
static int find_dead_strangers(struct search *search)
{
	struct buffer query = { 0 };
	struct found found = { 0 };
	strings markers = { 0 };
	int err;

	array_each (exporter, prom_exporters)
		for (const char *const *marker = exporter->markers;
		     exporter->kind == KIND_PORT && *marker; marker++)
			strings_add(&markers, *marker);
	buffer_text(&query, "count by (__name__," TARGET_LABELS ") ((");
	array_each (offset, search_offsets) {
		search_open_selector(&query, search, offset > search_offsets ? " or " : "");
		promql_put_any_of(&query, "__name__", &markers);
		buffer_printf(&query, "} offset %s", *offset);
	}
	buffer_text(&query, ") and on (instance,job) ");
	put_dead_targets(&query, search);
	buffer_text(&query, ")");
	err = search_ask(search, &query, found_keep, &found);
	vec_sort(&found.series, found_by_instance);
	array_each (exporter, search_order) {
		search->exporter = *exporter;
		for (const char *const *marker = prom_exporters[*exporter].markers; !err && *marker;
		     marker++)
			attach_marked(search, &found, *marker);
	}
	strings_free(&markers);
	found_free(&found);
	return err;
}

/* The collector fails alike for one bad file and for a host without an adapter. */
static void take_failed_collector(void *context, const struct prom_series *series)
{
	struct search *search = context;
	struct prom_fleet *fleet = search->fleet;
	const char *instance = prom_series_label(series, "instance");
	const struct prom_job *job =
		search_job_named(fleet, prom_series_label(series, "job"), EXPORTER_NODE);
	bool had_ports = *series->values.items > 0;

	search->exporter = EXPORTER_NODE;
	if (had_ports || fleet->listed->count)
		attach_silent(search, series, job);
	else if (!prom_fleet_target_of(fleet, instance, prom_series_label(series, "host")) &&
		 name_index_find(&fleet->by_address, prom_address_of(instance).text) == NOT_INDEXED)
		strings_add(&fleet->portless, search_own_name(search, series)
						      ? search_own_name(search, series)
						      : prom_address_of(instance).text);
}

/* A target's value is above 0 if it had ports an hour or a day before. */
static int find_failed_collectors(struct search *search)
{
	const char *marker = *prom_exporters[EXPORTER_NODE].markers;
	struct buffer failed = { 0 }, query = { 0 };

	search_open_selector(&failed, search,
			     "(max " BY_TARGET " (max_over_time(node_scrape_collector_success");
	buffer_text(&failed, "collector=\"infiniband\"");
	search_put_period(&failed, search);
	buffer_text(&failed, ")) == 0)");
	buffer_printf(&query, "(%s + 1 and on (instance) (count by (instance) (",
		      buffer_string(&failed));
	search_open_selector(&query, search, marker);
	buffer_text(&query, "} offset 1h) or count by (instance) (");
	search_open_selector(&query, search, marker);
	buffer_printf(&query, "} offset 1d))) or %s", buffer_string(&failed));
	buffer_free(&failed);
	strings_free(&search->fleet->portless);
	return search_ask(search, &query, take_failed_collector, search);
}

int search_dead_targets(struct search *search)
{
	int err = find_down_targets(search);

	if (!err && search->has_dead_stranger)
		err = find_dead_strangers(search);
	return err ? err : find_failed_collectors(search);
}
