#include "tui/player.h"
#include "util/clock.h"

/* Keys get their turn after this long, however fast samples come. */
#define LONGEST_INTAKE_NS (20 * NS_PER_MS)

/* A seek enters this far before its goal, to fill the graphs. */
#define LEAD_SAMPLES 240
#define LEAST_LEAD_NS (60 * NS_PER_S)

#define HIDDEN_NS (300 * NS_PER_MS)
#define LOOK_AGAIN_NS (500 * NS_PER_MS) /* for what a recorder has added */
#define FURTHEST_NS (NEVER / 2)

#define NO_LATER_FINDING "There is no later warning or fault"

#define SLOWEST (-4)
#define FASTEST 12

static bool raises_alarm(const struct sample *sample)
{
	vec_each (event, &sample->events)
		if (event->change == CHANGE_RAISED && event->finding.severity > SEVERITY_INFO)
			return true;
	return false;
}

static struct overview overview_of(const struct ui *ui)
{
	struct overview overview = { .span.to_ns = 0 };

	if (ui->survey)
		survey_overview(ui->survey, &overview);
	return overview;
}

/* to_ns is 0 while it is not known. */
static struct period span_of(const struct ui *ui)
{
	return overview_of(ui).span;
}

static void run_clock(struct playback *playback)
{
	int64_t now_ns = clock_now_ns();

	if (!playback->stopped && playback->clock_ns && playback->goal != SEEK_TICK)
		playback->target_ns +=
			(int64_t)ldexp((double)(now_ns - playback->clock_ns), playback->speed);
	playback->clock_ns = now_ns;
}

static void enter_at(struct ui *ui, int64_t from_ns)
{
	struct playback *playback = &ui->playback;

	ui->failure = ui->feed->restart_at(ui->feed, from_ns, &ui->error);
	playback->entered_ns = from_ns;
	playback->shown_ns = playback->known_ticks = 0;
	playback->shown_ticks = -1;
	playback->hidden_until_ns = clock_now_ns() + HIDDEN_NS;
	if (ui->survey)
		survey_fill_log(ui->survey, ui->feed->cluster, from_ns);
}

static int64_t lead_ns(const struct ui *ui)
{
	if (ui->feed->stream)
		return ui->playback.fetch.lead_ns;
	return MAX(LEAD_SAMPLES * MIN(ui_interval_ns(ui), 3600 * NS_PER_S), LEAST_LEAD_NS);
}

/* The cluster has no way back but to start again. What rose since a mark needs all since then. */
static void go_to_position(struct ui *ui, int64_t to_ns)
{
	struct playback *playback = &ui->playback;
	struct feed *feed = ui->feed;
	int64_t from_ns;
	bool is_behind;

	playback->is_live = false;
	to_ns = feed->stream ? MIN(to_ns, playback->fetch.present_ns)
			     : CLAMP(to_ns, playback->first_ns, FURTHEST_NS);
	from_ns = MAX(to_ns - lead_ns(ui), 0);
	from_ns = playback->mark_ns ? MIN(from_ns, playback->mark_ns) : from_ns;
	is_behind = to_ns < MAX(playback->shown_ns, playback->entered_ns);
	if (is_behind && !feed->restart_at) {
		ui_notify(ui, "A pipe cannot be rewound");
		return;
	}
	if (is_behind || (feed->restart_at && feed->can_skip_to(feed, from_ns)))
		enter_at(ui, from_ns);
	playback->goal = SEEK_TIME;
	playback->target_ns = to_ns;
	playback->must_move = playback->names_time = playback->wants_end = false;
}

static void take_steps(struct ui *ui, int steps)
{
	struct playback *playback = &ui->playback;
	int back = CLAMP(playback->known_ticks - 1, 0, -steps);

	if (steps >= 0) {
		playback->goal = SEEK_TICK;
		playback->target_ticks = playback->shown_ticks + steps;
	} else if (playback->shown_ns > playback->first_ns || ui->feed->stream) {
		go_to_position(
			ui,
			MIN(back ? playback->tick_ns[(playback->shown_ticks - back) % KNOWN_TICKS]
				 : NEVER,
			    playback->shown_ns - 1));
		playback->queued_steps = playback->goal == SEEK_TIME ? steps + MAX(back, 1) : 0;
	}
}

static void tell_of_gap(struct ui *ui, int64_t next_ns)
{
	const struct playback *playback = &ui->playback;
	int64_t wall_ns = ui_wall_ns(ui);

	if (playback->goal == SEEK_TIME && playback->names_time && !ui->failure &&
	    ui_interval_ns(ui) && playback->target_ns - playback->shown_ns > NS_PER_S &&
	    next_ns - playback->shown_ns > ui_stale_after_ns(ui))
		ui_notify(ui, "Nothing is recorded from %s to %s", units_local_time(wall_ns).text,
			  units_local_time(wall_ns + (next_ns - playback->shown_ns)).text);
}

/* A server's time goes on without samples, so the screen stays at the time that was asked for. */
static void stay_in_gap(struct ui *ui)
{
	struct playback *playback = &ui->playback;
	bool has_data = false;

	if (playback->goal != SEEK_TIME || ui->failure ||
	    playback->target_ns > playback->fetch.present_ns)
		return;
	if (playback->target_ns - playback->shown_ns > ui_stale_after_ns(ui))
		playback->shown_ns = playback->target_ns;
	vec_each (host, &ui->state.hosts)
		has_data |= host->seen && !host->sample.problem;
	if (!has_data)
		ui_notify(ui, "The server has no data at %s",
			  units_local_time(playback->target_ns).text);
}

/* The goal is reached, or cannot be. Keys that came on the way count from here. */
static void arrive(struct ui *ui, int64_t next_ns)
{
	struct playback *playback = &ui->playback;
	int steps = playback->queued_steps;

	if (playback->goal == SEEK_FINDING && ui->failure)
		ui_notify(ui, NO_LATER_FINDING);
	/* The rows point into the state that this replaces, and a key may come before a drawing. */
	ui_refresh(ui);
	ui_update(ui);
	/* The last segment before a gap may be too short to hold a sample. */
	if (playback->goal == SEEK_TIME && !ui->failure && !ui_interval_ns(ui) &&
	    ui->state.position_ns > playback->first_ns &&
	    ui->state.position_ns < playback->entered_ns) {
		enter_at(ui, MAX(ui->state.position_ns - LEAST_LEAD_NS, 0));
		return;
	}
	/* In a gap, all that came before was a lead-in. */
	playback->shown_ns = MAX(playback->shown_ns, ui->state.position_ns);
	if (ui->feed->stream)
		stay_in_gap(ui);
	else
		tell_of_gap(ui, next_ns);
	if (playback->goal != SEEK_TIME || ui->failure || steps ||
	    playback->target_ns - playback->shown_ns > ui_stale_after_ns(ui) ||
	    playback->target_ns < playback->shown_ns)
		playback->target_ns = playback->shown_ns;
	playback->entered_ns = playback->hidden_until_ns = playback->queued_steps = 0;
	playback->goal = SEEK_NONE;
	if (steps) {
		take_steps(ui, steps);
	} else if (playback->queued_finding) {
		playback->queued_finding = false;
		playback->goal = SEEK_FINDING;
	}
}

/* Where the recording begins, and at the far side of a gap, it does not wait. */
static void meet(struct ui *ui, int64_t next_ns)
{
	struct playback *playback = &ui->playback;
	bool is_gap = next_ns - playback->shown_ns > ui_stale_after_ns(ui);

	if (!playback->first_ns) {
		playback->first_ns = next_ns;
		playback->target_ns += playback->target_ns < next_ns / 2 ? next_ns : 0;
	}
	if (playback->goal == SEEK_TIME && next_ns > playback->target_ns &&
	    !cluster_frames(ui->feed->cluster) && !ui->feed->stream) {
		if (next_ns > playback->first_ns)
			ui_notify(ui, "What came before this has been removed");
		playback->first_ns = playback->target_ns = next_ns;
	}
	if (is_gap && (playback->goal == SEEK_NONE ? !playback->stopped : playback->must_move))
		playback->target_ns = MAX(playback->target_ns, next_ns);
}

static bool is_due(const struct playback *playback, int64_t next_ns)
{
	switch (playback->goal) {
	case SEEK_FINDING:
		return true;
	case SEEK_TICK:
		return playback->shown_ticks < playback->target_ticks;
	case SEEK_TIME:
		return next_ns <= playback->target_ns;
	default:
		return playback->is_live || (!playback->stopped && next_ns <= playback->target_ns);
	}
}

/* Returns 0 for a sample taken, 1 if the next is not due before *next_ns, or the feed's -errno. */
static int take_sample(struct ui *ui, int64_t *next_ns)
{
	struct playback *playback = &ui->playback;
	struct feed *feed = ui->feed;
	const struct sample *sample;
	int err = ui->failure;

	if (!err && feed->recorded)
		err = feed->peek(feed, next_ns, &ui->error);
	if (!err && feed->recorded)
		meet(ui, *next_ns);
	if (!err && feed->recorded && !is_due(playback, *next_ns))
		return 1;
	if (!err)
		err = feed->read(feed, &sample, &ui->error);
	if (err)
		return err;
	playback->shown_ns = sample->position_ns;
	playback->must_move = false;
	if (playback->shown_ticks != (int64_t)sample->ticks) {
		playback->tick_ns[sample->ticks % KNOWN_TICKS] = sample->position_ns;
		playback->known_ticks = MIN(playback->known_ticks + 1, KNOWN_TICKS);
	}
	playback->shown_ticks = (int64_t)sample->ticks;
	if (playback->goal == SEEK_FINDING && raises_alarm(sample))
		arrive(ui, *next_ns);
	return 0;
}

static int64_t due_ns(const struct playback *playback, int64_t next_ns)
{
	double wait_ns = ldexp((double)(next_ns - playback->target_ns), -playback->speed);

	return playback->stopped ? NEVER : playback->clock_ns + (int64_t)MIN(wait_ns, 1e15);
}

/* Returns true if there is more after what was the end. */
static bool read_on(struct ui *ui)
{
	struct playback *playback = &ui->playback;
	bool was_at_end = ui->failure || playback->awaits_growth;
	struct error why;
	int64_t next_ns;
	int err;

	survey_read_on(ui->survey);
	ui->feed->read_on(ui->feed);
	if (!was_at_end)
		return false;
	err = ui->feed->peek(ui->feed, &next_ns, &why);
	if (err && err != -EAGAIN)
		return false;
	ui->failure = 0;
	playback->grows_until_ns = clock_now_ns() + ui_stale_after_ns(ui);
	playback->stopped &= !playback->wants_end;
	/* Without a frame, all that it knew of had been removed. */
	if (playback->goal == SEEK_NONE &&
	    (!playback->stopped || !cluster_frames(ui->feed->cluster))) {
		playback->goal = SEEK_TIME;
		playback->target_ns = playback->stopped ? 0 : FURTHEST_NS;
	}
	playback->wants_end = playback->names_time = false;
	return true;
}

/* A server has given all that it has for now. At the present, a replay that plays turns live. */
static void await_server(struct ui *ui, bool *changed)
{
	struct playback *playback = &ui->playback;

	if (playback->fetch.is_at_present && playback->goal != SEEK_NONE) {
		if (playback->goal == SEEK_FINDING)
			ui_notify(ui, NO_LATER_FINDING);
		playback->stopped &= !playback->wants_end;
		playback->queued_finding = playback->wants_end = playback->names_time = false;
		playback->queued_steps = MIN(playback->queued_steps, 0);
		arrive(ui, playback->shown_ns);
		*changed = true;
	} else if (playback->goal == SEEK_TIME &&
		   fetch_state_of(ui->feed->stream).given_ns > playback->target_ns) {
		arrive(ui, playback->shown_ns);
		*changed = true;
	}
	playback->is_live |= playback->fetch.is_at_present && !playback->stopped;
	playback->seeking = playback->goal != SEEK_NONE;
	if (playback->goal == SEEK_NONE)
		playback->target_ns = playback->shown_ns;
}

static void follow_fetch(struct ui *ui, bool *changed)
{
	struct playback *playback = &ui->playback;
	struct fetch_state now = fetch_state_of(ui->feed->stream), *before = &playback->fetch;

	playback->is_live |= now.began_at_present && !before->present_ns;
	if (playback->is_live)
		playback->target_ns = playback->shown_ns;
	*changed |= now.is_at_present != before->is_at_present ||
		    (!now.is_at_present && now.share != before->share) ||
		    strcmp(now.trouble.text, before->trouble.text) != 0;
	*before = now;
}

static int64_t take_samples(struct ui *ui, bool *changed)
{
	int64_t until_ns = clock_now_ns() + LONGEST_INTAKE_NS, next_ns = 0;
	struct playback *playback = &ui->playback;

	*changed |= playback->seeking;
	playback->seeking = false;
	for (;;) {
		int status = take_sample(ui, &next_ns);

		playback->starved = status == -EAGAIN;
		if (playback->starved) {
			playback->seeking = ui->feed->restart_at;
			if (ui->feed->stream)
				await_server(ui, changed);
			return ui->feed->stream && playback->fetch.is_at_present &&
					       playback->seeking
				       ? 0
				       : NEVER;
		}
		if (status < 0 && !ui->failure) {
			ui->failure = status;
			*changed = true;
		}
		if (status && playback->goal == SEEK_NONE)
			return ui->failure ? NEVER : due_ns(playback, next_ns);
		*changed |= !ui->paused;
		if (status) {
			arrive(ui, next_ns);
			continue;
		}
		ui->fed_ns = clock_now_ns();
		playback->seeking = ui->fed_ns >= until_ns;
		if (playback->seeking)
			return 0;
	}
}

/* A recording that is seen to grow has not ended. */
static void follow(struct ui *ui, bool *changed)
{
	struct playback *playback = &ui->playback;
	bool awaited = playback->awaits_growth;

	playback->awaits_growth =
		ui->failure == -ENODATA && clock_now_ns() < playback->grows_until_ns;
	if (playback->awaits_growth) {
		ui->failure = 0;
		playback->target_ns = playback->shown_ns;
	}
	*changed |= playback->awaits_growth != awaited;
}

int64_t player_advance(struct ui *ui, bool *changed)
{
	struct playback *playback = &ui->playback;
	bool has_changed = false;
	int64_t wake_ns;

	run_clock(playback);
	if (ui->feed->stream)
		follow_fetch(ui, changed);
	if (!ui->feed->read_on || !ui->survey)
		return take_samples(ui, changed);
	if (playback->clock_ns >= playback->looked_ns + LOOK_AGAIN_NS) {
		struct period span;

		*changed |= read_on(ui);
		span = span_of(ui);
		*changed |= span.to_ns - span.from_ns != playback->timeline_ns;
		playback->timeline_ns = span.to_ns - span.from_ns;
		playback->looked_ns = clock_now_ns();
	}
	wake_ns = take_samples(ui, &has_changed);
	/* Meeting the same end again is no change. */
	*changed |= has_changed &&
		    !(playback->awaits_growth && ui->failure && ui->fed_ns < playback->clock_ns);
	follow(ui, changed);
	return MIN(wake_ns, playback->looked_ns + LOOK_AGAIN_NS);
}

/* Stay where it is, unless it is on its way to a place that the user has named. */
static void stop(struct playback *playback)
{
	playback->stopped = true;
	playback->wants_end = playback->is_live = false;
	if (playback->goal == SEEK_TIME || playback->goal == SEEK_TICK)
		return;
	playback->goal = SEEK_NONE;
	playback->target_ns = playback->shown_ns;
}

void player_toggle(struct ui *ui, int unused)
{
	struct playback *playback = &ui->playback;
	bool plays = playback->stopped;

	run_clock(playback);
	if (playback->seeking || playback->goal == SEEK_FINDING || playback->is_live)
		stop(playback);
	playback->stopped = !plays;
}

void player_speed(struct ui *ui, int step)
{
	run_clock(&ui->playback);
	ui->playback.speed = CLAMP(ui->playback.speed + step, SLOWEST, FASTEST);
}

void player_step(struct ui *ui, int direction)
{
	struct playback *playback = &ui->playback;

	stop(playback);
	playback->queued_finding = false;
	if (playback->goal == SEEK_TICK &&
	    playback->target_ticks + direction >= playback->shown_ticks)
		playback->target_ticks += direction;
	else if (playback->goal == SEEK_NONE)
		take_steps(ui, direction);
	else
		playback->queued_steps += direction;
}

void player_seek(struct ui *ui, int by_s)
{
	struct playback *playback = &ui->playback;
	bool is_on_its_way = playback->goal == SEEK_TIME || playback->goal == SEEK_TICK;
	bool is_behind = ui->failure || playback->seeking || playback->goal == SEEK_FINDING;
	int64_t from_ns = is_behind && !is_on_its_way ? playback->shown_ns : playback->target_ns;

	go_to_position(ui, from_ns + by_s * NS_PER_S);
	playback->must_move = by_s > 0 && !is_on_its_way;
}

static void stop_at(struct ui *ui, int64_t position_ns)
{
	stop(&ui->playback);
	ui->playback.queued_steps = ui->playback.queued_finding = false;
	go_to_position(ui, position_ns);
}

void player_find(struct ui *ui, int direction)
{
	struct playback *playback = &ui->playback;
	int64_t from_ns = playback->goal == SEEK_TIME ? playback->target_ns : playback->shown_ns,
		found_ns;
	int err =
		ui->survey ? survey_find_alarm(ui->survey, from_ns, direction, &found_ns) : -EAGAIN;

	stop(playback);
	if (!err)
		stop_at(ui, found_ns);
	else if (err == -ENOENT)
		ui_notify(ui, direction > 0 ? NO_LATER_FINDING
					    : "There is no earlier warning or fault");
	else if (direction < 0)
		ui_notify(ui, ui->feed->stream ? "A server is searched only forward: go back with "
						 "t or <, and press n"
			      : ui->survey     ? "The timeline has not come this far yet"
					       : "A pipe cannot be rewound");
	else if (playback->goal == SEEK_NONE)
		playback->goal = SEEK_FINDING;
	else
		playback->queued_finding = true;
}

void player_go_to_end(struct ui *ui, int direction)
{
	int64_t last_ns = span_of(ui).to_ns;

	stop_at(ui, direction < 0 ? ui->playback.first_ns
		    : last_ns	  ? ui->feed->position_of(ui->feed, last_ns)
				  : FURTHEST_NS);
	/* It reads on from there: a segment may have grown, or a clock have been set back. */
	if (direction > 0)
		ui->playback.target_ns = FURTHEST_NS;
	ui->playback.wants_end = direction > 0;
}

static void go_to_wall(struct ui *ui, int64_t wall_ns, bool is_exact)
{
	/* The clock shows whole seconds, and a sample lies anywhere in its own. */
	stop_at(ui, ui->feed->position_of(ui->feed, wall_ns) +
			    (is_exact || wall_ns % NS_PER_S ? 0 : NS_PER_S - 1));
	ui->playback.names_time = true;
}

void player_go_to_part(struct ui *ui, int part, int parts)
{
	struct period span = span_of(ui);

	if (part == 0 || part == parts - 1)
		player_go_to_end(ui, part ? 1 : -1);
	else if (span.to_ns)
		go_to_wall(ui,
			   span.from_ns + (span.to_ns - span.from_ns) / parts * (2 * part + 1) / 2,
			   true);
}

static void go_to_server_time(struct ui *ui, const char *time)
{
	struct period found;
	struct moment moment;
	struct error why;
	int err = moment_parse(&moment, time, &why);

	if (!err && moment.kind == MOMENT_AFTER)
		moment = moment_at(ui_wall_ns(ui) + moment.ns, time);
	if (!err && moment.is_now)
		player_go_to_end(ui, 1);
	else if (err || period_find_until_now(&found, &moment, &(struct moment){ MOMENT_NONE },
					      clock_wall_ns(), &why))
		ui_notify(ui, "%s", why.text);
	else
		go_to_wall(ui, found.from_ns, moment.kind < MOMENT_OF_ANY_DAY);
}

void player_go_to(struct ui *ui, const char *time)
{
	struct period span = span_of(ui), found;
	struct moment moment;
	struct error why;
	bool is_exact;
	int err;

	if (ui->feed->stream) {
		go_to_server_time(ui, time);
		return;
	}
	if (!span.to_ns) {
		ui_notify(ui, ui->survey ? "The recording's times are not known yet"
					 : "A pipe has no timeline: save it to a file first");
		return;
	}
	err = moment_parse(&moment, time, &why);
	if (!err && moment.is_now) {
		player_go_to_end(ui, 1);
		return;
	}
	is_exact = moment.kind < MOMENT_OF_ANY_DAY;
	if (!err && moment.kind == MOMENT_AFTER)
		moment = moment_at(MAX(ui_wall_ns(ui), span.from_ns) + moment.ns, time);
	/* After a clock was set back, the last sample is not the one with the latest time. */
	if (!err && moment.kind == MOMENT_BEFORE_END && overview_of(ui).last_wall_ns)
		span.to_ns = overview_of(ui).last_wall_ns;
	if (err || period_find(&found, &moment, &(struct moment){ MOMENT_NONE }, span, &why))
		ui_notify(ui, "%s", why.text);
	else
		go_to_wall(ui, found.from_ns, is_exact);
}
