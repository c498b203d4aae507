/* Writing out a trace: the samples that are held, and the spans as slices. */
#include "lib/span_output.h"
#include "lib/span_totals.h"

#include "output/trace.h"

#define BATCH_BYTES 65536

static int flush_if_full(struct writer *writer, int fd)
{
	return writer->out.bytes.count >= BATCH_BYTES ? library_flush(&writer->out, fd) : 0;
}

static int write_samples(struct rdmatop *monitor, struct writer *writer, int fd)
{
	uint64_t position = 0, end = rdmatop_accepted(monitor);
	bool with_baseline = writer->format == &format_readable_trace;
	struct sample sample = { 0 };
	int err = 0;

	while (!err && (position < end || with_baseline)) {
		pthread_mutex_lock(&monitor->lock);
		err = with_baseline && sample_buffer_held(&monitor->samples)
			      ? sample_copy(&sample, sample_buffer_at(&monitor->samples, 0), 0)
			      : sample_buffer_peek(&monitor->samples, &position, &sample);
		pthread_mutex_unlock(&monitor->lock);
		err = FAIL_SYSTEM(err, "cannot copy a sample");
		/* The slices' clock is the one at the start, whatever has stepped it since. */
		sample.start_wall_ns = sample.start_ns + monitor->wall_offset_ns;
		if (!err && (!with_baseline || sample.baseline))
			writer_sample(writer, &sample);
		with_baseline = false;
		if (!err)
			err = flush_if_full(writer, fd);
	}
	sample_free(&sample);
	return err;
}

static int put_slice(struct rdmatop *monitor, struct writer *writer, const struct slice *slice)
{
	struct port_amounts total = { .amounts = { slice->bytes[0], slice->bytes[1] } };
	double rates_gbps[] = { slice->gbps[0], slice->gbps[1] };
	bool has_traffic = writer->format == &format_readable_trace;
	port_amounts_list ports = { 0 };
	int err = 0;

	if (!trace_open_span(writer,
			     &(struct traced_span){ .name = span_clean_name(slice->row->name).text,
						    .thread = slice->thread,
						    .is_step = slice->is_step,
						    .start_ns = slice->start_ns,
						    .duration_ns = slice->duration_ns,
						    .wall_offset_ns = monitor->wall_offset_ns }))
		return 0;
	if (has_traffic && slice->row->kind == RDMATOP_SPAN_CHEAP) {
		pthread_mutex_lock(&monitor->lock);
		err = stretch_amounts(&monitor->samples, slice->start_ns,
				      slice->start_ns + slice->duration_ns, &ports);
		pthread_mutex_unlock(&monitor->lock);
		total = amounts_total(&ports);
		for (int direction = 0; direction < 2; direction++)
			rates_gbps[direction] =
				amounts_total_gbps(&ports, direction, slice->duration_ns);
		amounts_free(&ports);
	}
	span_put_parameters(&writer->out, slice->row);
	if (has_traffic)
		span_put_traffic(&writer->out, &total, rates_gbps);
	buffer_text(&writer->out, "}}");
	return FAIL_SYSTEM(err, "cannot find a span's traffic");
}

/* A row's name and parameters never change, so only the copying needs the lock. */
static int write_slices(struct rdmatop *monitor, struct writer *writer, int fd)
{
	VEC(struct slice) slices = { 0 };
	int err;

	pthread_mutex_lock(&monitor->lock);
	err = vec_append(&slices, monitor->span_totals.slices,
			 MIN(monitor->span_totals.slice_count, SPAN_TOTALS_MOST_SLICES));
	pthread_mutex_unlock(&monitor->lock);
	err = FAIL_SYSTEM(err, "cannot copy the spans");
	for (size_t i = 0; !err && i < slices.count; i++) {
		err = put_slice(monitor, writer, &slices.items[i]);
		if (!err)
			err = flush_if_full(writer, fd);
	}
	vec_free(&slices);
	return err;
}

static int write_trace(struct rdmatop *monitor, struct writer *writer, int fd)
{
	int err = write_samples(monitor, writer, fd);

	if (!err)
		err = write_slices(monitor, writer, fd);
	writer_end(writer);
	if (!err)
		err = library_flush(&writer->out, fd);
	writer_free(writer);
	return err;
}

int rdmatop_write_trace(rdmatop *monitor, int fd)
{
	struct writer writer = { .format = &format_perfetto };
	int err = monitor_check(monitor);

	return err ? err : write_trace(monitor, &writer, fd);
}

int rdmatop_write_readable_trace(rdmatop *monitor, int fd, int64_t from_ns, int64_t to_ns,
				 int64_t origin_ns)
{
	struct writer writer = { .format = &format_readable_trace };
	int err = monitor_check(monitor);

	if (err)
		return err;
	if (from_ns < 0 || to_ns < from_ns || llabs(origin_ns / 2) > INT64_MAX / 4)
		return FAIL(-EINVAL,
			    "the stretch ends before it begins, or a time is out of range");
	monitor_await_samples(monitor, MIN(to_ns, clock_now_ns()));
	trace_crop(&writer, from_ns, to_ns, origin_ns);
	return write_trace(monitor, &writer, fd);
}
