/* The state of the screen, and what its parts ask of each other. */
#pragma once

#include "output/columns/process.h"
#include "record/read/survey.h"
#include "tui/widgets/field.h"

#define UI_LEAST_WIDTH 40
#define UI_LEAST_HEIGHT 8
#define TYPED_SIZE 2048

/* The processes with their QPs; or without, on a kernel where reading those is a risk. */
#define WANT_SAFE_PROCESSES (WANT_PROCESSES_IF_SAFE | WANT_OWNERS)

enum view_id {
	VIEW_PORTS,
	VIEW_PROCESSES,
	VIEW_HEALTH,
	VIEW_HOSTS,
	VIEW_GPUS,
	VIEW_DETAIL,
	VIEW_GPU,
	VIEW_QPS,
	VIEW_PEERS,
	VIEW_EVENTS,
	VIEW_HELP,
	VIEW_COLUMNS, /* these two are pickers */
	VIEW_SORT,
	VIEW_COUNT
};

#define NO_PICKER VIEW_PORTS

enum panel { PANEL_GPUS, PANEL_PROCESSES, PANEL_COUNT };

enum hiding { HIDE_NOTHING, HIDE_DOWN, HIDE_IDLE, HIDING_COUNT };

struct row {
	uint64_t key; /* the same from one sample to the next */
	const void *data;
	enum severity severity;
	struct cell order; /* the table's own */
	size_t place;
};

struct rows {
	VEC(struct row) list;
	VEC(char) data; /* what they point to */
};

/* Something that can be clicked. These and a viewport are all that drawing decides. */
struct target {
	struct area area;
	enum target_kind { TARGET_KEY, TARGET_TAB, TARGET_TITLE, TARGET_ROW, TARGET_TIMELINE } kind;
	int argument; /* a key, a view, or the index of a field or a row */
};

typedef VEC(struct target) targets;

/* Which part of a list was drawn, and where. */
struct viewport {
	size_t top;
	struct area body;
};

struct place {
	uint64_t key;
	size_t place;
};

/* One view's selection. The selection follows its row's key. */
struct list {
	uint64_t key;
	bool anchored; /* key is valid; otherwise index decides */
	size_t index, count;
	struct viewport viewport; /* the last one */
	VEC(struct place) places; /* where its rows last were, by key */
	char filter[TYPED_SIZE];
};

#define KNOWN_TICKS 256

enum seek_goal { SEEK_NONE, SEEK_TIME, SEEK_TICK, SEEK_FINDING };

/* A replay's place and pace. Times are positions in the recording, but for clock_ns. */
struct playback {
	int64_t first_ns, mark_ns; /* each is 0 without one */
	int64_t target_ns, shown_ns, clock_ns;
	int64_t entered_ns;	      /* while it is on its way from there */
	int64_t hidden_until_ns;      /* on the clock: a short seek shows nothing on its way */
	int64_t tick_ns[KNOWN_TICKS]; /* a circle of where the latest ticks were reached */
	int known_ticks;
	int64_t target_ticks, shown_ticks; /* shown_ticks is -1 before the first sample */
	int speed;			   /* a power of two */
	enum seek_goal goal;		   /* what it runs ahead to */
	int queued_steps;		   /* these two wait until it is there */
	bool queued_finding;
	bool must_move; /* a seek forward has taken no sample yet */
	bool stopped, seeking;
	bool starved;	 /* the feed has nothing yet */
	bool names_time; /* the goal is one that the user has typed */

	/* For a folder that is being written. These times are on the clock. */
	int64_t looked_ns, grows_until_ns;
	int64_t timeline_ns; /* its length, as it was last drawn */
	bool awaits_growth;  /* it has shown all that there is, and expects more */
	bool wants_end;	     /* so it plays on if more comes */

	/* For a server. */
	struct fetch_state fetch;
	bool is_live; /* it shows each sample as it comes */
};

struct ui {
	struct theme theme;
	struct settings *settings;
	targets *targets; /* of the last drawing */
	struct feed *feed;
	struct survey *survey;		 /* or NULL */
	const struct view *const *views; /* by id */
	struct cluster_state state;	 /* the snapshot that is shown */
	uint32_t detailed;		 /* the host whose history it has */
	struct playback playback;
	int64_t fed_ns; /* when the last sample came */
	int failure;	/* of the feed, which has then ended */
	struct error error;

	enum view_id view, before_help, before_events;
	int64_t settles_ns; /* when a view that Tab has reached counts as chosen, or 0 */
	unsigned int wants; /* as the feed was last told */
	struct list lists[VIEW_COUNT];
	struct arrangement arrangements[TABLE_COUNT + 1]; /* the last is the picker's */
	struct {
		enum view_id view; /* or NO_PICKER */
		strings names;
		struct rows rows;
	} picker;
	uint32_t host;		    /* whose ports are shown */
	char group[HOST_NAME_SIZE]; /* the group whose hosts are listed; or empty */
	uint64_t port_serial;	    /* the detail's */
	uint32_t gpu_index;	    /* likewise */
	uint64_t process_key;	    /* whose QPs are shown */

	/* Leave to read QPs at a risk. It lasts for one visit to one host's Processes tab. */
	enum { QP_CONSENT_NONE, QP_CONSENT_ASKED, QP_CONSENT_GIVEN } qp_consent;
	process_rows processes;
	peer_rows peers;
	struct rows rows, side_rows; /* of the view's own table, and of one beside it */
	struct rows panel_rows[PANEL_COUNT];
	bool events_repeat;
	VEC(const char *) rails; /* the names of all hosts' ports */

	enum hiding hiding;
	int mean_s; /* 0 for each sample's own rates */
	int zoom;   /* a history level, or -1 to follow the interval */
	enum { TYPING_NOTHING, TYPING_FILTER, TYPING_TIME } typing;
	char typed_time[TYPED_SIZE];
	bool panels[PANEL_COUNT], lists_each_event, paused, quit;
	char notice[320];	 /* shown until the next key */
	int64_t notice_until_ns; /* or until then */
};

struct view {
	const char *title;
	enum view_id tab; /* the one that it lies under, and that Esc goes back to */
	unsigned int wants;
	const struct table *table; /* or NULL */
	void (*update)(
		struct ui *ui); /* gather its rows from the snapshot, and settle the selection */
	struct viewport (*draw)(const struct ui *ui, struct area area);
	void (*open)(struct ui *ui); /* optional: Enter on the selected row */
};

/* Take a new snapshot, unless the screen is paused. An update must follow. */
void ui_refresh(struct ui *ui);

/* After any change, and before the next key or drawing. */
void ui_update(struct ui *ui);
void ui_free(struct ui *ui);

/* Never NULL; not seen before its first sample. */
const struct host_state *ui_host(const struct ui *ui);
const struct host_state *ui_host_at(const struct ui *ui, uint32_t host);
size_t ui_host_count(const struct ui *ui);
bool ui_has_many_hosts(const struct ui *ui);
bool ui_is_cluster(const struct ui *ui); /* also with a single one of --hosts */
bool ui_has_gpus(const struct ui *ui);	 /* on the chosen host */
const char *ui_host_name(const struct ui *ui, uint32_t host);

#define ui_list(ui) (&(ui)->lists[(ui)->view])
#define ui_choice(ui) (&(ui)->settings->choices[(ui)->views[(ui)->view]->table->id])

/* The view that keys go to, and its list: the picker's while one is open. */
#define ui_focus_view(ui) ((ui)->picker.view ? (ui)->picker.view : (ui)->view)
#define ui_focus(ui) (&(ui)->lists[ui_focus_view(ui)])

void list_reset(struct list *list);
void ui_add_target(const struct ui *ui, struct area area, enum target_kind kind, int argument);

/* Or NULL. */
const struct row *ui_selected(const struct ui *ui);
void ui_show(struct ui *ui, enum view_id view);

/* Like ui_show, but GPUs are read only if the view stays, as that keeps them from being reset. */
void ui_pass_through(struct ui *ui, enum view_id view);
void ui_settle(struct ui *ui); /* it has stayed */
bool ui_is_tab(const struct ui *ui, enum view_id view);
void ui_notify(struct ui *ui, const char *format, ...) PRINTF_LIKE(2);
/* The time of what is shown; or 0. */
int64_t ui_wall_ns(const struct ui *ui);
int64_t ui_interval_ns(const struct ui *ui);
int ui_zoom(const struct ui *ui);

/* How long a sample may take; and when the screen will count as stale if none comes. */
int64_t ui_stale_after_ns(const struct ui *ui);
int64_t ui_stale_ns(const struct ui *ui);

/* A rate of bytes in the chosen unit, and that unit. */
double ui_rate(const struct ui *ui, double bytes_per_s);
const char *ui_unit(const struct ui *ui);

/* Start a table: room for count rows and their data, valid until the next call. NULL if none. */
void *rows_begin(struct rows *rows, size_t count, size_t size);
void rows_add(struct rows *rows, uint64_t key, const void *data, enum severity severity);

/* Say why an area is empty. */
void ui_draw_empty(const struct ui *ui, struct area area, const char *why);
