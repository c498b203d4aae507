#include "tui/ui.h"
#include "util/clock.h"

#include <stdarg.h>
#include <stdio.h>

#define SETTLE_NS NS_PER_S
#define NOTICE_NS (4 * NS_PER_S)
#define NOTICE_NS_A_LETTER (80 * NS_PER_MS)

/* The hosts view draws no graph, and its selection may pass over thousands. */
static uint32_t host_to_detail(const struct ui *ui)
{
	return ui->view == VIEW_HOSTS ? NO_HOST : ui->host;
}

void ui_refresh(struct ui *ui)
{
	if (ui->paused)
		return;
	ui->detailed = host_to_detail(ui);
	cluster_open_host(ui->feed->cluster, ui->detailed);
	if (cluster_snapshot(ui->feed->cluster, &ui->state, ui->detailed, 0))
		ui_notify(ui, "Not enough memory to show the samples");
}

static void tell_wants(struct ui *ui, unsigned int wants)
{
	if (ui->feed->set_wants)
		ui->feed->set_wants(ui->feed, ui->host, wants | WANT_GPU_PLACES);
	ui->wants = wants;
}

static unsigned int wants_of(const struct ui *ui)
{
	unsigned int wants = ui->views[ui->view]->wants;

	if (ui->qp_consent == QP_CONSENT_GIVEN)
		wants |= WANT_PROCESSES;
	if (ui->view != VIEW_PORTS)
		return wants;
	return wants | choice_wants(ui_choice(ui), TABLE_PORTS) |
	       (ui->panels[PANEL_GPUS] ? WANT_GPUS : 0) |
	       (ui->panels[PANEL_PROCESSES] ? WANT_SAFE_PROCESSES : 0);
}

void ui_update(struct ui *ui)
{
	if (ui->view == VIEW_PORTS && !ui->settles_ns && wants_of(ui) != ui->wants)
		tell_wants(ui, wants_of(ui));
	if (ui->detailed != host_to_detail(ui))
		ui_refresh(ui);
	ui->rows.list.count = ui->side_rows.list.count = 0;
	ui->views[ui->view]->update(ui);
	if (ui->picker.view)
		ui->views[ui->picker.view]->update(ui);
}

void list_reset(struct list *list)
{
	vec_free(&list->places);
	*list = (struct list){ .viewport.body = list->viewport.body };
}

void ui_add_target(const struct ui *ui, struct area area, enum target_kind kind, int argument)
{
	(void)vec_push(ui->targets, (struct target){ area, kind, argument });
}

void ui_free(struct ui *ui)
{
	struct rows *all[] = { &ui->rows, &ui->side_rows, &ui->picker.rows,
			       &ui->panel_rows[PANEL_GPUS], &ui->panel_rows[PANEL_PROCESSES] };

	array_each (list, ui->lists)
		list_reset(list);
	array_each (arrangement, ui->arrangements) {
		vec_free(&arrangement->fields);
		vec_free(&arrangement->columns);
	}
	strings_free(&ui->picker.names);
	vec_free(ui->targets);
	array_each (rows, all) {
		vec_free(&(*rows)->list);
		vec_free(&(*rows)->data);
	}
	vec_free(&ui->rails);
	vec_free(&ui->processes);
	vec_free(&ui->peers);
	cluster_state_free(&ui->state);
}

const struct host_state *ui_host_at(const struct ui *ui, uint32_t host)
{
	static const struct host_state unseen = { .sample.baseline = true };

	return host < ui->state.hosts.count ? &ui->state.hosts.items[host] : &unseen;
}

const struct host_state *ui_host(const struct ui *ui)
{
	return ui_host_at(ui, ui->host);
}

size_t ui_host_count(const struct ui *ui)
{
	return MAX(ui->state.hosts.count, ui->feed->hosts ? ui->feed->hosts->count : 0);
}

bool ui_has_many_hosts(const struct ui *ui)
{
	return ui_host_count(ui) > 1;
}

bool ui_has_gpus(const struct ui *ui)
{
	return ui_host(ui)->sample.gpus.count;
}

const char *ui_host_name(const struct ui *ui, uint32_t host)
{
	const strings *hosts = ui->feed->hosts;

	return hosts && host < hosts->count ? hosts->items[host]
					    : ui_host_at(ui, host)->sample.host.name;
}

const struct row *ui_selected(const struct ui *ui)
{
	size_t index = ui_list(ui)->index;

	return index < ui->rows.list.count ? &ui->rows.list.items[index] : NULL;
}

void ui_settle(struct ui *ui)
{
	ui->settles_ns = 0;
	/* A look at the help does not cost the view behind it its baselines. */
	if (ui->view != VIEW_HELP)
		tell_wants(ui, wants_of(ui));
}

void ui_show(struct ui *ui, enum view_id view)
{
	if (ui->qp_consent == QP_CONSENT_ASKED ||
	    (view != VIEW_HELP && ui->views[view]->tab != VIEW_PROCESSES))
		ui->qp_consent = QP_CONSENT_NONE;
	ui->view = view;
	ui->picker.view = NO_PICKER;
	ui_settle(ui);
}

void ui_pass_through(struct ui *ui, enum view_id view)
{
	unsigned int wants = ui->views[view]->wants;

	ui->qp_consent = QP_CONSENT_NONE;
	if (!(wants & WANT_GPUS)) {
		ui_show(ui, view);
		return;
	}
	ui->view = view;
	ui->settles_ns = clock_now_ns() + SETTLE_NS;
	tell_wants(ui, wants & WANT_SAFE_PROCESSES);
}

void ui_notify(struct ui *ui, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(ui->notice, sizeof(ui->notice), format, args);
	va_end(args);
	ui->notice_until_ns =
		clock_now_ns() + MAX(NOTICE_NS, (int64_t)strlen(ui->notice) * NOTICE_NS_A_LETTER);
}

int64_t ui_wall_ns(const struct ui *ui)
{
	const struct sample *newest = &ui_host(ui)->sample;
	const struct fetch_state *fetch = &ui->playback.fetch;

	/* A server's positions are times of the wall clock, which go on where it has no samples. */
	if (ui->feed->stream && !ui->playback.is_live)
		return MAX(ui->state.position_ns, ui->playback.shown_ns);
	if (ui->feed->stream)
		return MAX(ui->state.position_ns,
			   fetch->is_at_present && !ui->paused ? fetch->given_ns : 0);
	/* The chosen host's part of a recording may have ended, or not have begun. */
	if (ui_host(ui)->seen &&
	    ui->state.position_ns - newest->position_ns <= ui_stale_after_ns(ui))
		return newest->end_wall_ns + ui->state.position_ns - newest->position_ns;
	vec_each (host, &ui->state.hosts)
		newest = host->sample.position_ns > newest->position_ns ? &host->sample : newest;
	return newest->end_wall_ns;
}

int64_t ui_interval_ns(const struct ui *ui)
{
	const struct sample *sample = &ui_host(ui)->sample;

	return ui->feed->interval_ns ? ui->feed->interval_ns : sample->end_ns - sample->start_ns;
}

int ui_zoom(const struct ui *ui)
{
	int level = 1;

	if (ui->zoom >= 0)
		return ui->zoom;
	while (level < HISTORY_LEVELS - 1 && history_bucket_ns[level] * 3 < ui_interval_ns(ui))
		level++;
	return level;
}

int64_t ui_stale_after_ns(const struct ui *ui)
{
	return 2 * ui_interval_ns(ui) + 2 * NS_PER_S;
}

int64_t ui_stale_ns(const struct ui *ui)
{
	return ui->feed->recorded ? NEVER : ui->fed_ns + ui_stale_after_ns(ui);
}

double ui_rate(const struct ui *ui, double bytes_per_s)
{
	return ui->settings->of[SETTING_UNIT] == SHOW_BYTES ? bytes_per_s / 1e9 : gbps(bytes_per_s);
}

const char *ui_unit(const struct ui *ui)
{
	return ui->settings->of[SETTING_UNIT] == SHOW_BYTES ? "GB/s" : "Gb/s";
}

void *rows_begin(struct rows *rows, size_t count, size_t size)
{
	rows->list.count = 0;
	if (!count || vec_reserve(&rows->list, count) || vec_reserve(&rows->data, count * size))
		return NULL;
	return rows->data.items;
}

void rows_add(struct rows *rows, uint64_t key, const void *data, enum severity severity)
{
	struct row row = {
		.key = key, .data = data, .severity = severity, .place = rows->list.count
	};

	(void)vec_push(&rows->list, row);
}

void ui_draw_empty(const struct ui *ui, struct area area, const char *why)
{
	area.x += 2;
	area.width -= 2;
	area_take_top(&area, area.height > 3);
	draw_paragraph(&ui->theme, area, STYLE_DIM, why);
}

bool ui_is_cluster(const struct ui *ui)
{
	return ui_host_count(ui) > 1 || (ui->feed->hosts && ui->feed->hosts->count);
}

bool ui_is_tab(const struct ui *ui, enum view_id view)
{
	/* A single node with GPUs has the Hosts tab too, so that the tabs' numbers have no gap. */
	if (view == VIEW_HOSTS)
		return ui_is_cluster(ui) || ui->view == VIEW_HOSTS || ui_has_gpus(ui) ||
		       ui->views[ui->view]->tab == VIEW_GPUS;
	if (view == VIEW_GPUS)
		return ui_has_gpus(ui) || ui->views[ui->view]->tab == VIEW_GPUS;
	return ui->views[view]->tab == view && view < VIEW_HELP;
}
