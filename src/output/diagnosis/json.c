#include "output/diagnosis/diagnosis.h"
#include "output/json_parts.h"

static void put_time(struct buffer *out, const char *key, int64_t wall_ns)
{
	json_put_text(out, key, wall_ns == NEVER ? NULL : units_timestamp(wall_ns, false).text);
}

static void put_hosts(struct buffer *out, const struct diagnosis *diagnosis,
		      const host_indexes *hosts)
{
	json_open(out, "hosts", '[');
	vec_each (index, hosts)
		json_put_text(out, NULL, diagnosis->hosts.items[*index].name);
	json_close(out, ']');
}

static void put_strings(struct buffer *out, const char *key, const strings *list)
{
	json_open(out, key, '[');
	vec_each (text, list)
		json_put_text(out, NULL, *text);
	json_close(out, ']');
}

static void put_rail(struct buffer *out, const struct job_rail *rail)
{
	json_open(out, NULL, '{');
	json_put_text(out, "device", rail->name);
	json_put_number(out, "tx_bytes", rail->bytes[0]);
	json_put_number(out, "rx_bytes", rail->bytes[1]);
	json_put_number(out, "step_bytes", round(rail->step_bytes));
	json_put_number(out, "busy_gbps", gbps(burst_sums_rate(&rail->sums)));
	json_put_number(out, "errors", rail->errors);
	json_close(out, '}');
}

static void put_jobs(struct buffer *out, const char *key, const struct diagnosis *diagnosis)
{
	json_open(out, key, '[');
	vec_each (job, &diagnosis->jobs.all) {
		json_open(out, NULL, '{');
		json_put_text(out, "job", *job->summary.id ? job->summary.id : NULL);
		put_hosts(out, diagnosis, &job->hosts);
		json_put_raw(out, "synchronous", job->summary.is_synchronous ? "true" : "false");
		json_put_number(out, "step_s", job->summary.step_s);
		json_put_number(out, "steps", floor(fmax(job->summary.steps, 0)));
		json_put_number(out, "busy_share", job->summary.busy_share);
		json_put_number(out, "busy_gbps", gbps(job->summary.busy_per_s));
		json_open(out, "rails", '[');
		vec_each (rail, &job->rails)
			put_rail(out, rail);
		json_close(out, ']');
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void put_suspect(struct buffer *out, const struct suspect *suspect)
{
	json_open(out, NULL, '{');
	for (enum suspect_text i = 0; i < SUSPECT_NEIGHBOR; i++)
		json_put_text(out, suspect_texts[i].key, suspect->text[i]);
	if (suspect->text[SUSPECT_NEIGHBOR]) {
		json_open(out, "neighbor", '{');
		for (enum suspect_text i = SUSPECT_NEIGHBOR; i <= SUSPECT_NEIGHBOR_PORT; i++)
			json_put_text(out, suspect_texts[i].key, suspect->text[i]);
		json_close(out, '}');
	} else {
		json_put_raw(out, "neighbor", "null");
	}
	for (enum suspect_number i = 0; i < SUSPECT_NUMBER_COUNT; i++)
		json_put_number(out, suspect_numbers[i].key,
				suspect->number[i] >= 0 ? (double)suspect->number[i] : UNKNOWN);
	json_close(out, '}');
}

static void put_lost_switch(struct buffer *out, const struct diagnosis *diagnosis,
			    const struct episode *episode, const char *why)
{
	struct suspect suspect = { {
		[SUSPECT_HOST] = diagnosis->hosts.items[episode->lost_switch - 1].name,
		[SUSPECT_GUID] = (char *)entity_fact(episode->finding.entity, FACT_NEIGHBOR_ID),
		[SUSPECT_WHY] = (char *)why,
		[SUSPECT_ACTION] = (char *)episode_hint(episode),
	} };

	array_each (number, suspect.number)
		*number = -1;
	put_suspect(out, &suspect);
}

static void put_episode(struct buffer *out, const struct diagnosis *diagnosis,
			const struct episode *episode)
{
	const struct finding *finding = &episode->finding;
	struct buffer message = { 0 };

	json_open(out, NULL, '{');
	json_put_text(out, "id", finding_name(finding));
	json_put_text(out, "severity", severity_name(finding->severity));
	put_time(out, "since", finding->since_wall_ns);
	put_time(out, "until", episode->until_wall_ns);
	put_hosts(out, diagnosis, &episode->hosts);
	put_strings(out, "devices", &episode->devices);
	json_open(out, "suspects", '[');
	for (size_t i = 0; finding->job && i < finding->job->suspects.count; i++)
		put_suspect(out, &finding->job->suspects.items[i]);
	episode_put_message(&message, diagnosis, episode, false);
	if (episode->lost_switch)
		put_lost_switch(out, diagnosis, episode, buffer_string(&message));
	json_close(out, ']');
	json_put_text(out, "message", buffer_string(&message));
	json_put_text(out, "hint", episode_hint(episode));
	out->failed |= message.failed;
	buffer_free(&message);
	json_put_evidence(out, finding);
	json_close(out, '}');
}

static void put_outliers(struct buffer *out, const struct diagnosis *diagnosis)
{
	json_open(out, "outliers", '[');
	vec_each (own, &diagnosis->outliers) {
		json_open(out, NULL, '{');
		json_put_text(out, "host", diagnosis->hosts.items[own->host].name);
		json_put_text(out, "device", port_rail_name(own->finding.entity));
		json_put_text(out, "counter", finding_counter(&own->finding)->key);
		json_put_integer(out, "total", (wide_count)own->finding.evidence[0]);
		json_put_integer(out, "usual", (wide_count)own->finding.evidence[1]);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void put_all_hosts(struct buffer *out, const char *key, const struct diagnosis *diagnosis,
			  bool only_unread)
{
	json_open(out, key, '[');
	vec_each (host, &diagnosis->hosts)
		if (*host->name && (host->was_unread || !only_unread))
			json_put_text(out, NULL, host->name);
	json_close(out, ']');
}

void diagnosis_write_json(const struct diagnosis *diagnosis, const struct diagnosis *against,
			  struct buffer *out)
{
	strings unseen = { 0 };

	json_open(out, NULL, '{');
	json_put_integer(out, "version", JSON_VERSION);
	json_put_text(out, "type", "diagnosis");
	json_put_text(out, "source", host_source_name(&diagnosis->source));
	put_time(out, "from", diagnosis->from_wall_ns);
	put_time(out, "to", diagnosis->to_wall_ns);
	put_all_hosts(out, "hosts", diagnosis, false);
	put_all_hosts(out, "unread_hosts", diagnosis, true);
	put_jobs(out, "jobs", diagnosis);
	if (against)
		put_jobs(out, "against", against);
	json_open(out, "episodes", '[');
	vec_each (episode, &diagnosis->episodes.all)
		put_episode(out, diagnosis, episode);
	json_close(out, ']');
	put_outliers(out, diagnosis);
	out->failed |= diagnosis_list_unseen(diagnosis, against, &unseen) != 0;
	put_strings(out, "unseen", &unseen);
	strings_free(&unseen);
	buffer_text(out, "}\n");
}
