/* Every view. */
#pragma once

#include "cluster/state.h"
#include "output/columns/finding.h"
#include "output/columns/port_line.h"
#include "tui/ui.h"
#include "tui/widgets/draw.h"
#include "tui/widgets/table.h"

extern const struct view view_hosts, view_ports, view_processes, view_qps, view_peers, view_health,
	view_detail, view_events, view_help, view_gpus, view_gpu, view_columns, view_sort;

/* By id. */
extern const struct view *const views[VIEW_COUNT];

/* events.c. The event log as a table, which the health view also shows the top of. */

/* As ui->side_rows. */
void events_gather_latest(struct ui *ui);
void events_draw_latest(const struct ui *ui, struct area area);

/* fabric_links.c. What the Hosts view leads with where all its hosts are switches. */
bool fabric_is_shown(const struct ui *ui);
void fabric_draw_links(const struct ui *ui, struct area *area); /* off the top of the area */

/* labels.c. Labels and values that flow from line to line. */
struct labels {
	struct pen pen;
	struct area area;
	int line;
};

struct labels labels_begin(const struct theme *theme, struct area area);

/* An unknown value, which is NULL, is left out. */
void labels_add(struct labels *labels, const char *label, const char *value);

/* Add a port's or a GPU's facts that are known, from this one on, without the totals of errors. */
void labels_add_facts(struct labels *labels, const struct entity_sample *entity, enum fact first);

/* findings.c. The current findings as rows, for the views that show them. */

/* Make *rows the struct finding_rows of only this host, or of all if it is NULL: worst first. */
void findings_gather(const struct ui *ui, const struct host_state *only, struct rows *rows);

/* Its mark, its port and its message, wrapped if the area has the rows. Returns the rows used. */
int findings_draw_brief(const struct theme *theme, struct area area, const struct finding_row *row);

/* The message and the hint, wrapped. Returns the rows used. */
int findings_draw_in_full(const struct ui *ui, struct area area, const struct finding *finding);

/* Those of one subject in full, which take up to a third off the top of *area. */
void findings_draw_of(const struct ui *ui, struct area *area, const struct findings *findings);

/* gpus.c. The GPUs as a table, which the Ports view also has a panel of. */
void gpus_gather(struct ui *ui, struct rows *rows);
const char *gpus_why_empty(const struct ui *ui);

/* peers.c. Which host is at the far end of a QP, where the hosts' own lists leave no doubt. */
struct qp_row {
	struct qp qp;	    /* first, so that the shared columns can read it */
	uint32_t peer_host; /* or NO_HOST */
	const char *peer_name;
};

/* False unless every host has listed all its QPs. */
bool peers_can_be_told(const struct cluster_state *state, size_t host_count);

/* Set the peers of one host's QPs, which it sorts. */
void peers_find(const struct cluster_state *state, uint32_t host, struct qp_row *rows,
		size_t count);

/* processes.c. A row for each peer of ui->processes. */
void processes_gather_peers(struct ui *ui, struct rows *rows);

/* picker.c. The list of a table's columns, which lies over its view: to choose them, or one to sort
 * by. */

/* Its keys. view is VIEW_COLUMNS or VIEW_SORT. */
void picker_open(struct ui *ui, int view);
void picker_close(struct ui *ui, int unused);
void picker_shift(struct ui *ui, int direction);
void picker_reset(struct ui *ui, int unused);

/* ports.c. The table of one host's ports. */
struct port_row {
	struct port_line line; /* first, so that the shared columns can read it */
	const struct port_history *history;
};

extern const struct table ports_table;

/* As ui->rows, without those that are hidden. */
void ports_gather(struct ui *ui);

/* processes.c. The processes as a table, which the port detail also shows a part of. */

/* Make ui->processes the host's, and *rows those of only this port, or all if it is NULL. */
void processes_gather(struct ui *ui, const struct entity *only, struct rows *rows);
const char *processes_why_empty(const struct ui *ui);

/* Take rows off the top of *area for ui->side_rows, the port's processes: at most most_rows. */
void processes_draw_of_port(const struct ui *ui, struct area *area,
			    const struct entity_sample *port, int most_rows);

/* qp_consent.c. On a kernel that may crash when a QP is read, the Processes view asks before it
 * reads any. */

/* True if the chosen host's QPs are not read because of that risk, and the user can allow it. */
bool qp_consent_is_needed(const struct ui *ui);

void qp_consent_ask(struct ui *ui, int unused);

/* Take the key that follows the question. Only y is a yes. */
void qp_consent_answer(struct ui *ui, int key);

void qp_consent_draw_question(const struct ui *ui, struct area area);

/* If the chosen host has such a risk, take the area's last lines to name it. */
void qp_consent_draw_risk(const struct ui *ui, struct area *area);
