#include "record/read/survey.h"
#include "util/thread.h"

#define MOST_ALARMS 1000000

struct survey {
	pthread_t thread;
	bool has_thread;
	atomic_bool stop;
	struct cluster *cluster;
	struct feed *feed;
	struct replay_config config;

	pthread_mutex_t lock;
	struct overview overview;
	struct period scale; /* The time that the cells divide. The span may change within it. */
	bool has_scale;
	int64_t position_ns; /* How far the survey has come; NEVER at the end. */
	VEC(int64_t) alarms; /* The positions at which a warning or a fault was raised. */
	events log;	     /* The first events of the replay. */
	VEC(int64_t) logged; /* The position of each of those. */
	int64_t log_ends_ns; /* The position from which the log lacks events, or NEVER. */
};

int overview_part(struct period span, int64_t wall_ns, int count)
{
	double share = (double)(wall_ns - span.from_ns) / (double)MAX(span.to_ns - span.from_ns, 1);

	return (int)CLAMP(share * count, 0, count - 1);
}

static struct overview_cell join(struct overview_cell a, struct overview_cell b)
{
	return (struct overview_cell){ a.is_recorded || b.is_recorded, MAX(a.standing, b.standing),
				       MAX(a.raised, b.raised) };
}

static void note_event(struct survey *survey, const struct event *event, int64_t position_ns)
{
	struct overview *overview = &survey->overview;
	struct overview_cell *cell =
		&overview->cells[overview_part(survey->scale, event->wall_ns, OVERVIEW_CELLS)];

	if (survey->log_ends_ns == NEVER &&
	    (survey->log.count == LOG_MOST_EVENTS || vec_push(&survey->logged, position_ns) ||
	     events_add(&survey->log, event, 1)))
		survey->log_ends_ns = position_ns;
	if (event->change != CHANGE_RAISED || event->finding.severity <= SEVERITY_INFO)
		return;
	cell->raised = MAX(cell->raised, event->finding.severity);
	if (survey->alarms.count < MOST_ALARMS &&
	    !(survey->alarms.count &&
	      survey->alarms.items[survey->alarms.count - 1] == position_ns))
		vec_push(&survey->alarms, position_ns);
}

/* For a recording that grows. Cells are joined in pairs, so that none is moved by rounding. */
static void extend(struct survey *survey, int64_t wall_ns)
{
	struct overview *overview = &survey->overview;
	struct period *scale = &survey->scale;

	if (survey->config.period.to_ns)
		wall_ns = MIN(wall_ns, survey->config.period.to_ns);
	if (!overview->span.to_ns)
		overview->span = *scale = (struct period){ wall_ns, wall_ns };
	overview->span.to_ns = MAX(overview->span.to_ns, wall_ns);
	while (scale->to_ns < wall_ns) {
		scale->to_ns += CLAMP(scale->to_ns - scale->from_ns, 1, NEVER - scale->to_ns);
		for (size_t i = 0; i < OVERVIEW_CELLS; i++)
			overview->cells[i] =
				2 * i < OVERVIEW_CELLS
					? join(overview->cells[2 * i], overview->cells[2 * i + 1])
					: (struct overview_cell){ false };
	}
}

static void note(struct survey *survey, const struct sample *sample)
{
	struct overview *overview = &survey->overview;
	/* A clock that leaps leaves a gap. */
	int64_t start_ns = sample->end_wall_ns - (sample->end_ns - sample->start_ns);
	enum severity severity = sample_severity(sample);
	int last;

	pthread_mutex_lock(&survey->lock);
	if (survey->feed->read_on)
		extend(survey, sample->end_wall_ns);
	last = overview_part(survey->scale, sample->end_wall_ns, OVERVIEW_CELLS);
	for (int i = overview_part(survey->scale, start_ns, OVERVIEW_CELLS); i <= last; i++) {
		overview->cells[i].is_recorded |= !sample->problem;
		overview->cells[i].standing = MAX(overview->cells[i].standing, severity);
	}
	vec_each (event, &sample->events)
		note_event(survey, event, sample->position_ns);
	overview->reached_wall_ns = sample->end_wall_ns;
	survey->position_ns = sample->position_ns;
	pthread_mutex_unlock(&survey->lock);
}

static void find_scale(struct survey *survey)
{
	struct period span = catalog_span(survey->config.catalog, &survey->stop),
		      period = survey->config.period;

	if (period.to_ns)
		span = (struct period){ MAX(span.from_ns, period.from_ns),
					MIN(span.to_ns, period.to_ns) };
	pthread_mutex_lock(&survey->lock);
	survey->scale = survey->overview.span = span.to_ns ? span : (struct period){ 0 };
	survey->has_scale = true;
	pthread_mutex_unlock(&survey->lock);
}

static void *run(void *argument)
{
	struct survey *survey = argument;
	const struct sample *sample;
	int err = 0;

	if (!survey->has_scale)
		find_scale(survey);
	while (!survey->stop && (!err || err == -EAGAIN))
		if (!(err = survey->feed->read(survey->feed, &sample, NULL)))
			note(survey, sample);
	if (!err || err == -EAGAIN)
		return NULL;
	pthread_mutex_lock(&survey->lock);
	if (survey->position_ns != NEVER)
		survey->overview.last_wall_ns = survey->overview.reached_wall_ns;
	survey->position_ns = survey->overview.reached_wall_ns = NEVER;
	pthread_mutex_unlock(&survey->lock);
	return NULL;
}

static int start(struct survey *survey)
{
	int err;

	survey->stop = false;
	err = thread_start(&survey->thread, "rdmatop-survey", run, survey);
	survey->has_thread = !err;
	return err;
}

static void halt(struct survey *survey)
{
	survey->stop = true;
	if (survey->has_thread)
		pthread_join(survey->thread, NULL);
}

static void free_survey(struct survey *survey)
{
	replay_close(survey->feed);
	cluster_free(survey->cluster);
	vec_free(&survey->alarms);
	vec_free(&survey->logged);
	events_free(&survey->log);
	pthread_mutex_destroy(&survey->lock);
	free(survey);
}

int survey_open(struct survey **out, const struct replay_config *replay,
		const struct cluster_config *cluster, struct error *error)
{
	struct survey *survey = allocated(calloc(1, sizeof(*survey)));
	int err;

	pthread_mutex_init(&survey->lock, NULL);
	survey->log_ends_ns = NEVER;
	survey->cluster = allocated(cluster_new(&(struct cluster_config){
		cluster->expect, cluster->policy, cluster->since,
		.judges_jobs = cluster->judges_jobs, .job = cluster->job }));
	survey->config = (struct replay_config){ .catalog = replay->catalog,
						 .filter = replay->filter,
						 .cluster = survey->cluster,
						 .wants = replay->wants & WANT_BURSTS,
						 .period = replay->period,
						 .leaves_copy = true,
						 .follows = replay->follows };
	err = replay_open(&survey->feed, &survey->config, error);
	if (!err)
		err = error_system(error, start(survey), "cannot start");
	if (err)
		free_survey(survey);
	else
		*out = survey;
	return err;
}

void survey_close(struct survey *survey)
{
	if (!survey)
		return;
	halt(survey);
	free_survey(survey);
}

void survey_read_on(struct survey *survey)
{
	struct period *span = &survey->overview.span;
	bool has_scale;

	pthread_mutex_lock(&survey->lock);
	has_scale = survey->has_scale;
	pthread_mutex_unlock(&survey->lock);
	if (!has_scale)
		return;
	halt(survey);
	catalog_refresh(survey->config.catalog);
	span->from_ns =
		MAX(span->from_ns, MIN(catalog_removed_until(survey->config.catalog), span->to_ns));
	survey->feed->read_on(survey->feed);
	/* Without a thread, the timeline lags until the next call. */
	start(survey);
}

bool survey_has_ended(struct survey *survey)
{
	bool has_ended;

	pthread_mutex_lock(&survey->lock);
	has_ended = survey->position_ns == NEVER;
	pthread_mutex_unlock(&survey->lock);
	return has_ended;
}

/* No cell of the scale is narrower than one of the span, so none is passed over. */
static void fit_to_span(const struct survey *survey, struct overview *overview)
{
	struct period span = overview->span;

	for (int i = 0; i < OVERVIEW_CELLS; i++) {
		int64_t end_ns = span.to_ns - (span.to_ns - span.from_ns) / OVERVIEW_CELLS *
						      (OVERVIEW_CELLS - 1 - i);

		overview->cells[i] =
			survey->overview
				.cells[overview_part(survey->scale, end_ns, OVERVIEW_CELLS)];
	}
}

void survey_overview(struct survey *survey, struct overview *overview)
{
	pthread_mutex_lock(&survey->lock);
	*overview = survey->overview;
	if (overview->span.from_ns != survey->scale.from_ns ||
	    overview->span.to_ns != survey->scale.to_ns)
		fit_to_span(survey, overview);
	pthread_mutex_unlock(&survey->lock);
}

int survey_find_alarm(struct survey *survey, int64_t position_ns, int direction, int64_t *found_ns)
{
	int err;

	pthread_mutex_lock(&survey->lock);
	*found_ns = NEVER;
	vec_each (alarm, &survey->alarms)
		if (direction < 0 ? *alarm < position_ns
				  : *alarm > position_ns && *found_ns == NEVER)
			*found_ns = *alarm;
	if (direction < 0 ? survey->position_ns < position_ns
			  : *found_ns == NEVER && survey->position_ns != NEVER)
		err = -EAGAIN;
	else
		err = *found_ns == NEVER ? -ENOENT : 0;
	pthread_mutex_unlock(&survey->lock);
	return err;
}

void survey_fill_log(struct survey *survey, struct cluster *cluster, int64_t position_ns)
{
	pthread_mutex_lock(&survey->lock);
	/* A log with a hole in it would mislead. */
	if (position_ns <= MIN(survey->position_ns, survey->log_ends_ns))
		for (size_t i = 0; i < survey->log.count && survey->logged.items[i] < position_ns;
		     i++)
			cluster_log(cluster, &survey->log.items[i]);
	pthread_mutex_unlock(&survey->lock);
}
