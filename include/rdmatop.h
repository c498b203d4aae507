/*
 * librdmatop: what the RDMA ports do while your program runs. See librdmatop(3).
 *
 * Functions that return int give 0 or a negative errno; rdmatop_error() then has the cause in
 * words. The library never prints, exits, forks or installs a signal handler. Any thread may
 * call any function, but nothing may be in use while it is freed or closed. In a child of fork,
 * stopping or closing the parent's monitor does nothing, and other calls on it give -ECHILD.
 */
#ifndef RDMATOP_H
#define RDMATOP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rdmatop rdmatop;
typedef struct rdmatop_config rdmatop_config;
typedef struct rdmatop_sample rdmatop_sample;
typedef struct rdmatop_span rdmatop_span;

const char *rdmatop_version(void);

/* Why the calling thread's last failed call failed. Valid until its next call. */
const char *rdmatop_error(void);

/* Configuration. The defaults: every port of this machine, each 100 ms, 100,000 port samples. */

enum rdmatop_when_full {
	RDMATOP_OVERWRITE_OLDEST = 0, /* the default */
	RDMATOP_KEEP_OLDEST = 1,
	RDMATOP_STOP_WHEN_FULL = 2
};

rdmatop_config *rdmatop_config_new(void); /* NULL without memory */
void rdmatop_config_free(rdmatop_config *config);

/* Lists as for rdmatop's -d and -x: "mlx5_0,mlx5_1/1,rocep*". Each call adds to the last. */
int rdmatop_config_add_devices(rdmatop_config *config, const char *list);
int rdmatop_config_exclude_devices(rdmatop_config *config, const char *list);

int rdmatop_config_set_interval_ns(rdmatop_config *config, int64_t interval_ns); /* 100 us to 1 h */

/* A sample of eight ports takes eight port samples. */
int rdmatop_config_set_capacity(rdmatop_config *config, size_t port_samples);
int rdmatop_config_set_when_full(rdmatop_config *config, enum rdmatop_when_full policy);

/* Instead of this machine: a simulated node, or what is in root/class/infiniband. */
int rdmatop_config_use_demo(rdmatop_config *config);
int rdmatop_config_use_sysfs(rdmatop_config *config, const char *root);

/* As rdmatop's --no-ethtool: make no call that takes the kernel's rtnl lock. */
int rdmatop_config_disable_ethtool(rdmatop_config *config);

/* Capture */

/* Take the baseline, and sample in the background. config may be NULL, and is not kept. */
int rdmatop_open(rdmatop **monitor, const rdmatop_config *config);

/* Take a last sample and stop. It may be repeated; samples and spans stay readable. */
int rdmatop_stop(rdmatop *monitor);
void rdmatop_close(rdmatop *monitor); /* accepts NULL */

/*
 * Copy the oldest unread sample, waiting up to timeout_ms for one, or for ever if it is negative.
 * -EAGAIN means that there is none yet, and -ENODATA that the capture has stopped and all are read.
 */
int rdmatop_read(rdmatop *monitor, rdmatop_sample *sample, int timeout_ms);

/* Samples that went into the ring; and those that were refused by it, or overwritten unread. */
uint64_t rdmatop_accepted(rdmatop *monitor);
uint64_t rdmatop_lost(rdmatop *monitor);

/* Samples */

/* NULL without memory. It may be read into again and again. */
rdmatop_sample *rdmatop_sample_new(void);
void rdmatop_sample_free(rdmatop_sample *sample);

int64_t rdmatop_sample_time_ns(const rdmatop_sample *sample); /* its start, since 1970 */
int64_t rdmatop_sample_interval_ns(const rdmatop_sample *sample);
uint64_t rdmatop_sample_lost(const rdmatop_sample *sample); /* just before this one */
size_t rdmatop_sample_port_count(const rdmatop_sample *sample);

/*
 * A port's value under one of its keys in rdmatop's JSON, such as "tx_gbps" or "device".
 * Unknown is NaN, NULL or -ENODATA, and never 0. A text lives until the sample is read into again.
 */
double rdmatop_sample_number(const rdmatop_sample *sample, size_t port, const char *key);
const char *rdmatop_sample_text(const rdmatop_sample *sample, size_t port, const char *key);
int rdmatop_sample_integer(const rdmatop_sample *sample, size_t port, const char *key,
			   uint64_t *value);

/* The whole sample, findings included, as a line of rdmatop --json. NULL without memory. */
const char *rdmatop_sample_json(rdmatop_sample *sample);

/* Spans. One that is too short to tell from the traffic around it has its bytes, but no rate. */

enum rdmatop_span_kind {
	/* Makes no driver call. Its traffic is its share in time of the background samples. */
	RDMATOP_SPAN_CHEAP = 0,
	/* Reads the counters at both ends. */
	RDMATOP_SPAN_EXACT = 1,
	/* Reads only the traffic counters at both ends, which takes far fewer driver calls. */
	RDMATOP_SPAN_TRAFFIC = 2
};

#define RDMATOP_MOST_SPAN_DEPTH 64 /* on one thread */
#define RDMATOP_MOST_SPAN_PARAMETERS 4
#define RDMATOP_MOST_SPAN_NAME_BYTES 63 /* also of a parameter's name */
#define RDMATOP_MOST_SPAN_ROWS 4096	/* combinations of name, kind and parameter values */

/*
 * Begin a span on this thread, with count named integers. After a failure, do not end it.
 * Past RDMATOP_MOST_SPAN_ROWS, new combinations are added up in a row named "(other)".
 */
int rdmatop_span_begin(rdmatop *monitor, const char *name, enum rdmatop_span_kind kind,
		       size_t count, const char *const *parameter_names,
		       const int64_t *parameter_values);

/* End this thread's innermost span. -EINVAL if there is none, or if name is not NULL or its. */
int rdmatop_span_end(rdmatop *monitor, const char *name);

/*
 * A span that the caller holds has a result of its own. Any thread may finish it, in any order, but
 * only one may use it at a time. One whose name is NULL is left out of the rows and the traces.
 */
int rdmatop_span_start(rdmatop *monitor, rdmatop_span **span, const char *name,
		       enum rdmatop_span_kind kind, size_t count,
		       const char *const *parameter_names, const int64_t *parameter_values);
int rdmatop_span_finish(rdmatop *monitor, rdmatop_span *span);

/* Finish a span that is not cheap, and start one like it from the same reading. */
int rdmatop_span_step(rdmatop *monitor, rdmatop_span **next, rdmatop_span *span);

/* A finished cheap span without a name, between two past moments of CLOCK_MONOTONIC. */
int rdmatop_span_between(rdmatop *monitor, rdmatop_span **span, int64_t from_ns, int64_t to_ns);

/*
 * A finished span's time and traffic, valid until the next call on it; NULL after a failure. For a
 * cheap one it waits up to 3 s for the next sample.
 */
const char *rdmatop_span_json(rdmatop *monitor, rdmatop_span *span);
void rdmatop_span_free(rdmatop_span *span); /* accepts NULL, also after rdmatop_close */

/* Results. Cheap spans have their traffic only after the next sample, or rdmatop_stop. */

enum rdmatop_format { RDMATOP_FORMAT_TABLE = 0, RDMATOP_FORMAT_JSON = 1 };

/* Write a row for each span's name and parameter values to a descriptor. */
int rdmatop_write_spans(rdmatop *monitor, enum rdmatop_format format, int fd);

/* Write a trace for Perfetto: the samples that the ring holds, and the last 100,000 spans. */
int rdmatop_write_trace(rdmatop *monitor, int fd);

/*
 * The same as with rdmatop's --readable, with each span's traffic. It covers from_ns to to_ns, and
 * its times count from origin_ns; all three are of CLOCK_MONOTONIC.
 */
int rdmatop_write_readable_trace(rdmatop *monitor, int fd, int64_t from_ns, int64_t to_ns,
				 int64_t origin_ns);

#ifdef __cplusplus
}
#endif

#endif
