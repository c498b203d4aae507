/* Events and findings in every text format. */
#include "output/columns/finding.h"
#include "output/columns/gpu.h"
#include "output/columns/port.h"
#include "output/format.h"
#include "record/read/replay.h"
#include "site.h"

#include <jansson.h>

/* h0's second link goes down in its third frame, and h1 cannot be read in its third and fourth. */
static struct site *tell_story(void **state)
{
	struct site *site = *state;

	site_add(site, 2, 2);
	site_run(site, 2);
	site->hosts[0]->ports[1].attrs[ATTR_STATE] = STATE_DOWN;
	rig_counter(site->hosts[0]->ports, "out_of_buffer")->per_s = 3000;
	site->problems[1] = "=cmd, \"quoted\"";
	site_run(site, 2);
	site->problems[1] = NULL;
	site_run(site, 2);
	return site;
}

/* The caller frees the text. Samples whose number is in the set skipped get no line. */
static char *write_all(struct site *site, const struct format *format, bool only_events,
		       uint64_t skipped)
{
	struct writer writer = { format, { .events = only_events, .many_hosts = true } };
	struct cluster *cluster = cluster_new(&(struct cluster_config){ 0 });
	struct feed *feed = replay_bytes(&site->recording, cluster);
	const struct sample *sample;
	char *text;

	for (; !feed->read(feed, &sample, NULL); skipped >>= 1)
		(skipped & 1 ? writer_skip : writer_sample)(&writer, sample);
	writer_end(&writer);
	text = strdup(buffer_string(&writer.out));
	writer_free(&writer);
	replay_close(feed);
	cluster_free(cluster);
	return text;
}

static int count_in(const char *text, const char *part)
{
	int count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

static void each_event_is_written_once_in_each_format(void **state)
{
	static const struct {
		const struct format *format;
		bool only_events;
		const char *link_down, *unreachable;
	} cases[] = {
		{ &format_json, false,
		  "\"id\":\"link_down\",\"severity\":\"fault\",\"change\":\"raised\"",
		  "\"id\":\"unreachable\"" },
		{ &format_json, true, "\"id\":\"link_down\"", "\"id\":\"unreachable\"" },
		{ &format_csv, false, "raised:link_down", ":unreachable" },
		{ &format_csv, true, ",h0,hca1,1,link_down,fault,raised,", ",h1,,,unreachable," },
		{ &format_table, true, "link_down", "unreachable" },
	};
	struct site *site = tell_story(state);

	array_each (c, cases) {
		for (uint64_t skipped = 0; skipped <= 0x1ff; skipped += 0x1ff) {
			char *text = write_all(site, c->format, c->only_events, skipped);

			check(count_in(text, c->link_down) == 1, "%s in %s", c->link_down, text);
			check(count_in(text, c->unreachable) == 2, "%s in %s", c->unreachable,
			      text);
			free(text);
		}
	}
}

static void json_names_the_unread_hosts_and_the_evidence(void **state)
{
	char *text = write_all(tell_story(state), &format_json, false, 0), *rest = text;
	int unread = 0, with_evidence = 0;

	for (char *line; (line = strsep(&rest, "\n")) && *line;) {
		json_t *sample = json_loads(line, JSON_REJECT_DUPLICATES, NULL), *hosts, *ports;
		double per_s;

		check(!json_unpack(sample, "{s:o,s:o}", "unread_hosts", &hosts, "ports", &ports),
		      "%s", line);
		unread += (int)json_array_size(hosts);
		if (!json_unpack(ports, "[{s:[{s:{s:F}}]}]", "findings", "evidence", "per_s",
				 &per_s)) {
			check_equal("evidence", per_s, 3000);
			with_evidence++;
		}
		json_decref(sample);
	}
	assert_int_equal(unread, 2);
	assert_int_equal(with_evidence, 4);
	free(text);
}

static void an_events_message_stays_text_in_csv(void **state)
{
	char *text = write_all(tell_story(state), &format_csv, true, 0);

	check(strstr(text, ",\"'=cmd, \"\"quoted\"\"\","), "%s", text);
	free(text);
}

static void csv_names_the_host_of_a_port_that_has_no_row(void **state)
{
	struct site *site = *state;
	char *text;

	site_add(site, 2, 1);
	site_run(site, 1);
	site->hosts[1]->ports->attrs[ATTR_STATE] = STATE_DOWN;
	site_run(site, 1);
	site->problems[1] = "silent";
	site_run(site, 1);
	site->hosts[0]->ports->absent = true;
	site_run(site, 1);
	text = write_all(site, &format_csv, false, 0x3f);
	check(strstr(text, "raised:link_down@h1:hca0/1") &&
		      strstr(text, "noted:port_removed@hca0/1"),
	      "%s", text);
	free(text);
}

static void prometheus_counts_a_finding_that_no_scrape_saw(void **state)
{
	struct site *site = tell_story(state);
	struct writer writer = { &format_prometheus, { .many_hosts = true } };
	const char *text;

	site->hosts[0]->ports[1].attrs[ATTR_STATE] = STATE_ACTIVE;
	site_run(site, 30);
	format_prometheus.snapshot(&writer, &site->state);
	text = buffer_string(&writer.out);
	check(!strstr(text, "rdmatop_port_finding{host=\"h0\",device=\"hca1\"") &&
		      count_in(text, "\"link_down\",severity=\"fault\"} 0\n") == 3 &&
		      strstr(text,
			     "rdmatop_port_findings_total{host=\"h0\",device=\"hca1\",port=\"1\","
			     "id=\"link_down\",severity=\"fault\"} 1\n"),
	      "%s", text);
	writer_free(&writer);
}

static void every_column_has_a_name_of_its_own_and_help(void **state)
{
	const struct columns *lists[] = { columns_of_kind[KIND_PORT], columns_of_kind[KIND_NETDEV],
					  columns_of_kind[KIND_GPU],  &link_columns,
					  &process_columns,	      &qp_columns,
					  &finding_columns,	      &event_columns };

	array_each (table, lists) {
		vec_each (column, *table) {
			check(column->name && column->help, "column %td", column - (*table)->items);
			for (const struct column *other = (*table)->items; other < column; other++)
				assert_string_not_equal(other->name, column->name);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		site_test(each_event_is_written_once_in_each_format),
		site_test(json_names_the_unread_hosts_and_the_evidence),
		site_test(an_events_message_stays_text_in_csv),
		site_test(csv_names_the_host_of_a_port_that_has_no_row),
		site_test(prometheus_counts_a_finding_that_no_scrape_saw),
		cmocka_unit_test(every_column_has_a_name_of_its_own_and_help),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
