#include "prometheus/source.h"
#include "prometheus/fetcher.h"
#include "prometheus/notes.h"
#include "util/clock.h"

/* The screen reads GPUs unasked on up to this many hosts. */
#define MOST_SEARCHED_HOURS 48
#define MOST_VIEWED_GPU_HOSTS 1024

#define LEAST_LOOK_BACK_INTERVALS 4

struct prom_source {
	struct prom_fetcher fetcher;
	struct period period;
	strings unseen;
};

static void list_portless(const struct prom_fleet *fleet, strings *sentences)
{
	prom_names hosts = { 0 };

	vec_each (name, &fleet->portless)
		vec_push(&hosts, *name);
	prom_add_sentence(
		sentences, "node_exporter shows no ports on ", &hosts,
		", left out here: either there is no adapter, or the infiniband collector fails");
}

static int refuse_empty(const struct prom_source *source, const struct prom_config *config,
			struct period period, struct error *error)
{
	const char *advice = "it must scrape node_exporter, rdma_exporter, AWS's EFA exporter or "
			     "rdmatop --listen";
	strings portless = { 0 };

	list_portless(&source->fetcher.fleet, &portless);
	if (portless.count)
		advice = *portless.items;
	else if (*config->matchers)
		advice = "check the labels and values of --match, or try without it";
	else if (config->hosts->count)
		advice = "check their names against the list that --inventory gives for all hosts";
	error_set(error, 0, "%.200s has no RDMA metrics%s%s from %s to %s; %s", config->url,
		  config->hosts->count ? " of these hosts" : "",
		  *config->matchers ? " that fit --match" : "",
		  units_local_time(period.from_ns).text, units_local_time(period.to_ns).text,
		  advice);
	strings_free(&portless);
	return -ENOMSG;
}

/* The period may begin before the server's samples do, so it is also searched from its end. */
static int find_hosts(struct prom_source *source, const struct prom_config *config,
		      struct period period, struct error *error)
{
	struct prom_fetcher *fetcher = &source->fetcher;
	struct period first = { period.from_ns - 2 * PROM_SEARCH_NS,
				MIN(period.from_ns + PROM_SEARCH_NS + 60 * NS_PER_S,
				    clock_wall_ns()) };
	int64_t left_ns = period.to_ns;
	int err = prom_fetcher_search(fetcher, first, error);

	for (int hours = 0; hours < MOST_SEARCHED_HOURS && !err && !fetcher->fleet.interval_ns &&
			    left_ns > first.to_ns;
	     hours++) {
		struct period hour = { MAX(first.to_ns, left_ns - 3600 * NS_PER_S), left_ns };

		err = prom_fetcher_search(fetcher, hour, error);
		left_ns = hour.from_ns;
	}
	/* The message names the time that was asked for, as far as that was searched. */
	if (left_ns > first.to_ns)
		period.from_ns = left_ns;
	else if (period.from_ns == period.to_ns)
		period.from_ns = first.from_ns;
	if (!err && !fetcher->fleet.interval_ns)
		return refuse_empty(source, config, period, error);
	return err;
}

static int find_past(struct prom_source *source, const struct prom_config *config,
		     struct error *error)
{
	int64_t now_ns = clock_wall_ns(), present_ns;
	struct period *period = &source->period;
	struct error sentence;
	int err = period_find_until_now(period, &config->from, &config->to, now_ns, error);

	if (err)
		return err;
	if (!config->from.kind)
		period->from_ns = MIN(period->to_ns, now_ns) - PROM_SEARCH_NS;
	error_set(&sentence, 0, "the time up to %s has not come yet",
		  units_local_time(period->to_ns).text);
	if (config->to.kind && period->to_ns > now_ns + 60 * NS_PER_S && !config->is_viewed)
		strings_add(&source->unseen, sentence.text);
	period->to_ns = MIN(period->to_ns, now_ns);
	err = find_hosts(source, config, *period, error);
	present_ns = prom_fetcher_present_ns(&source->fetcher);
	period->to_ns = config->is_viewed ? NEVER : MIN(period->to_ns, present_ns);
	return err;
}

static int find_present(struct prom_source *source, const struct prom_config *config,
			struct error *error)
{
	struct prom_fetcher *fetcher = &source->fetcher;
	int64_t now_ns = clock_wall_ns(), interval_ns, present_ns;
	int err = find_hosts(source, config, (struct period){ now_ns, now_ns }, error);

	interval_ns = fetcher->fleet.interval_ns;
	present_ns = prom_fetcher_present_ns(fetcher);
	/* Each host's latest whole sample begins within the last two intervals. */
	source->period = (struct period){
		present_ns - (config->is_viewed ? fetcher->state.lead_ns : 2 * interval_ns), NEVER
	};
	if (config->look_back_ns)
		source->period =
			(struct period){ present_ns - MAX(config->look_back_ns,
							  LEAST_LOOK_BACK_INTERVALS * interval_ns),
					 present_ns };
	return err;
}

int prom_source_open(struct prom_source **out, const struct prom_config *config,
		     struct error *error)
{
	struct prom_source *source = allocated(calloc(1, sizeof(*source)));
	struct prom_fetcher *fetcher = &source->fetcher;
	int err = error_system(error, prom_fetcher_init(fetcher), "cannot start");

	fetcher->is_viewed = config->is_viewed;
	fetcher->tell = config->tell;
	fetcher->server.url = config->url;
	fetcher->server.stop_fd = config->stop_fd;
	fetcher->fleet.matchers = config->matchers;
	fetcher->fleet.listed = config->hosts;
	fetcher->fleet.most_gpu_hosts = config->wants_gpus  ? SIZE_MAX
					: config->is_viewed ? MOST_VIEWED_GPU_HOSTS
							    : 0;
	fetcher->framer.is_past = config->from.kind || config->to.kind;
	fetcher->state.began_at_present = !fetcher->framer.is_past;
	filter_copy(&fetcher->framer.filter, config->filter);
	if (!err && config->curl_config)
		err = prom_server_read_curl_config(&fetcher->server, config->curl_config, error);
	if (!err)
		err = (fetcher->framer.is_past ? find_past : find_present)(source, config, error);
	if (err) {
		prom_source_close(source);
		return err;
	}

	prom_fetcher_start(fetcher, source->period);
	*out = source;
	return 0;
}

void prom_source_close(struct prom_source *source)
{
	if (!source)
		return;
	prom_fetcher_free(&source->fetcher);

	strings_free(&source->unseen);
	free(source);
}

struct frame_stream *prom_source_stream(struct prom_source *source)
{
	return &source->fetcher.stream;
}

struct period prom_source_period(const struct prom_source *source)
{
	return source->period;
}

void prom_source_conclude(struct prom_source *source, struct prom_report *report)
{
	const struct prom_fleet *fleet = &source->fetcher.fleet;
	const struct prom_framer *framer = &source->fetcher.framer;
	prom_names twice = { 0 };

	prom_fetcher_stop(&source->fetcher);
	vec_each (host, &fleet->hosts)
		strings_add(&report->hosts, host->name);
	for (size_t i = 0; i < framer->hosts.count; i++) {
		const struct prom_framed_host *own = &framer->hosts.items[i];

		if (own->pace.has_rival && !(own->shape && own->shape->key.namesakes))
			vec_push(&twice, fleet->hosts.items[i].name);
	}
	strings_add_all(&report->unseen, &source->unseen);
	list_portless(fleet, &report->warnings);
	prom_add_sentence(
		&report->warnings, "the server has the series of ", &twice,
		" twice, as from two replicas or jobs: one set is read, and --match can choose it");
}

void prom_report_free(struct prom_report *report)
{
	strings_free(&report->hosts);
	strings_free(&report->warnings);
	strings_free(&report->unseen);
}
