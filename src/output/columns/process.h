/* A sample's processes and peers as rows, and the columns of those and of QPs. Names are API. */
#pragma once

#include "data/sample.h"
#include "output/columns/column.h"

struct process_row {
	const struct process *process;
	const struct entity *entity; /* its port's; or its device's first, if it has no port yet */
	bool lower_bound;	     /* as its port's */
	struct number_text gpus;     /* the indexes of those that it runs on */
};

typedef VEC(struct process_row) process_rows;

/* Replace *rows with the sample's, busiest first. They borrow from it. Returns 0 or -ENOMEM. */
int process_rows_of(const struct sample *sample, process_rows *rows);

/* The same from one sample to the next. */
uint64_t process_row_key(const struct process_row *row);

/* Append a line for each thing that the rows alone would hide: traffic they miss, a slow scan. */
void process_notes(const struct sample *sample, struct buffer *out);

enum process_column {
	PROCESS_PID,
	PROCESS_UID,
	PROCESS_USER,
	PROCESS_DEVICE,
	PROCESS_PORT,
	PROCESS_LABEL,
	PROCESS_QPS,
	PROCESS_MEMORY,
	PROCESS_SQ_PPS,
	PROCESS_RQ_PPS,
	PROCESS_JOB,
	PROCESS_RANK,
	PROCESS_CONTAINER,
	PROCESS_COMMAND,
	PROCESS_LOWER_BOUND,
	PROCESS_GPUS,
	PROCESS_IDLE,
	PROCESS_COLUMN_COUNT
};

/* Of a struct qp. */
enum qp_column {
	QP_NUMBER,
	QP_PEER,
	QP_TYPE,
	QP_STATE,
	QP_SQ_PPS,
	QP_RQ_PPS,
	QP_IDLE,
	QP_ADDRESS,
	QP_PEER_PORT,
	QP_COLUMN_COUNT
};

extern const struct column process_column[PROCESS_COLUMN_COUNT], qp_column[QP_COLUMN_COUNT];
extern const struct columns process_columns, qp_columns;

/* The QPs of one port that lead to one address, for one service. */
struct peer_row {
	const char *address, *service; /* the service may be NULL */
	const struct entity *entity;
	size_t qps;
	double per_s[2];
	bool partial[2]; /* the rate of some of its QPs is unknown */
};

typedef VEC(struct peer_row) peer_rows;

/* Replace *rows with the processes' peers, busiest first. Returns 0 or -ENOMEM. */
int peer_rows_of(const process_rows *processes, peer_rows *rows);

/* Likewise with a report's peers, their mean rates, and the most QPs that each had at once. */
struct report;
int peer_rows_of_report(const struct report *report, peer_rows *rows);

/* Both directions' packets a second, as a column's getter. */
struct cell peer_load(const void *row, int unused);

enum peer_column {
	PEER_ADDRESS,
	PEER_SERVICE,
	PEER_DEVICE,
	PEER_PORT,
	PEER_LABEL,
	PEER_QPS,
	PEER_SQ_PPS,
	PEER_RQ_PPS,
	PEER_LOWER_BOUND,
	PEER_COLUMN_COUNT
};

extern const struct column peer_column[PEER_COLUMN_COUNT];
extern const struct columns peer_columns;
