/* The demo's story, told through the cluster stage. */
#include "check.h"
#include "cluster/cluster.h"
#include "reports/diagnosis.h"
#include "source/demo/cluster_story.h"
#include "source/demo/demo.h"

/* The worst severity that each port has had for each id, until this second of the story. */
static void play(int until_s, enum severity worst[9][FINDING_COUNT], struct sample *last)
{
	struct cluster *cluster = cluster_new(&(struct cluster_config){ 0 });
	const struct sample *sample = NULL;
	struct frame frame = { 0 };
	struct source *source;

	assert_int_equal(demo_open(&source,
				   &(struct demo_config){ &(struct filter){ .items.count = 0 } },
				   NULL),
			 0);
	for (int second = 0; second <= until_s; second++) {
		struct pass pass = { .now_ns = (100 + second) * NS_PER_S, .interval_ns = NS_PER_S };

		frame_clear(&frame);
		frame.time_ns = pass.now_ns;
		assert_int_equal(source->read(source, &pass, &frame, NULL), 0);
		assert_int_equal(cluster_add(cluster, &frame, 0, &sample), 0);
		vec_each (port, &sample->ports) {
			vec_each (found, &port->findings) {
				enum severity *own =
					&worst[port - sample->ports.items][finding_id(found)];

				*own = MAX(*own, found->severity);
			}
		}
	}
	assert_int_equal(sample_copy(last, sample, 0), 0);
	source_close(source);
	frame_free(&frame);
	cluster_free(cluster);
}

static void the_story_has_its_troubles_and_no_others(void **state)
{
	static const enum severity expected[9][FINDING_COUNT] = {
		[2] = { [FINDING_CONGESTION] = SEVERITY_INFO },
		[5] = { [FINDING_LINK_ERRORS] = SEVERITY_WARNING,
			[FINDING_RETRANSMITS] = SEVERITY_WARNING,
			[FINDING_LINK_DEGRADED] = SEVERITY_WARNING,
			[FINDING_LINK_DOWN] = SEVERITY_FAULT },
		[8] = { [FINDING_CONGESTION] = SEVERITY_WARNING },
	};
	enum severity worst[9][FINDING_COUNT] = { { SEVERITY_NONE } };
	struct sample sample = { 0 };

	play(99, worst, &sample);
	assert_memory_equal(worst, expected, sizeof(worst));
	assert_int_equal(port_severity(&sample.ports.items[5]), SEVERITY_NONE);
	assert_int_equal(sample.ports.items[5].attrs[ATTR_LINK_MBPS], 400000);
	sample_free(&sample);
}

static void the_cluster_story_gets_one_verdict_for_each_act(void **state)
{
	static const char *const suspects[FINDING_COUNT] = { [FINDING_SLOW_RAIL] =
								     ". Suspect: gpu11 mlx5_3",
							     [FINDING_JOB_SLOWED] = "",
							     [FINDING_JOB_STALLED] =
								     ". Suspect: gpu07 mlx5_5" };
	struct diagnosis diagnosis = { .from_wall_ns = 0 };
	struct cluster *cluster = cluster_new(
		&(struct cluster_config){ .judges_jobs = true, .is_asked_about = true });
	struct demo_config config = { &(struct filter){ .items.count = 0 }, "cluster",
				      50 * NS_PER_MS };
	unsigned int verdicts[FINDING_COUNT] = { 0 };
	const struct sample *sample;
	struct frame frame = { 0 };
	struct source *source;

	cluster_observe(cluster, diagnosis_observer(&diagnosis));
	assert_int_equal(demo_open(&source, &config, NULL), 0);
	for (uint32_t i = 0; i < 270 * DEMO_HOSTS; i++) {
		struct pass pass = { (100 + i / DEMO_HOSTS) * NS_PER_S, NS_PER_S, WANT_BURSTS,
				     .host = i % DEMO_HOSTS };

		frame_clear(&frame);
		frame.time_ns = frame.wall_ns = frame.position_ns = pass.now_ns;
		assert_int_equal(source->read(source, &pass, &frame, NULL), 0);
		assert_int_equal(cluster_add(cluster, &frame, 0, &sample), 0);
	}
	assert_int_equal(cluster_conclude(cluster), 0);
	vec_each (episode, &diagnosis.episodes.all) {
		if (!episode->finding.job)
			continue;
		verdicts[finding_id(&episode->finding)]++;
		assert_string_equal(finding_message(&episode->finding).text +
					    strlen(finding_headline(&episode->finding).text),
				    suspects[finding_id(&episode->finding)]);
		assert_int_equal(episode->hosts.count, DEMO_HOSTS);
	}
	for (enum finding_id id = 0; id < FINDING_COUNT; id++)
		assert_int_equal(verdicts[id], suspects[id] != NULL);
	source_close(source);
	frame_free(&frame);
	cluster_free(cluster);
	diagnosis_free(&diagnosis);
}

static void a_qps_idle_time_grows_in_a_hang(void **state)
{
	const struct demo_config config = { &(struct filter){ .items.count = 0 },
					    .story = "stuck-rank" };
	struct frame frame = { 0 };
	struct source *source;
	int64_t moved_ns = 0, now_ns = 0;

	assert_int_equal(demo_open(&source, &config, NULL), 0);
	for (int second = 0; second <= 30; second++) {
		struct pass pass = { .now_ns = (100 + second) * NS_PER_S,
				     .interval_ns = NS_PER_S,
				     .wants = WANT_PROCESSES };
		const struct qp *qp;

		frame_clear(&frame);
		frame.time_ns = now_ns = pass.now_ns;
		assert_int_equal(source->read(source, &pass, &frame, NULL), 0);
		qp = frame.qp_snapshots.items[6]->qps.items;
		moved_ns = qp->packets[0] ? now_ns : moved_ns;
		if (second)
			assert_int_equal(qp->idle_ns, now_ns - moved_ns);
	}
	assert_true(now_ns - moved_ns > 10 * NS_PER_S);
	source_close(source);
	frame_free(&frame);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_story_has_its_troubles_and_no_others),
		cmocka_unit_test(the_cluster_story_gets_one_verdict_for_each_act),
		cmocka_unit_test(a_qps_idle_time_grows_in_a_hang),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
