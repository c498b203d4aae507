#include "job_scene.h"
#include "check.h"
#include "cluster/cluster.h"
#include "counters/counters.h"
#include "reports/diagnosis.h"
#include "source/gpus/values.h"

#include <stdio.h>

#define MOST_HOSTS 8
#define RAILS 2
#define BYTES_PER_GBIT 1.25e8
#define PIPELINE_GAP_S 0.25

struct actor {
	int index;
	struct entity *ports[RAILS], *netdev;
	struct shown_gpu gpu;
	double bytes[RAILS][2], tcp_bytes, waited_s, slept;
};

static double or_default(double value, double otherwise)
{
	return value > 0 ? value : otherwise;
}

static double odd_value(const struct scene *scene, const struct actor *actor, double at_s)
{
	if (at_s < scene->odd.from_s)
		return scene->odd.usual;
	return actor->index == 1 ? scene->odd.value : scene->odd.others;
}

/* The time that has been spent sending by then, with a burst at the start of each step. */
static double busy_by(double at_s, double step_s, double burst_s)
{
	return floor(at_s / step_s) * burst_s + MIN(at_s - floor(at_s / step_s) * step_s, burst_s);
}

/* What a rail has sent by then, since its phase began. */
static double sent_by(const struct scene *scene, const struct phase *phase,
		      const struct actor *actor, int rail, double at_s)
{
	double speed = rail ? or_default(phase->rail_1_speed, 1) : 1;
	double bytes = rail ? or_default(phase->rail_1_bytes, 1) : 1;
	double burst_s = or_default(phase->burst_s, 0.4), step_s = phase->step_s, busy_s;
	double gap_s =
		PIPELINE_GAP_S * (scene->odd.kind == ODD_GAPS ? odd_value(scene, actor, at_s) : 1);

	if (!(step_s > 0))
		return 0;
	if (scene->odd.kind == ODD_STEP && actor->index >= 2)
		step_s *= scene->odd.value;
	busy_s = busy_by(at_s, step_s, burst_s * bytes / speed);
	if (phase->transfers)
		busy_s = floor(at_s / step_s) * burst_s * phase->transfers +
			 MIN(busy_by(at_s - floor(at_s / step_s) * step_s, gap_s, burst_s),
			     burst_s * phase->transfers);
	return busy_s * speed * or_default(phase->gbps, 360) * BYTES_PER_GBIT;
}

static void advance(const struct scene *scene, struct actor *actor, double from_s, double to_s)
{
	double start_s = 0;

	array_each (phase, scene->phases) {
		double begin_s = CLAMP(from_s - start_s, 0, phase->for_s),
		       end_s = CLAMP(to_s - start_s, 0, phase->for_s);

		for (int rail = 0; end_s > begin_s && rail < RAILS; rail++) {
			double bytes = (sent_by(scene, phase, actor, rail, end_s) -
					sent_by(scene, phase, actor, rail, begin_s)) *
				       pow(1 + phase->growth, end_s / 4);

			actor->bytes[rail][0] += bytes;
			actor->bytes[rail][1] += bytes * or_default(phase->received, 1);
		}
		actor->tcp_bytes += (end_s - begin_s) * phase->tcp_gbps * BYTES_PER_GBIT;
		start_s += phase->for_s;
	}
}

static void add_reading(struct frame *frame, uint32_t index, double value)
{
	assert_int_equal(
		frame_add_readings(frame,
				   &(struct reading){ (uint64_t)value, frame->time_ns, index }, 1),
		0);
}

static void add_rank(const struct scene *scene, struct actor *actor, double at_s, double span_s,
		     struct frame *frame)
{
	static const enum rank_time times[] = { [ODD_RUN_QUEUE] = RANK_IN_RUN_QUEUE,
						[ODD_THROTTLED] = RANK_THROTTLED,
						[ODD_IO_PRESSURE] = RANK_IO_PRESSURE };
	struct rank_reading rank = { 100, actor->index, .is_launched = true,
				     .wait_channel = RANK_RUNNING };
	double value = odd_value(scene, actor, at_s);
	enum oddity kind = scene->odd.kind;

	actor->waited_s += value * span_s;
	if (kind && kind <= ODD_IO_PRESSURE)
		rank.total_us[times[kind]] = (int64_t)(actor->waited_s * 1e6);
	if ((kind == ODD_SLEEP || kind == ODD_HIDDEN_SLEEP) && (actor->slept += value) >= 1) {
		actor->slept--;
		strcpy(rank.wait_channel, kind == ODD_SLEEP ? "hrtimer_nanosleep" : "");
	}
	if (kind == ODD_IN_KERNEL && value > 0)
		rank.halt = HALT_IN_KERNEL;
	frame->ranks.time_ns = frame->time_ns;
	assert_int_equal(vec_push(&frame->ranks.all, rank), 0);
}

static void add_gpu(const struct scene *scene, struct actor *actor, double at_s, bool is_due,
		    struct frame *frame)
{
	static const enum gpu_figure figures[] = { GPU_BUSY_PERCENT, GPU_CLOCK_MHZ,
						   GPU_TENSOR_PERCENT };
	struct placed_gpu place = { .vendor = VENDOR_NVIDIA };
	struct gpu_values values = { .links = 0 };

	if (!actor->gpu.place)
		assert_int_equal(
			shown_gpu_place(&actor->gpu, &(struct topology){ { &place, 1 } }, 0), 0);
	gpu_values_forget(&values, frame->time_ns);
	values.of[GPU_BUSY_PERCENT] = 100;
	values.of[figures[scene->odd.kind - ODD_GPU_BUSY]] =
		(uint64_t)odd_value(scene, actor, at_s);
	assert_int_equal(shown_gpu_add(&actor->gpu, &values, is_due, false, frame), 0);
}

static void make_frame(const struct scene *scene, struct actor *actor, double at_s,
		       double interval_s, struct frame *frame)
{
	bool is_due = fabs(at_s - round(at_s)) < interval_s / 2;

	frame_clear(frame);
	frame->host = (struct host){ .index = (uint32_t)actor->index, .remote = true };
	snprintf(frame->host.name, sizeof(frame->host.name), "n%d", actor->index);
	frame->time_ns = frame->wall_ns = frame->position_ns = llround((1000 + at_s) * 1e9);
	advance(scene, actor, at_s - interval_s, at_s);
	for (int rail = 0; rail < RAILS; rail++) {
		assert_int_equal(frame_add_port(frame, actor->ports[rail], false), 0);
		for (int direction = 0; direction < 2; direction++)
			add_reading(frame, ATTR_COUNT + direction,
				    actor->bytes[rail][direction] / 4);
		if (!is_due)
			continue;
		add_reading(frame, ATTR_STATE, STATE_ACTIVE);
		add_reading(frame, ATTR_LINK_MBPS, 400000);
	}
	assert_int_equal(frame_add_port(frame, actor->netdev, false), 0);
	for (int direction = 0; direction < 2; direction++)
		add_reading(frame, ATTR_COUNT + direction, actor->tcp_bytes);
	if (scene->odd.kind >= ODD_GPU_BUSY && scene->odd.kind <= ODD_GPU_TENSOR)
		add_gpu(scene, actor, at_s, is_due, frame);
	if (is_due && !scene->hides_ranks)
		add_rank(scene, actor, at_s, MAX(interval_s, 1), frame);
}

static void set_up(struct actor *actor, int index)
{
	*actor = (struct actor){ index, .netdev = entity_new(9, "eth0", 0) };
	actor->netdev->kind = KIND_NETDEV;
	entity_add(actor->netdev, ORIGIN_NETDEV, "tx_bytes");
	entity_add(actor->netdev, ORIGIN_NETDEV, "rx_bytes");
	actor->netdev = entity_seal(actor->netdev);
	for (uint32_t rail = 0; rail < RAILS; rail++) {
		struct entity *port = entity_new(rail + 1, rail ? "mlx5_1" : "mlx5_0", 1);

		entity_set(port, PORT_LINK_LAYER, "InfiniBand");
		entity_set(port, PORT_DRIVER, "mlx5_core");
		entity_set(port, PORT_BOARD, "MT_0000000838");
		entity_add(port, ORIGIN_PMA, "port_xmit_data");
		entity_add(port, ORIGIN_PMA, "port_rcv_data");
		actor->ports[rail] = entity_seal(port);
	}
}

static void describe(const struct diagnosis *diagnosis, struct buffer *out)
{
	vec_each (episode, &diagnosis->episodes.all) {
		const struct finding *finding = &episode->finding;

		if (!finding->job)
			continue;
		buffer_printf(out, "%s%s", out->bytes.count ? ", " : "", finding_name(finding));
		vec_each (suspect, &finding->job->suspects)
			buffer_printf(out, " %s", suspect->text[SUSPECT_HOST]);
		buffer_text(out, finding->severity == SEVERITY_INFO ? " (info)" : "");
		buffer_text(out, episode->until_wall_ns != NEVER ? " (ended)" : "");
	}
}

size_t scene_play(const struct scene *scene, struct buffer *episodes)
{
	struct cluster *cluster = cluster_new(
		&(struct cluster_config){ .judges_jobs = true, .is_asked_about = true });
	double interval_s = or_default(scene->interval_s, 0.1), length_s = 0;
	int hosts = scene->hosts ? scene->hosts : 4;
	struct diagnosis diagnosis = { .from_wall_ns = 0 };
	struct actor actors[MOST_HOSTS];
	const struct sample *sample;
	struct frame frame = { 0 };
	size_t jobs;

	cluster_observe(cluster, diagnosis_observer(&diagnosis));
	array_each (phase, scene->phases)
		length_s += phase->for_s;
	for (int host = 0; host < hosts; host++)
		set_up(&actors[host], host);
	for (int tick = 0; tick <= lround(length_s / interval_s); tick++) {
		for (int host = 0; host < hosts; host++) {
			make_frame(scene, &actors[host], tick * interval_s, interval_s, &frame);
			assert_int_equal(cluster_add(cluster, &frame, 0, &sample), 0);
		}
	}
	assert_int_equal(cluster_conclude(cluster), 0);
	describe(&diagnosis, episodes);
	jobs = diagnosis.jobs.all.count;
	frame_free(&frame);
	cluster_free(cluster);
	diagnosis_free(&diagnosis);
	for (struct actor *actor = actors; actor < actors + hosts; actor++) {
		array_each (port, actor->ports)
			entity_unref(*port);
		entity_unref(actor->netdev);
		shown_gpu_free(&actor->gpu);
	}
	return jobs;
}
