/* Writing out the spans: as a table, and as JSON. */
#include "lib/span_output.h"
#include "lib/spans.h"
#include "output/grid.h"
#include "output/json_parts.h"
#include "util/median.h"
#include "util/text.h"

#include <signal.h>

struct clean_name span_clean_name(const char *name)
{
	struct clean_name out;

	text_copy(out.text, sizeof(out.text), name);
	return out;
}

static struct cell get_amount(const void *port, int index)
{
	return cell_number(round(((const struct port_amounts *)port)->amounts[index]));
}

static struct cell get_margin(const void *data, int direction)
{
	const struct port_amounts *port = data;

	return cell_number(isnan(port->amounts[direction]) ? UNKNOWN
							   : ceil(port->margins[direction]));
}

enum { AMOUNT_TX_MARGIN = AMOUNT_COUNT, AMOUNT_RX_MARGIN };

static const struct column amount[] = {
	{ "tx_bytes", "TX", NULL, UNIT_BYTES, get_amount, FLOW_TX_BYTES },
	{ "rx_bytes", "RX", NULL, UNIT_BYTES, get_amount, FLOW_RX_BYTES },
	{ "tx_packets", "TX packets", NULL, UNIT_PLAIN, get_amount, FLOW_TX_PACKETS },
	{ "rx_packets", "RX packets", NULL, UNIT_PLAIN, get_amount, FLOW_RX_PACKETS },
	{ "drops", "DROP", NULL, UNIT_COUNT, get_amount, FLOW_COUNT + CLASS_DROPS },
	{ "retransmits", "RETX", NULL, UNIT_COUNT, get_amount, FLOW_COUNT + CLASS_RETRANSMITS },
	{ "congestion", "CONG", NULL, UNIT_COUNT, get_amount, FLOW_COUNT + CLASS_CONGESTION },
	{ "link_errors", "LINK", NULL, UNIT_COUNT, get_amount, FLOW_COUNT + CLASS_LINK_ERRORS },
	{ "app_errors", "APP", NULL, UNIT_COUNT, get_amount, FLOW_COUNT + CLASS_APP_ERRORS },
	[AMOUNT_TX_MARGIN] = { "tx_margin_bytes", "TX +-", NULL, UNIT_BYTES, get_margin, 0 },
	[AMOUNT_RX_MARGIN] = { "rx_margin_bytes", "RX +-", NULL, UNIT_BYTES, get_margin, 1 },
};

static const struct columns amounts = { amount, ARRAY_SIZE(amount) };

void span_put_parameters(struct buffer *out, const struct span_row *row)
{
	for (size_t i = 0; i < row->count; i++)
		json_put_signed(out, span_clean_name(row->names[i]).text, row->values[i]);
}

static void put_rates(struct buffer *out, double tx_gbps, double rx_gbps)
{
	json_put_number(out, "tx_gbps", tx_gbps);
	json_put_number(out, "rx_gbps", rx_gbps);
}

void span_put_traffic(struct buffer *out, const struct port_amounts *total,
		      const double rates_gbps[2])
{
	json_put_columns(out, &(struct columns){ amount, 2 }, total);
	if (total->margins[0] > 0 || total->margins[1] > 0)
		json_put_columns(out, &(struct columns){ amount + AMOUNT_TX_MARGIN, 2 }, total);
	put_rates(out, rates_gbps[0], rates_gbps[1]);
}

static void put_total(struct buffer *out, const port_amounts_list *ports, int64_t wall_ns)
{
	struct port_amounts total = amounts_total(ports);

	json_put_columns(out, &amounts, &total);
	put_rates(out, amounts_total_gbps(ports, 0, wall_ns),
		  amounts_total_gbps(ports, 1, wall_ns));
}

/*
 * With the lock held. An exact span has a reader of its own, which knows no roles. A port that has
 * gone may have been a rail, and so makes their total unknown. Returns 0 or -ENOMEM.
 */
static int add_if_rail(port_amounts_list *rails, const struct rdmatop *monitor,
		       struct port_amounts own)
{
	size_t held = sample_buffer_held(&monitor->samples);

	if (held)
		vec_each (port, &sample_buffer_at(&monitor->samples, held - 1)->ports)
			if (!strcmp(port->entity->label, own.entity->label))
				return port->role == PORT_ROLE_RAIL ? vec_push(rails, own) : 0;
	array_each (value, own.amounts)
		*value = UNKNOWN;
	return vec_push(rails, own);
}

static void put_ports(struct buffer *out, const struct rdmatop *monitor,
		      const port_amounts_list *ports, int64_t wall_ns)
{
	port_amounts_list rails = { 0 }; /* their entities are borrowed */

	put_total(out, ports, wall_ns);
	vec_each (port, ports)
		out->failed |= add_if_rail(&rails, monitor, *port) != 0;
	json_open(out, "rails", '{');
	put_total(out, &rails, wall_ns);
	json_close(out, '}');
	vec_free(&rails);
	json_open(out, "ports", '[');
	vec_each (port, ports) {
		json_open(out, NULL, '{');
		json_put_text(out, "device", port->entity->text[PORT_DEVICE]);
		json_put_integer(out, "port", port->entity->number);
		json_put_columns(out, &amounts, port);
		put_rates(out, amounts_port_gbps(port, 0, wall_ns),
			  amounts_port_gbps(port, 1, wall_ns));
		json_close(out, '}');
	}
	json_close(out, ']');
}

const char *rdmatop_span_json(rdmatop *monitor, rdmatop_span *span)
{
	int64_t wall_ns;

	if (span_settle(monitor, span))
		return NULL;
	wall_ns = span->end_ns - span->open.start_ns;
	buffer_clear(&span->json);
	json_open(&span->json, NULL, '{');
	json_put_raw(&span->json, "estimated",
		     span->open.kind == RDMATOP_SPAN_CHEAP ? "true" : "false");
	json_put_signed(&span->json, "start_ns", span->open.start_ns);
	json_put_signed(&span->json, "end_ns", span->end_ns);
	json_put_number(&span->json, "wall_s", seconds(wall_ns));
	pthread_mutex_lock(&monitor->lock);
	put_ports(&span->json, monitor, &span->ports, wall_ns);
	pthread_mutex_unlock(&monitor->lock);
	json_close(&span->json, '}');
	buffer_string(&span->json);
	return FAIL_SYSTEM(span->json.failed ? -ENOMEM : 0, "cannot write the span")
		       ? NULL
		       : span->json.bytes.items;
}

/* What is written of a row. */
struct span_report {
	const struct rdmatop *monitor;
	struct buffer out;
	struct grid grid;
	port_amounts_list ports;
	VEC(struct slice) slices; /* sorted by row */
	VEC(double) room;
	int64_t wall_ns;
	double coverage;
	double spreads[3][4]; /* of the time, and of each way's rate: as in spread_names */
};

static const char *const spread_names[] = { "min", "median", "p99", "max" };

static int by_row(const void *a, const void *b)
{
	return COMPARE(((const struct slice *)a)->row->index,
		       ((const struct slice *)b)->row->index);
}

static void find_spread(double *values, size_t count, double *spread)
{
	spread[1] = median_of(values, count);
	spread[0] = count ? values[0] : UNKNOWN;
	spread[2] = count ? values[(count * 99 + 99) / 100 - 1] : UNKNOWN;
	spread[3] = count ? values[count - 1] : UNKNOWN;
}

/* *next is the first slice of this row, and then of the next. */
static void sum_up(struct span_report *report, const struct span_row *row, size_t *next)
{
	size_t first = *next;

	report->wall_ns = MAX(row->wall_ns, row->shared_ns);
	report->out.failed |= span_row_amounts(row, &report->ports, &report->coverage) != 0;
	while (*next < report->slices.count && report->slices.items[*next].row == row)
		++*next;
	for (int which = 0; which < 3; which++) {
		size_t count = 0;

		for (size_t i = first; i < *next; i++) {
			const struct slice *slice = &report->slices.items[i];
			double value = which ? slice->gbps[which - 1] : seconds(slice->duration_ns);

			if (!isnan(value))
				report->room.items[count++] = value;
		}
		find_spread(report->room.items, count, report->spreads[which]);
	}
	if (!row->entered)
		return;
	report->spreads[0][0] = seconds(row->shortest_ns);
	report->spreads[0][3] = seconds(row->longest_ns);
}

static void put_row_json(struct span_report *report, const struct span_row *row)
{
	static const char *const spreads[] = { "wall_s", "tx_gbps", "rx_gbps" };
	struct buffer *out = &report->out;

	json_open(out, NULL, '{');
	json_put_text(out, "name", span_clean_name(row->name).text);
	json_open(out, "parameters", '{');
	span_put_parameters(out, row);
	json_close(out, '}');
	json_put_raw(out, "estimated", row->kind == RDMATOP_SPAN_CHEAP ? "true" : "false");
	json_put_integer(out, "count", row->entered);
	json_put_integer(out, "open", row->open);
	json_put_number(out, "wall_s", seconds(report->wall_ns));
	json_put_number(out, "cpu_s", seconds(row->cpu_ns));
	json_put_number(out, "max_rss_bytes",
			row->max_rss_bytes ? (double)row->max_rss_bytes : UNKNOWN);
	json_put_number(out, "coverage", report->coverage);
	json_open(out, "each", '{');
	for (int which = 0; which < 3; which++) {
		json_open(out, spreads[which], '{');
		for (int i = 0; i < 4; i++)
			json_put_number(out, spread_names[i], report->spreads[which][i]);
		json_close(out, '}');
	}
	json_close(out, '}');
	put_ports(out, report->monitor, &report->ports, report->wall_ns);
	json_close(out, '}');
}

static void put_spreads(struct span_report *report)
{
	static const char *const titles[] = { "Each span's time", "Its TX Gb/s", "Its RX Gb/s" };

	buffer_printf(&report->out, "  In all: TX %s Gb/s, RX %s Gb/s\n",
		      units_rate(amounts_total_gbps(&report->ports, 0, report->wall_ns)).text,
		      units_rate(amounts_total_gbps(&report->ports, 1, report->wall_ns)).text);
	if (report->coverage < 1)
		buffer_printf(
			&report->out, "  What moved in %s s of that time is missing\n",
			units_fixed(seconds(report->wall_ns) * (1 - report->coverage), 6).text);
	for (int which = 0; which < 3; which++) {
		if (isnan(report->spreads[which][0]))
			continue;
		buffer_printf(&report->out, "  %s:", titles[which]);
		for (int i = 0; i < 4; i++)
			buffer_printf(
				&report->out, "%s %s %s", i ? "," : "", spread_names[i],
				(which ? units_rate : units_duration)(report->spreads[which][i])
					.text);
		buffer_text(&report->out, "\n");
	}
}

static void put_row_table(struct span_report *report, const struct span_row *row)
{
	struct columns shown = { amount,
				 row->kind == RDMATOP_SPAN_EXACT ? AMOUNT_COUNT : FLOW_COUNT };
	struct columns margins = { amount + AMOUNT_TX_MARGIN,
				   row->kind == RDMATOP_SPAN_CHEAP ? 2 : 0 };
	struct buffer *out = &report->out;

	vec_each (port, &report->ports)
		if (port->is_stepped)
			margins.count = 2;
	buffer_printf(out, "\n%s", span_clean_name(row->name).text);
	for (size_t i = 0; i < row->count; i++)
		buffer_printf(out, " %s=%lld", span_clean_name(row->names[i]).text,
			      (long long)row->values[i]);
	buffer_printf(out, ": %s times, %s s wall, %s s CPU", units_integer(row->entered).text,
		      units_fixed(seconds(report->wall_ns), 6).text,
		      units_fixed(seconds(row->cpu_ns), 6).text);
	if (row->kind != RDMATOP_SPAN_CHEAP)
		buffer_printf(out, ", %s peak memory; exact\n",
			      units_bytes(row->max_rss_bytes ? (double)row->max_rss_bytes : UNKNOWN)
				      .text);
	else
		buffer_text(out, "; traffic estimated from the samples\n");
	for (size_t i = 0; report->ports.count && i <= report->ports.count; i++) {
		const struct port_amounts *port = i ? &report->ports.items[i - 1] : NULL;

		grid_add(&report->grid, port ? port->entity->label : "PORT", false);
		grid_add_columns(&report->grid, &shown, port);
		grid_add_columns(&report->grid, &margins, port);
		grid_end_row(&report->grid);
	}
	grid_print(&report->grid, out, 2);
	put_spreads(report);
}

int library_flush(struct buffer *text, int fd)
{
	sigset_t broken_pipe, before, pending;
	int err;

	sigemptyset(&broken_pipe);
	sigaddset(&broken_pipe, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
	sigpending(&pending);
	err = buffer_write(text, fd, NULL);
	if (err == -EPIPE && !sigismember(&pending, SIGPIPE))
		TEMP_FAILURE_RETRY(sigtimedwait(&broken_pipe, NULL, &(struct timespec){ 0 }));
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	buffer_clear(text);
	return FAIL_SYSTEM(err, "cannot write to descriptor %d", fd);
}

static void put_rows(struct span_report *report, const struct rdmatop *monitor, bool as_json)
{
	const struct span_totals *totals = &monitor->span_totals;
	size_t next = 0;

	if (vec_append(&report->slices, totals->slices,
		       MIN(totals->slice_count, SPAN_TOTALS_MOST_SLICES)) ||
	    vec_reserve(&report->room, report->slices.count + 1)) {
		report->out.failed = true;
		return;
	}
	vec_sort(&report->slices, by_row);
	vec_each (row, &totals->rows) {
		/* Such a span has nothing to tell before it ends. */
		if ((*row)->kind == RDMATOP_SPAN_TRAFFIC && !(*row)->entered)
			continue;
		sum_up(report, *row, &next);
		(as_json ? put_row_json : put_row_table)(report, *row);
	}
}

int rdmatop_write_spans(rdmatop *monitor, enum rdmatop_format format, int fd)
{
	struct span_report report = { monitor };
	int err = monitor_check(monitor);

	if (err)
		return err;
	if ((unsigned int)format > RDMATOP_FORMAT_JSON)
		return FAIL(-EINVAL, "the format is no enum rdmatop_format");
	pthread_mutex_lock(&monitor->lock);
	if (format == RDMATOP_FORMAT_JSON) {
		json_open_line(&report.out, "spans", &monitor->host, clock_wall_ns());
		json_open(&report.out, "spans", '[');
	} else {
		buffer_printf(&report.out,
			      "Spans on %s%s. The counters are the ports' own, and include other "
			      "processes' traffic.\n",
			      monitor->host.name, monitor->host.demo ? " (DEMO, simulated)" : "");
	}
	put_rows(&report, monitor, format == RDMATOP_FORMAT_JSON);
	pthread_mutex_unlock(&monitor->lock);
	buffer_text(&report.out, format == RDMATOP_FORMAT_JSON ? "]}\n" : "");
	err = library_flush(&report.out, fd);
	amounts_free(&report.ports);
	vec_free(&report.slices);
	vec_free(&report.room);
	grid_free(&report.grid);
	buffer_free(&report.out);
	return err;
}
