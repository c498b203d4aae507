/* The table of clues: which of them explain a symptom, and whom they accuse. */
#include <stdio.h>

#include "check.h"
#include "counters/counters.h"
#include "health/alarm.h"
#include "jobs/attribution.h"
#include "util/buffer.h"

#define HOSTS 8
#define RAILS 8
#define ONSET_NS (1000 * NS_PER_S)
#define EVERY (-1)
#define NO_RAIL (-2)

/* Eight hosts of eight 400 Gb/s rails, whose steps take 2 s. Rail 1 runs at 200 Gb/s, down from
 * 380. */
struct scene {
	struct sample samples[HOSTS];
	struct workload workloads[HOSTS];
	struct job_host hosts[HOSTS];
	struct entity_sample ports[HOSTS][RAILS];
	struct rail_speed speeds[HOSTS][RAILS];
	struct entity *entities[RAILS];
	struct reviewed_job job;
};

struct planted {
	enum rule_id rule;
	int host, rail;
	double after_s; /* the onset */
	double figure;	/* the errors a second; or the lanes that PCIe has left */
	double gbps;	/* of the slow rail, if not 200 */
};

static void set_up_port(struct scene *scene, int host, int rail)
{
	struct entity_sample *port = &scene->ports[host][rail];

	*port = (struct entity_sample){ scene->entities[rail], .handle = rail, .serial = rail + 1,
					.role = PORT_ROLE_RAIL };
	array_each (attr, port->attrs)
		*attr = ATTR_UNKNOWN;
	port->attrs[ATTR_STATE] = STATE_ACTIVE;
	port->attrs[ATTR_LINK_MBPS] = 400000;
	port->attrs[ATTR_PCIE_MTPS] = 32000;
	port->attrs[ATTR_PCIE_LANES] = 16;
	scene->speeds[host][rail] =
		(struct rail_speed){ rail + 1, .per_s = 25e9F, .expected_per_s = 47.5e9F,
				     .slow_rounds = rail == 1 ? 9 : 0, .has_worked = true };
}

static struct scene *scene_new(void)
{
	struct scene *scene = calloc(1, sizeof(*scene));

	check(scene, "memory");
	for (int rail = 0; rail < RAILS; rail++) {
		char name[24];

		snprintf(name, sizeof(name), "mlx5_%d", rail);
		scene->entities[rail] = entity_new(rail, name, 1);
		entity_add(scene->entities[rail], ORIGIN_PMA, "symbol_error");
		scene->entities[rail] = entity_seal(scene->entities[rail]);
	}
	for (int host = 0; host < HOSTS; host++) {
		for (int rail = 0; rail < RAILS; rail++)
			set_up_port(scene, host, rail);
		scene->samples[host] = (struct sample){ .host.index = host,
							.ports = { scene->ports[host], RAILS } };
		snprintf(scene->samples[host].host.name, HOST_NAME_SIZE, "n%d", host);
		scene->workloads[host].rails.by_handle.items = scene->speeds[host];
		scene->workloads[host].rails.by_handle.count = RAILS;
		scene->hosts[host] = (struct job_host){ &scene->samples[host], NULL,
							&scene->workloads[host], "", true };
	}
	scene->job = (struct reviewed_job){ 1, { scene->hosts, HOSTS }, .pace.step_s = 2 };
	return scene;
}

static void plant(struct scene *scene, enum symptom_kind kind, const struct planted *planted,
		  int host, int rail, clues *list)
{
	struct clue clue = { &scene->hosts[host],
			     FINDING(planted->rule,
				     planted->rule == RULE_BIT_ERRORS ? 0 : NO_COUNTER,
				     planted->figure),
			     ONSET_NS + (int64_t)(planted->after_s * 1e9),
			     .is_past = kind == SYMPTOM_STALLED && rail != NO_RAIL };

	clue.finding.entity = rail == NO_RAIL ? NULL : scene->entities[rail];
	if (planted->rule == RULE_PCIE_DEGRADED)
		scene->ports[host][rail].attrs[ATTR_PCIE_LANES] = (int)planted->figure;
	if (planted->gbps > 0)
		scene->speeds[0][1].per_s = (float)(planted->gbps * 1.25e8);
	assert_int_equal(vec_push(list, clue), 0);
}

static void accuse(enum symptom_kind kind, const struct planted *planted, struct buffer *names)
{
	struct scene *scene = scene_new();
	struct slow_rail slow = { "mlx5_1", .speed = &scene->speeds[0][1],
				  .since_position_ns = ONSET_NS };
	struct symptom symptom = { kind, ONSET_NS, { &slow, kind == SYMPTOM_SLOW_RAIL } };
	struct job_verdict *verdict = job_verdict_new(1, HOSTS, scene->job.pace);
	clues list = { 0 };

	for (; planted->rule; planted++)
		for (int host = 0; host < HOSTS; host++)
			for (int rail = NO_RAIL; rail < RAILS; rail++)
				if ((planted->host == host || planted->host == EVERY) &&
				    rail != EVERY &&
				    (planted->rail == rail ||
				     (planted->rail == EVERY && rail >= 0)))
					plant(scene, kind, planted, host, rail, &list);
	attribution_match(&scene->job, &symptom, &list);
	assert_int_equal(attribution_accuse(&scene->job, &list, verdict), 0);
	vec_each (suspect, &verdict->suspects)
		buffer_printf(names, "%s%s%s%s", names->bytes.count ? ", " : "",
			      suspect->text[SUSPECT_HOST], suspect->text[SUSPECT_DEVICE] ? " " : "",
			      suspect->text[SUSPECT_DEVICE] ? suspect->text[SUSPECT_DEVICE] : "");
	job_verdict_unref(verdict);
	vec_free(&list);
	array_each (entity, scene->entities)
		entity_unref(*entity);
	free(scene);
}

struct attribution_case {
	const char *title, *suspects;
	struct planted clues[6];
};

static void check_case(enum symptom_kind kind, const struct attribution_case *c)
{
	struct buffer names = { 0 };

	accuse(kind, c->clues, &names);
	check(!strcmp(buffer_string(&names), c->suspects), "%s: '%s'", c->title,
	      buffer_string(&names));
	buffer_free(&names);
}

/* clang-format off */
static const struct attribution_case stalls[] = {
	{ "a link", "n3 mlx5_5", { { RULE_LINK_DOWN, 3, 5 } } },
	{ "every rail of one host", "n3", { { RULE_LINK_DOWN, 3, EVERY } } },
	{ "every rail of every host", "", { { RULE_LINK_DOWN, EVERY, EVERY } } },
	{ "every rail of two hosts", "", { { RULE_LINK_DOWN, 0, EVERY }, { RULE_LINK_DOWN, 7, EVERY } } },
	{ "one rail of every host", "", { { RULE_LINK_DOWN, EVERY, 2 } } },
	{ "four links at once", "n0 mlx5_2, n1 mlx5_2, n2 mlx5_2, n3 mlx5_2",
	  { { RULE_LINK_DOWN, 0, 2 }, { RULE_LINK_DOWN, 1, 2 }, { RULE_LINK_DOWN, 2, 2 }, { RULE_LINK_DOWN, 3, 2 } } },
	{ "five links at once", "",
	  { { RULE_LINK_DOWN, 0, 2 }, { RULE_LINK_DOWN, 0, 3 }, { RULE_LINK_DOWN, 1, 2 }, { RULE_LINK_DOWN, 1, 3 }, { RULE_LINK_DOWN, 2, 2 } } },
	{ "two a second apart", "n4 mlx5_0, n1 mlx5_0", { { RULE_LINK_DOWN, 1, 0, 1.2 }, { RULE_LINK_DOWN, 4, 0, 0 } } },
	{ "the first of two", "n4 mlx5_0", { { RULE_LINK_DOWN, 1, 0, 2 }, { RULE_LINK_DOWN, 4, 0, 0 } } },
	{ "one link before all the others", "n6 mlx5_1", { { RULE_LINK_DOWN, EVERY, EVERY, 2 }, { RULE_LINK_DOWN, 6, 1, -1 } } },
	{ "a break outweighs earlier errors", "n2 mlx5_0", { { RULE_BIT_ERRORS, 5, 0, -3, 90 }, { RULE_LINK_DOWN, 2, 0 } } },
	{ "a break outweighs a silent host", "n2", { { RULE_HOST_SILENT, 5, NO_RAIL }, { RULE_RANK_VANISHED, 2, NO_RAIL } } },
	{ "a silent host outweighs errors", "n5", { { RULE_HOST_SILENT, 5, NO_RAIL }, { RULE_BIT_ERRORS, 2, 0, 0, 90 } } },
	{ "a stopped rank outweighs a blocked one", "n1", { { RULE_RANK_IN_KERNEL, 0, NO_RAIL }, { RULE_RANK_STOPPED, 1, NO_RAIL } } },
	{ "a suspended job", "", { { RULE_RANK_STOPPED, EVERY, NO_RAIL } } },
	{ "a victim", "", { { RULE_RETRIES_EXCEEDED, 3, 5 } } },
	{ "within two steps and ten seconds before", "n3 mlx5_5", { { RULE_LINK_DOWN, 3, 5, -13 } } },
	{ "long before", "", { { RULE_LINK_DOWN, 3, 5, -15 } } },
	{ "seen a step and two reads later", "n3 mlx5_5", { { RULE_LINK_DOWN, 3, 5, 4 } } },
	{ "after the stop", "", { { RULE_LINK_DOWN, 3, 5, 5 } } },
	{ "counted by a slow counter", "n3 mlx5_5", { { RULE_LINK_DOWNED, 3, 5, 8.5 } } },
	{ "counted after the stop", "", { { RULE_LINK_DOWNED, 3, 5, 9.5 } } },
};

static const struct attribution_case slow_rails[] = {
	{ "a narrow link, however old", "n3 mlx5_1", { { RULE_PCIE_DEGRADED, 3, 1, -900, 8 } } },
	{ "a narrow link on another rail", "", { { RULE_PCIE_DEGRADED, 3, 2, 0, 8 } } },
	{ "a link that is wide enough", "", { { RULE_PCIE_DEGRADED, 3, 1, -900, 16 } } },
	{ "a link three times as wide as the rate", "n3 mlx5_1", { { RULE_PCIE_DEGRADED, 3, 1, -900, 8, 85 } } },
	{ "a link six times as wide", "", { { RULE_PCIE_DEGRADED, 3, 1, -900, 8, 42 } } },
	{ "the narrower of two", "n5 mlx5_1", { { RULE_PCIE_DEGRADED, 3, 1, 0, 12 }, { RULE_PCIE_DEGRADED, 5, 1, 0, 8 } } },
	{ "a narrow link outweighs errors", "n3 mlx5_1", { { RULE_PCIE_DEGRADED, 3, 1, 0, 8 }, { RULE_BIT_ERRORS, 5, 1, 0, 900 } } },
	{ "as narrow everywhere", "", { { RULE_PCIE_DEGRADED, EVERY, 1, 0, 8 } } },
	{ "errors that came with it", "n5 mlx5_1", { { RULE_BIT_ERRORS, 5, 1, 40, 90 } } },
	{ "errors that the rail bore", "", { { RULE_BIT_ERRORS, 5, 1, -20, 90 } } },
	{ "far more errors", "n5 mlx5_1", { { RULE_BIT_ERRORS, 5, 1, 0, 900 }, { RULE_BIT_ERRORS, 2, 1, 0, 60 } } },
	{ "about as many errors", "n5 mlx5_1, n2 mlx5_1", { { RULE_BIT_ERRORS, 5, 1, 0, 90 }, { RULE_BIT_ERRORS, 2, 1, 0, 13 } } },
	{ "waiting for credits", "", { { RULE_CREDIT_WAIT, 5, 1, 0, 1e7 } } },
};
/* clang-format on */

static void a_stall_is_blamed_on_what_broke_first(void **state)
{
	array_each (c, stalls)
		check_case(SYMPTOM_STALLED, c);
}

static void a_slow_rail_is_blamed_on_what_explains_its_rate(void **state)
{
	array_each (c, slow_rails)
		check_case(SYMPTOM_SLOW_RAIL, c);
}

static void each_rule_has_a_name_of_its_own(void **state)
{
	for (enum rule_id rule = RULE_NONE + 1; rule < RULE_COUNT; rule++) {
		check(rules[rule].name, "rule %d", rule);
		for (enum rule_id earlier = RULE_NONE + 1; earlier < rule; earlier++)
			check(strcmp(rules[earlier].name, rules[rule].name), "%s",
			      rules[rule].name);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stall_is_blamed_on_what_broke_first),
		cmocka_unit_test(a_slow_rail_is_blamed_on_what_explains_its_rate),
		cmocka_unit_test(each_rule_has_a_name_of_its_own),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
