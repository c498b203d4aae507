/* The columns of findings and of events. Names are API. */
#pragma once

#include "data/event.h"
#include "output/columns/column.h"

struct finding_row {
	const struct finding *finding;
	const struct host *host; /* only the screen needs it */
	struct sentence message;
	struct number_text job_hosts; /* for a finding about a job */
};

struct finding_row finding_row_of(const struct finding *finding, const struct host *host);

enum finding_column {
	FINDING_COLUMN_HOST,
	FINDING_COLUMN_SUBJECT,
	FINDING_COLUMN_ID,
	FINDING_COLUMN_SEVERITY,
	FINDING_COLUMN_COUNTER,
	FINDING_COLUMN_SINCE,
	FINDING_COLUMN_MESSAGE,
	FINDING_COLUMN_HINT,
	FINDING_COLUMN_HELD,
	FINDING_COLUMN_LAST_SEEN,
	FINDING_COLUMN_COUNT
};

/* Of a struct event. */
enum event_column {
	EVENT_COLUMN_TIME,
	EVENT_COLUMN_HOST,
	EVENT_COLUMN_SUBJECT,
	EVENT_COLUMN_DEVICE,
	EVENT_COLUMN_PORT,
	EVENT_COLUMN_ID,
	EVENT_COLUMN_TITLE,
	EVENT_COLUMN_SEVERITY,
	EVENT_COLUMN_CHANGE,
	EVENT_COLUMN_MESSAGE,
	EVENT_COLUMN_COUNTER,
	EVENT_COLUMN_COUNT
};

extern const struct column finding_column[FINDING_COLUMN_COUNT], event_column[EVENT_COLUMN_COUNT];
extern const struct columns finding_columns, event_columns;
