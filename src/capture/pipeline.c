#include "capture/pipeline.h"

static struct pipeline *pipeline_of(struct sink *sink)
{
	return container_of(sink, struct pipeline, sink);
}

static unsigned int wants_of_all(const struct pipeline *pipeline)
{
	return pipeline->wants | (pipeline->with_bursts ? WANT_BURSTS : 0);
}

static unsigned int wants_of(struct sink *sink, uint32_t host)
{
	struct pipeline *pipeline = pipeline_of(sink);
	uint64_t focus = pipeline->focus;

	return wants_of_all(pipeline) | (focus >> 32 == host ? (uint32_t)focus : 0);
}

static void deliver(const struct pipeline *pipeline, const struct sample *sample)
{
	bool is_news = sample->events.count || sample->baseline || sample->host.qp_race;
	struct sample bare = *sample;

	if (pipeline->delivery == DELIVER_SAMPLES) {
		ring_push(pipeline->ring, sample);
	} else if (pipeline->delivery == DELIVER_TIMES || is_news) {
		array_each (list, bare.entities)
			list->count = 0;
		bare.findings.count = bare.counters.count = bare.qp_snapshots.count = 0;
		bare.gpu_figures.count = bare.gpu_links.count = 0;
		ring_push(pipeline->ring, &bare);
	}
}

static void recheck(struct source *source, const struct sample *sample)
{
	vec_each (event, &sample->events)
		if (event->change == CHANGE_RAISED && event->finding.entity &&
		    event->finding.severity >= SEVERITY_WARNING)
			source->recheck(source, event->finding.entity);
}

static int take(struct sink *sink, const struct frame *frame)
{
	struct pipeline *pipeline = pipeline_of(sink);
	const struct sample *sample;
	struct error error;

	frame = frame_edited(pipeline->editor, frame);
	/* To go on would be to go on without whatever this frame had to tell. */
	if (cluster_add(pipeline->cluster, frame, wants_of(sink, frame->host.index), &sample)) {
		ring_end(pipeline->ring, error_system(&error, -ENOMEM, "cannot make a sample"),
			 &error);
		return -ENOBUFS;
	}
	if (pipeline->record)
		pipeline->record(pipeline->recorder, frame, sample->routine);
	if (pipeline->source && pipeline->source->recheck)
		recheck(pipeline->source, sample);
	deliver(pipeline, sample);
	return 0;
}

static void end(struct sink *sink, int code, const struct error *error)
{
	ring_end(pipeline_of(sink)->ring, code, error);
}

struct sink *pipeline_sink(struct pipeline *pipeline)
{
	pipeline->sink = (struct sink){ take, wants_of, end };
	return &pipeline->sink;
}

void pipeline_set_wants(struct pipeline *pipeline, uint32_t host, unsigned int wants)
{
	pipeline->focus = (uint64_t)host << 32 | wants;
}
