/* The session's side of --prometheus. */
#include "cli/session.h"
#include "cli/signals.h"

static void tell_wait(const char *why)
{
	fprintf(stderr, "rdmatop: warning: %s\n", why);
}

static int take_sample(struct observer *observer, const struct sample *sample)
{
	prom_notes_add(&container_of(observer, struct session, notes_observer)->notes, sample);
	return 0;
}

void prometheus_notes_observe(struct session *session)
{
	session->notes_observer.sample = take_sample;
	cluster_observe(session->cluster, &session->notes_observer);
}

/* A diagnosis lists the limits among what it could not see. */
void prometheus_notes_conclude(struct session *session)
{
	const struct plan *plan = session->plan;

	prom_notes_conclude(&session->notes, plan->asks_for_gpus, &session->unseen);
	vec_each (sentence, &session->notes.limits)
		if (plan->check && plan->prints && plan->product != PRODUCT_DIAGNOSIS)
			fprintf(stderr, "rdmatop: note: %s\n", *sentence);
}

int prometheus_input_open(struct session *session, struct error *error)
{
	const struct plan *plan = session->plan;
	struct prom_config config = {
		.url = plan->prometheus,
		.matchers = plan->matchers.bytes.items,
		.curl_config = plan->curl_config,
		.hosts = &plan->hosts,
		.filter = &plan->filter,
		.wants_gpus = plan->wants & WANT_GPUS,
		.is_viewed = plan->product == PRODUCT_SCREEN,
		.from = plan->from,
		.to = plan->to,
		.look_back_ns = plan->look_back_ns,
		.stop_fd = signals_fd(),
		.tell = tell_wait,
	};
	int err = prom_source_open(&session->prometheus, &config, error);

	if (err)
		return err;
	session->input.period = prom_source_period(session->prometheus);

	/* A gap within the time is told as its host's absence. */
	if (session->input.period.to_ns != NEVER)
		session->coverage.asked = session->input.period;
	session->coverage.end_slack_ns =
		3 * fetch_state_of(prom_source_stream(session->prometheus)).interval_ns / 2;
	return 0;
}

void prometheus_input_conclude(struct session *session)
{
	struct prom_report report = { 0 };

	prom_source_conclude(session->prometheus, &report);
	vec_each (name, &report.hosts)
		coverage_name_host(&session->coverage, name - report.hosts.items, *name, 0);
	vec_each (warning, &report.warnings)
		fprintf(stderr, "rdmatop: warning: %s\n", *warning);
	strings_add_all(&session->unseen, &report.unseen);
	prom_report_free(&report);
}
