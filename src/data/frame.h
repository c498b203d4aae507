/* A frame is one tick's raw readings for one host, and all that a source gives. */
#pragma once

#include "data/bursts.h"
#include "data/command.h"
#include "data/entity.h"
#include "data/qp_snapshot.h"
#include "data/rank_list.h"
#include "data/saved_values.h"

#define HOST_NAME_SIZE 128

/* What a consumer asks for beyond rates and findings. What none wants is neither read nor copied.
 */
enum want {
	WANT_COUNTERS = 1 << 0,	    /* each counter's value */
	WANT_ALL_COUNTERS = 1 << 1, /* and read those that no rate or finding needs */
	WANT_PROCESSES = 1 << 2,
	WANT_PROCESSES_IF_SAFE = 1 << 3, /* not where host.qp_race is or may be set */
	WANT_BURSTS = 1 << 4,
	WANT_GPUS = 1 << 5,	  /* which keeps them from being reset */
	WANT_GPU_PLACES = 1 << 6, /* only which there are, and the ports near each */
	WANT_OWNERS = 1 << 7,	  /* where host.qp_race is set: the processes, without their QPs */
	WANT_RANKS = 1 << 8,  /* a job's processes and their waits, which is safe on every kernel */
	WANT_OPTICS = 1 << 9, /* once, and again after a finding */
};

/* What a sound node has; 0 means no expectation. */
struct expectations {
	unsigned int ports;
	double gbps;
	unsigned int gpus;
};

enum reading_status {
	READING_OK,
	READING_FAILED,
	READING_UNTIMED, /* a good value, from a call too erratic to time a rate by */
};

/* A counter that was not due has no reading. One that was late may have two in a frame. */
struct reading {
	uint64_t value;
	int64_t time_ns; /* monotonic */
	uint32_t index;	 /* an enum attr, or ATTR_COUNT + the counter */
	enum reading_status status;
};

typedef VEC(struct reading) readings;

struct frame_port {
	struct entity *entity; /* a reference */
	size_t first_reading, reading_count;
	bool stale;	 /* its read is overdue */
	uint32_t bursts; /* 1 + an index in the frame's; or 0 */
};

/* Whose frame it is. */
struct host {
	char name[HOST_NAME_SIZE];
	uint32_t index; /* dense from 0, among the hosts of one run */
	uint32_t epoch; /* changes when its capture starts again, with a new clock and new ids */
	bool demo, replayed;
	bool remote;	      /* one of --hosts */
	enum qp_risk qp_race; /* known once processes have been wanted */
};

struct frame {
	struct host host;
	const char *problem; /* borrowed: why the host cannot be read, in a frame without ports */
	int64_t time_ns, wall_ns;   /* when the pass began, by the host's clocks */
	int64_t position_ns;	    /* on one clock that all hosts share */
	uint64_t lost;		    /* the host's frames that are missing just before it */
	uint32_t file;		    /* changes where one recording follows another */
	size_t listed_hosts;	    /* those that its recording was to have, or 0 */
	struct expectations expect; /* its recording's */
	bool last;		    /* the capture ends with it */
	bool partial;  /* ports are missing from it because their descriptions were damaged */
	bool doubtful; /* a reading may have failed only because a line was damaged */

	bool with_bursts; /* it was recorded by a run that asked for them, and so judged jobs */
	bool is_filtered; /* -d or -x has left out ports that its recording has */
	bool is_lead_in;  /* it comes before what is asked for, and only lets the rules settle */
	bool is_before_first; /* its problem is only that a server has had no scrape of it yet */

	/* Both are borrowed, and mostly NULL. */
	const struct saved_state
		*saved; /* as it was after this frame, for a reader that enters here */
	const struct command *command; /* with the first frame of its run, and with the last */

	struct entity *description;   /* a reference to the host's facts, or NULL */
	strings unbound;	      /* the PCI functions that lack their RDMA device */
	VEC(struct frame_port) ports; /* of every kind, as they are shown; GPUs come last */
	readings readings;
	VEC(struct bursts) bursts; /* since the last frame */
	qp_snapshots qp_snapshots; /* only while a consumer wants processes */
	struct rank_list ranks;	   /* about once a second, while they are wanted */
};

/* Empty it, keeping only its memory. */
void frame_clear(struct frame *frame);
void frame_free(struct frame *frame);

/* These return 0 or -ENOMEM. Readings go to the port that was added last. */
int frame_add_port(struct frame *frame, struct entity *entity, bool stale);
int frame_add_readings(struct frame *frame, const struct reading *items, size_t count);
int frame_add_bursts(struct frame *frame, struct frame_port *port, const struct bursts *bursts);

/* "live", "demo" or "replay". A demo stays one when it is replayed. */
const char *host_source_name(const struct host *host);
