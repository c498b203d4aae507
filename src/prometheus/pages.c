/*
 * Prometheus holds a whole answer in memory, at about 200 bytes a sample, and has no paging. So a
 * page is a range selector for the few hosts that make about PAGE_SAMPLES:
 *
 *	{__name__=~"up|node_infiniband_state_id|...",instance=~"a:9100|b:9100"}[600000ms]
 */
#include "prometheus/pages.h"
#include "prometheus/promql.h"

#define PAGE_SAMPLES 400000
#define MOST_PAGE_HOSTS 128
#define ASSUMED_SERIES_A_HOST 300

/* VictoriaMetrics takes queries of 16 kB, and escaping can make a name three times as long. */
#define MOST_NAME_BYTES 2500

/* A window of this many scrapes of all hosts together takes about 100 MB here. */
#define WINDOW_SCRAPES 200000
#define LEAST_SCRAPES 4
#define MOST_SCRAPES 240
#define LONGEST_WINDOW_NS (1800 * NS_PER_S)

#define PAUSE_AFTER_FAILURE_NS (100 * NS_PER_MS)
#define SUCCESSES_TO_GROW 32
#define MOST_FAILED_HOSTS 3 /* in a row; then it is the server that fails */

/* What one query asks for. */
struct page {
	uint32_t first, end; /* its hosts */
	strings metrics, instances, host_labels;
	size_t name_bytes;
};

int64_t prom_pager_window_ns(const struct prom_pager *pager)
{
	int64_t interval_ns = pager->fleet->interval_ns;
	int64_t scrapes = MIN(WINDOW_SCRAPES / (int64_t)MAX(pager->fleet->hosts.count, 1),
			      LONGEST_WINDOW_NS / interval_ns);

	return interval_ns *
	       CLAMP(scrapes, LEAST_SCRAPES,
		     (int64_t)(pager->most_scrapes ? pager->most_scrapes : MOST_SCRAPES));
}

static size_t add_once(strings *list, const char *text)
{
	if (strings_contain(list, text))
		return 0;
	strings_add(list, text);
	return strlen(text) + 1;
}

static void add_metrics(struct page *page, const struct prom_host *host)
{
	for (const struct prom_metric *metric = prom_metrics;
	     metric < prom_metrics + prom_metric_count; metric++)
		if (prom_host_uses(host,
				   metric->exporter == EXPORTER_NONE
					   ? PART_LEAD
					   : prom_host_part_of(host, metric->exporter),
				   metric))
			add_once(&page->metrics, metric->name);
}

static void gather(struct page *page, const struct prom_fleet *fleet, size_t most_hosts)
{
	const struct prom_host *before = NULL;

	/* Such as `up` has none. */
	strings_add(&page->host_labels, "");
	for (page->end = page->first;
	     page->end < MIN(fleet->hosts.count, page->first + most_hosts) &&
	     page->name_bytes < MOST_NAME_BYTES;
	     page->end++) {
		const struct prom_host *host = &fleet->hosts.items[page->end];

		if (host->exporter[PART_LEAD] == EXPORTER_NONE || host->is_ambiguous)
			continue;
		if (!before ||
		    memcmp(host->exporter, before->exporter, sizeof(host->exporter)) != 0)
			add_metrics(page, host);
		before = host;
		vec_each (index, &host->targets) {
			const struct prom_target *target = &fleet->targets.items[*index];

			if (target->host != page->end)
				continue;
			page->name_bytes += add_once(&page->instances, target->instance);
			page->name_bytes += add_once(&page->host_labels, target->host_label);
		}
	}
}

static int ask_page(struct prom_pager *pager, struct page *page, struct period period,
		    struct error *error)
{
	size_t scrapes = (size_t)((period.to_ns - period.from_ns) / pager->fleet->interval_ns) + 1;
	size_t series = pager->series_a_host ? pager->series_a_host : ASSUMED_SERIES_A_HOST;
	struct buffer query = { 0 };
	int err = 0;

	gather(page, pager->fleet,
	       CLAMP(PAGE_SAMPLES / (series * scrapes), 1,
		     pager->most_hosts ? pager->most_hosts : MOST_PAGE_HOSTS));
	buffer_printf(&query, "{%scollector=~\"infiniband|\",", pager->fleet->matchers);
	promql_put_any_of(&query, "__name__", &page->metrics);
	promql_put_any_of(&query, "instance", &page->instances);
	promql_put_any_of(&query, "host", &page->host_labels);
	buffer_text(&query, "}");
	promql_put_range(&query, period.to_ns - period.from_ns);
	pager->window->series_taken = 0;
	if (page->instances.count)
		err = prom_server_ask(pager->fleet->server, buffer_string(&query), period.to_ns,
				      prom_window_take, pager->window, error);
	for (uint32_t host = page->first; host < page->end; host++)
		(err ? prom_window_clear : prom_window_trim)(pager->window, host);
	/* A page of dead hosts says little about the next. */
	if (!err && page->end > page->first)
		pager->series_a_host =
			MAX(pager->window->series_taken / (page->end - page->first) + 1,
			    series * 3 / 4);
	buffer_free(&query);
	strings_free(&page->metrics);
	strings_free(&page->instances);
	strings_free(&page->host_labels);
	return err;
}

static void note_success(struct prom_pager *pager)
{
	if (++pager->successes % SUCCESSES_TO_GROW)
		return;
	if (pager->most_scrapes && pager->most_scrapes < MOST_SCRAPES)
		pager->most_scrapes = MIN(2 * pager->most_scrapes, MOST_SCRAPES);
	else
		pager->most_hosts = MIN(2 * pager->most_hosts, MOST_PAGE_HOSTS);
}

int prom_pager_fill(struct prom_pager *pager, struct period period, struct error *error)
{
	size_t scrapes = (size_t)((period.to_ns - period.from_ns) / pager->fleet->interval_ns);
	size_t count = pager->fleet->hosts.count, failed_hosts = 0, most_hosts = pager->most_hosts;
	struct period shortest = { period.to_ns - LEAST_SCRAPES * pager->fleet->interval_ns,
				   period.to_ns };

	for (uint32_t host = 0; host < count; host++)
		prom_window_clear(pager->window, host);
	for (uint32_t next = 0; next < count;) {
		struct page page = { next };
		int err = ask_page(pager, &page, period, error);

		if (!err) {
			note_success(pager);
			failed_hosts = 0;
			next = page.end;
			pager->on_progress(pager->context, (double)next / (double)count);
			continue;
		}
		if (err != -E2BIG)
			return err;
		if (prom_server_pause(pager->fleet->server, PAUSE_AFTER_FAILURE_NS))
			return -EINTR;
		pager->successes = 0;
		pager->most_hosts = MAX((page.end - page.first) / 2, 1);
		if (page.end - page.first > 1)
			continue;
		/* A shorter window has all the hosts fetched again, so it must be known to help. */
		if (scrapes >= 2 * (size_t)LEAST_SCRAPES)
			err = ask_page(pager, &(struct page){ next }, shortest, error);
		if (!err) {
			pager->most_scrapes = scrapes / 2;
			return -ERANGE;
		}
		if (err != -E2BIG)
			return err;
		if (++failed_hosts == MOST_FAILED_HOSTS)
			return -EIO;
		/* One bad host is no reason to ask for the others singly. */
		if (failed_hosts == 1)
			pager->most_hosts = most_hosts;
		prom_window_clear(pager->window, next++)->failure = allocated(strdup(error->text));
	}
	return 0;
}
