#include "output/report_text.h"
#include "output/columns/gpu.h"
#include "output/columns/process.h"
#include "output/grid.h"
#include "output/json_parts.h"
#include "util/median.h"
#include "util/moment.h"
#include "util/text.h"

#define WORST(subject) (&(struct findings){ (subject)->worst.items, (subject)->worst.count })

typedef const struct report_port *row;

/* With more than one, each row begins with its host. */
typedef VEC(const struct report *) reports;

static struct cell marked(row port, struct cell cell, enum flow flow)
{
	cell.footnote = flow_is_bytes(flow) && port->last.bytes_source == BYTES_NETDEV
				? FOOTNOTE_NETDEV
				: 0;
	return cell;
}

static struct cell get_label(const void *port, int unused)
{
	return cell_text(((row)port)->last.entity->label);
}

static struct cell get_device(const void *port, int unused)
{
	return cell_text(((row)port)->last.entity->text[PORT_DEVICE]);
}

static struct cell get_number(const void *port, int unused)
{
	return cell_integer(((row)port)->last.entity->number);
}

/* An amount that misses a part of the time is unknown to a program, and a lower bound to people. */
static struct cell amount_of(row port, enum flow flow, bool is_mean, enum completeness least)
{
	uint64_t amount;
	enum completeness known = report_moved(port, flow, &amount);
	struct cell cell = marked(
		port, is_mean ? cell_number(report_mean_gbps(port, flow)) : cell_integer(amount),
		flow);

	if (known == AMOUNT_PARTIAL)
		cell.footnote = FOOTNOTE_PARTIAL;
	return known >= least ? cell : cell_text(NULL);
}

static struct cell get_moved(const void *port, int flow)
{
	return amount_of(port, flow, false, AMOUNT_WHOLE);
}

static struct cell show_moved(const void *port, int flow)
{
	return amount_of(port, flow, false, AMOUNT_PARTIAL);
}

static struct cell show_mean(const void *port, int flow)
{
	return amount_of(port, flow, true, AMOUNT_PARTIAL);
}

static struct cell get_mean(const void *port, int flow)
{
	return amount_of(port, flow, true, AMOUNT_WHOLE);
}

static struct cell get_peak(const void *port, int flow)
{
	return marked(port, cell_number(report_peak_gbps(port, flow)), flow);
}

static struct cell get_bytes_source(const void *port, int unused)
{
	return cell_text(bytes_source_name(((row)port)->last.bytes_source));
}

/* The mean Gb/s of its busier direction, or UNKNOWN if a part of the time was missed. */
static double link_load_of(row port)
{
	struct cell tx = get_mean(port, FLOW_TX_BYTES), rx = get_mean(port, FLOW_RX_BYTES);

	if (tx.kind == CELL_UNKNOWN || rx.kind == CELL_UNKNOWN)
		return UNKNOWN;
	return MAX(tx.number, rx.number);
}

static struct cell get_link_share(const void *port, int unused)
{
	return marked(port, cell_number(link_load_of(port) / ((row)port)->capacity_gbps),
		      FLOW_TX_BYTES);
}

static const struct column column[] = {
	{ "label", "PORT", NULL, UNIT_TEXT, get_label, 0, FOR_PEOPLE },
	{ "device", NULL, NULL, UNIT_TEXT, get_device, 0 },
	{ "port", NULL, NULL, UNIT_PLAIN, get_number, 0 },
	{ "tx_bytes", NULL, NULL, UNIT_BYTES, get_moved, FLOW_TX_BYTES },
	{ "tx_bytes", "SENT", NULL, UNIT_BYTES, show_moved, FLOW_TX_BYTES, FOR_PEOPLE },
	{ "rx_bytes", NULL, NULL, UNIT_BYTES, get_moved, FLOW_RX_BYTES },
	{ "rx_bytes", "RECEIVED", NULL, UNIT_BYTES, show_moved, FLOW_RX_BYTES, FOR_PEOPLE },
	{ "tx_packets", NULL, NULL, UNIT_COUNT, get_moved, FLOW_TX_PACKETS },
	{ "tx_packets", "TX pkts", NULL, UNIT_COUNT, show_moved, FLOW_TX_PACKETS, FOR_PEOPLE },
	{ "rx_packets", NULL, NULL, UNIT_COUNT, get_moved, FLOW_RX_PACKETS },
	{ "rx_packets", "RX pkts", NULL, UNIT_COUNT, show_moved, FLOW_RX_PACKETS, FOR_PEOPLE },
	{ "tx_gbps", NULL, NULL, UNIT_GBPS, get_mean, FLOW_TX_BYTES },
	{ "tx_gbps", "TX %s", NULL, UNIT_GBPS, show_mean, FLOW_TX_BYTES, FOR_PEOPLE },
	{ "rx_gbps", NULL, NULL, UNIT_GBPS, get_mean, FLOW_RX_BYTES },
	{ "rx_gbps", "RX %s", NULL, UNIT_GBPS, show_mean, FLOW_RX_BYTES, FOR_PEOPLE },
	{ "tx_peak_gbps", "TX peak", NULL, UNIT_GBPS, get_peak, FLOW_TX_BYTES },
	{ "rx_peak_gbps", "RX peak", NULL, UNIT_GBPS, get_peak, FLOW_RX_BYTES },
	{ "link_share", "OF LINK", NULL, UNIT_SHARE, get_link_share, 0 },
	{ "bytes_source", NULL, NULL, UNIT_TEXT, get_bytes_source, 0 },
};

static const struct columns columns = { column, ARRAY_SIZE(column) };

/* From the first host's start to the last one's end. Sets the longest host's time, plus a sample.
 */
static int64_t span_ns(const reports *all, int64_t *longest_ns)
{
	int64_t from_ns = NEVER, to_ns = 0;

	*longest_ns = 0;
	vec_each (report, all) {
		int64_t own_ns = (*report)->end_ns - (*report)->start_ns;

		if (!(*report)->ports.count && all->count > 1)
			continue;
		from_ns = MIN(from_ns, (*report)->end_position_ns - own_ns);
		to_ns = MAX(to_ns, (*report)->end_position_ns);
		*longest_ns = MAX(*longest_ns, own_ns + (*report)->longest_ns);
	}
	return from_ns == NEVER ? 0 : to_ns - from_ns;
}

static bool are_simultaneous(const reports *all)
{
	int64_t longest_ns, whole_ns = span_ns(all, &longest_ns);

	return whole_ns - longest_ns < PERIOD_LEAST_GAP_NS;
}

/* Peaks need not have come at one time, and so have no sum. Nor have means of different times. */
static struct cell total_of(const reports *all, const struct column *own)
{
	bool is_partial = false;
	double sum = UNKNOWN;
	struct cell cell;

	if (own->get != show_moved && own->get != show_mean)
		return cell_text(own->get == get_label ? "total" : "");
	if (own->get == show_mean && !are_simultaneous(all))
		return cell_text(NULL);
	vec_each (report, all) {
		is_partial |= (*report)->problem != NULL;
		vec_each (port, &(*report)->ports) {
			if (!port_counts_in_totals(port->last.entity))
				continue;
			cell = column_get(own, port);
			if (cell.kind != CELL_UNKNOWN)
				sum = add_known(sum, cell.number);
			is_partial |=
				cell.kind == CELL_UNKNOWN || cell.footnote == FOOTNOTE_PARTIAL;
		}
	}
	cell = cell_number(sum);
	cell.footnote = is_partial ? FOOTNOTE_PARTIAL : 0;
	return cell;
}

static void add_host(struct grid *grid, const reports *all, const char *name)
{
	if (all->count > 1)
		grid_add(grid, name, false);
}

/* The titles come before the first row. Returns the number of rows. */
static size_t add_row(struct grid *grid, const reports *all, const struct report *report,
		      const struct columns *own, const void *data, size_t rows)
{
	for (int i = !rows ? 0 : 1; i < 2; i++) {
		add_host(grid, all, i ? report->host.name : "HOST");
		grid_add_columns(grid, own, i ? data : NULL);
		grid_end_row(grid);
	}
	return rows + 1;
}

static void put_ports(struct buffer *out, struct grid *grid, const reports *all)
{
	size_t rows = 0;

	vec_each (report, all)
		vec_each (port, &(*report)->ports)
			rows = add_row(grid, all, *report, &columns, port, rows);
	if (rows > 1) {
		add_host(grid, all, "");
		vec_each (own, &columns)
			if (grid_shows(own))
				grid_add_cell(grid, total_of(all, own), own->unit);
		grid_end_row(grid);
	}
	grid_print(grid, out, 0);
	buffer_text(out, rows ? "" : "There is no RDMA port.\n");
}

static void put_gpus(struct buffer *out, struct grid *grid, const reports *all)
{
	size_t rows = 0;

	vec_each (report, all)
		vec_each (gpu, &(*report)->gpus)
			rows = add_row(grid, all, *report, &report_gpu_columns, gpu, rows);
	grid_print(grid, out, 0);
	buffer_text(out, rows ? "\n" : "");
}

static void put_gpus_json(struct buffer *out, const struct report *report)
{
	json_open(out, "gpus", '[');
	vec_each (gpu, &report->gpus) {
		json_open(out, NULL, '{');
		json_put_columns(out, &report_gpu_columns, gpu);
		json_put_findings(out, WORST(gpu));
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void put_peers(struct buffer *out, struct grid *grid, const reports *all)
{
	peer_rows peers = { 0 };
	size_t rows = 0, unread = 0;

	vec_each (report, all) {
		unread += !(*report)->peers.has_qps;
		out->failed |= peer_rows_of_report(*report, &peers) != 0;
		vec_each (peer, &peers)
			rows = add_row(grid, all, *report, &peer_columns, peer, rows);
	}
	buffer_text(out, rows ? "The peers, with their mean rates:\n" : "");
	grid_print(grid, out, 0);
	if (unread == all->count)
		buffer_text(out, "The peers are unknown, since no QPs were read.\n");
	else if (unread)
		buffer_printf(out,
			      "The peers of %zu of the hosts are unknown, since their QPs were not "
			      "read.\n",
			      unread);
	else if (!rows)
		buffer_text(
			out,
			"No QP was seen with a peer's address, which only the RDMA CM gives.\n");
	buffer_text(out, "\n");
	vec_free(&peers);
}

static void put_peers_json(struct buffer *out, const struct report *report)
{
	peer_rows peers = { 0 };

	if (!report->peers.has_qps) {
		json_put_raw(out, "peers", "null");
		return;
	}
	out->failed |= peer_rows_of_report(report, &peers) != 0;
	json_put_peers(out, &peers);
	vec_free(&peers);
}

static void put_command(struct buffer *out, char *const *command, bool as_json)
{
	for (; *command; command++) {
		char *word = text_dup(*command);

		out->failed |= !word;
		if (as_json)
			json_put_text(out, NULL, word);
		else if (word)
			buffer_printf(out, " %s", word);
		free(word);
	}
}

static bool is_listed(row port, size_t index, bool all_counters)
{
	return port->counters.items[index].rise &&
	       (all_counters || role_is_error(port->last.entity->counters.items[index].role));
}

/* The flows have columns of their own. */
static void put_risen(struct buffer *out, struct grid *grid, const reports *all, bool all_counters)
{
	size_t rows = 0;

	vec_each (report, all) {
		vec_each (port, &(*report)->ports) {
			for (size_t i = 0; i < port->counters.count; i++) {
				const struct counter *counter =
					&port->last.entity->counters.items[i];
				const struct counter_value *value = &port->counters.items[i];

				if (!is_listed(port, i, all_counters) ||
				    role_is_flow(counter->role))
					continue;
				add_host(grid, all, (*report)->host.name);
				grid_add(grid, port->last.entity->label, false);
				grid_add(grid, counter->key, false);
				grid_add(grid, units_integer(value->rise).text, true);
				grid_add(grid, value->saturated ? "or more: it is saturated" : "",
					 false);
				grid_end_row(grid);
				rows++;
			}
		}
	}
	buffer_text(out, rows ? "\nOther counters that rose:\n" : "");
	grid_print(grid, out, 2);
}

static void put_findings(struct buffer *out, const struct report *report, bool names_host,
			 bool color)
{
	struct buffer text = { 0 };

	if (report->problem)
		buffer_printf(&text, "The host could not be read for some or all of the time: %s\n",
			      report->problem);
	grid_print_findings(&text, WORST(report), color);
	vec_each (port, &report->ports)
		grid_print_findings(&text, WORST(port), color);
	vec_each (gpu, &report->gpus)
		grid_print_findings(&text, WORST(gpu), color);
	vec_each (event, &report->events)
		if (event->change == CHANGE_NOTED)
			grid_print_event(&text, event, color);
	if (text.bytes.count && names_host)
		buffer_printf(out, "On %s:\n", report->host.name);
	buffer_text(out, buffer_string(&text));
	out->failed |= report->failed || text.failed;
	buffer_free(&text);
}

static void put_tables(struct buffer *out, const reports *all, struct report_style style)
{
	struct grid grid = { 0 };

	put_ports(out, &grid, all);
	put_risen(out, &grid, all, style.all_counters);
	buffer_text(out, "\n");
	put_gpus(out, &grid, all);
	if (style.peers)
		put_peers(out, &grid, all);
	vec_each (report, all)
		put_findings(out, *report, all->count > 1, style.color);
	grid_free(&grid);
}

static void put_port_json(struct buffer *out, const struct report_port *port, bool all_counters)
{
	json_open(out, NULL, '{');
	json_put_columns(out, &columns, port);
	json_open(out, "counters", '{');
	for (size_t i = 0; i < port->counters.count; i++) {
		if (!is_listed(port, i, all_counters))
			continue;
		json_open(out, port->last.entity->counters.items[i].key, '{');
		json_put_integer(out, "delta", port->counters.items[i].rise);
		if (port->counters.items[i].saturated)
			json_put_raw(out, "saturated", "true");
		json_close(out, '}');
	}
	json_close(out, '}');
	json_put_findings(out, WORST(port));
	json_close(out, '}');
}

/* A summary has no result, and so no figures of a process. A command's has every counter. */
static void put_json(struct buffer *out, const struct report *report, char *const *command,
		     const struct command_result *result, struct report_style style)
{
	json_open_line(out, "report", &report->host, report->start_wall_ns);
	json_open(out, "command", '[');
	put_command(out, command, true);
	json_close(out, ']');
	json_put_text(out, "job", *report->launch.job ? report->launch.job : NULL);
	json_put_number(out, "rank",
			report->launch.rank < 0 ? UNKNOWN : (double)report->launch.rank);
	json_put_number(out, "exit_status", result ? result->exit_status : UNKNOWN);
	json_put_number(out, "wall_s",
			seconds(result ? result->wall_ns : report->end_ns - report->start_ns));
	json_put_number(out, "user_s", result ? seconds(result->user_ns) : UNKNOWN);
	json_put_number(out, "system_s", result ? seconds(result->system_ns) : UNKNOWN);
	json_put_raw(out, "max_rss_bytes",
		     result ? units_integer(result->max_rss_bytes).text : "null");
	if (!result)
		json_put_text(out, "problem", report->problem);
	json_put_findings(out, WORST(report));
	json_put_events(out, &report->events);
	if (report->gpus.count)
		put_gpus_json(out, report);
	if (style.peers)
		put_peers_json(out, report);
	json_open(out, "ports", '[');
	vec_each (port, &report->ports)
		put_port_json(out, port, style.all_counters || result);
	buffer_text(out, "]}\n");
	out->failed |= report->failed;
}

void report_write(const struct report *report, char *const *command,
		  const struct command_result *result, struct report_style style,
		  struct buffer *out)
{
	if (style.as_json) {
		put_json(out, report, command, result, style);
		return;
	}
	buffer_printf(out, "\nRDMA on %s%s", report->host.name,
		      report->host.demo ? " (DEMO, simulated)" : "");
	if (*report->launch.job)
		buffer_printf(out, ", job %s", report->launch.job);
	if (report->launch.rank >= 0)
		buffer_printf(out, ", rank %lld", (long long)report->launch.rank);
	buffer_text(out, " during:");
	put_command(out, command, false);
	buffer_text(out, "\n\n");
	put_tables(out, &(reports){ &report, 1 }, style);
	buffer_printf(out,
		      "%s s wall, %s s user, %s s system, %s peak memory, exit status %d\n"
		      "The counters are the ports' own, and include other processes' traffic.\n",
		      units_fixed(seconds(result->wall_ns), 3).text,
		      units_fixed(seconds(result->user_ns), 3).text,
		      units_fixed(seconds(result->system_ns), 3).text,
		      units_bytes((double)result->max_rss_bytes).text, result->exit_status);
}

/* For a burn-in: the rail that carried the least, in its busier direction, beside the usual one. */
static void put_least_load(struct buffer *out, const reports *all)
{
	const struct report *least_host = NULL;
	VEC(double) loads = { 0 };
	size_t unknown = 0, unread_hosts = 0;
	double least = INFINITY;
	row least_port = NULL;

	vec_each (report, all) {
		unread_hosts += (*report)->problem && !(*report)->ports.count;
		vec_each (port, &(*report)->ports) {
			double load = fmax(report_mean_gbps(port, FLOW_TX_BYTES),
					   report_mean_gbps(port, FLOW_RX_BYTES));

			if (!port->last.is_rail_by_model)
				continue;
			unknown += isnan(load);
			out->failed |= !isnan(load) && vec_push(&loads, load);
			if (load < least) {
				least = load;
				least_host = *report;
				least_port = port;
			}
		}
	}
	if (least_port && loads.count + unknown + unread_hosts > 1) {
		buffer_printf(out,
			      "The least loaded of %zu rails is %s %s, with a mean of %s Gb/s. The "
			      "median is %s Gb/s.\n",
			      loads.count, least_host->host.name, least_port->last.entity->label,
			      units_fixed(least, 1).text,
			      units_fixed(median_of(loads.items, loads.count), 1).text);
		if (isnan(link_load_of(least_port)))
			buffer_text(
				out,
				"Its mean may be higher, since a part of its time is unknown.\n");
		if (unread_hosts)
			buffer_printf(
				out,
				"The rails of %zu of the hosts are unknown, and not among them.\n",
				unread_hosts);
		if (unknown)
			buffer_printf(out, "The load of %zu more is unknown.\n", unknown);
	}
	vec_free(&loads);
}

static void put_summary_text(struct buffer *out, const reports *all, struct report_style style)
{
	const struct host *first = &all->items[0]->host;
	int64_t from_ns = NEVER, longest_ns;

	vec_each (report, all)
		from_ns = MIN(from_ns, (*report)->start_wall_ns);
	if (all->count > 1)
		buffer_printf(out, "RDMA on %zu hosts", all->count);
	else
		buffer_printf(out, "RDMA on %s", first->name);
	buffer_printf(out, "%s for %s from %s\n\n", first->demo ? " (DEMO, simulated)" : "",
		      units_duration(seconds(span_ns(all, &longest_ns))).text,
		      units_local_time(from_ns).text);
	put_tables(out, all, style);
	put_least_load(out, all);
}

static int by_host_name(const void *a, const void *b)
{
	return text_compare_natural((*(struct report *const *)a)->host.name,
				    (*(struct report *const *)b)->host.name);
}

void summary_write(const struct summary *summary, struct report_style style, struct buffer *out)
{
	reports all = { 0 };

	vec_each (report, &summary->hosts)
		out->failed |= *report && (*report)->start_wall_ns && vec_push(&all, *report);
	if (summary->sorts_hosts)
		vec_sort(&all, by_host_name);
	if (style.as_json)
		vec_each (report, &all)
			put_json(out, *report, (char *[]){ NULL }, NULL, style);
	else if (all.count)
		put_summary_text(out, &all, style);
	vec_free(&all);
}
