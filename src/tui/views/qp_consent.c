#include "tui/views/views.h"

#include <curses.h>
#include <stdio.h>

#define LEAST_TABLE_HEIGHT 4

bool qp_consent_is_needed(const struct ui *ui)
{
	const struct sample *sample = &ui_host(ui)->sample;

	return sample->host.qp_race && ui->feed->set_wants && ui->qp_consent != QP_CONSENT_GIVEN &&
	       !qp_snapshots_have_qps(&sample->qp_snapshots);
}

void qp_consent_ask(struct ui *ui, int unused)
{
	if (!qp_consent_is_needed(ui))
		return;
	ui->qp_consent = QP_CONSENT_ASKED;
	/* What was typed or pasted before the question was seen is no answer to it. */
	flushinp();
}

void qp_consent_answer(struct ui *ui, int key)
{
	ui->qp_consent = key == 'y' ? QP_CONSENT_GIVEN : QP_CONSENT_NONE;
	ui_settle(ui);
}

void qp_consent_draw_question(const struct ui *ui, struct area area)
{
	const char *warning = qp_risk_warnings[ui_host(ui)->sample.host.qp_race];
	char question[2 * HOST_NAME_SIZE];

	area.x += 2;
	area.width -= 2;
	area_take_top(&area, area.height > 8);
	snprintf(question, sizeof(question),
		 "Press y to read the QPs of %s. Any other key leaves them unread.",
		 ui_host_name(ui, ui->host));
	area_take_top(&area, draw_paragraph(&ui->theme, area, STYLE_STRONG, question));
	area_take_top(&area, area.height > 6);
	area_take_top(&area,
		      draw_paragraph(&ui->theme, area, STYLE_WARNING, warning ? warning : ""));
	area_take_top(&area, area.height > 2);
	draw_paragraph(
		&ui->theme, area, STYLE_PLAIN,
		"The crash needs a QP to be read just as it is destroyed, as when a job ends "
		"or a device is removed. It would take down every job on the host.");
}

void qp_consent_draw_risk(const struct ui *ui, struct area *area)
{
	const char *warning = qp_risk_warnings[ui_host(ui)->sample.host.qp_race];
	char line[256];
	int rows;

	if (!warning || area->height <= LEAST_TABLE_HEIGHT)
		return;
	rows = (snprintf(line, sizeof(line), "! %s", warning) + area->width - 1) / area->width;
	draw_paragraph(&ui->theme,
		       area_take_bottom(area, MIN(rows, area->height - LEAST_TABLE_HEIGHT)),
		       STYLE_WARNING, line);
}
