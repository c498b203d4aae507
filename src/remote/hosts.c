#include "remote/hosts.h"
#include "record/format/decoder.h"
#include "remote/ssh_errors.h"
#include "remote/wants.h"
#include "util/clock.h"
#include "util/text.h"
#include "util/thread.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* At most this many connect at once. One that takes longer gives up its place, but goes on. */
#define BATCH 32
#define BATCH_PLACE_NS NS_PER_S

/*
 * By default sshd turns connections away at random while ten are logging in, and a jump host sees
 * them all. So each refusal halves the batch and lengthens its places, and successes restore it.
 */
#define LEAST_BATCH 4
#define MOST_REFUSALS 6
#define REFUSAL_PAUSE_NS (250 * NS_PER_MS)

#define CONNECT_NS (12 * NS_PER_S)
#define SILENCE_NS (8 * NS_PER_S) /* beyond two intervals */
#define FAREWELL_NS NS_PER_S	  /* between the end of its output and its exit */
#define FIRST_RETRY_NS (2 * NS_PER_S)
#define LONGEST_RETRY_NS (60 * NS_PER_S)
#define TICK_NS (100 * NS_PER_MS)
#define AWAY_NS NS_PER_S /* a tick this late means that we were stopped */

/*
 * A host's last frame waits a moment until some others have been heard, to be compared with them.
 * The newest waits to the end, so that there is a sample to carry the news of those that fail.
 */
#define HOSTS_TO_COMPARE 8
#define COMPARISON_WAIT_NS (2 * NS_PER_S)

/* An srun that is killed leaves its step behind in the job, so it gets this long to cancel it. */
#define CLEAN_UP_NS (3 * NS_PER_S)

#define COPIED_BYTES 65536
#define STOP_EVENT UINT64_MAX

enum phase { PHASE_WAITING, PHASE_CONNECTING, PHASE_STREAMING, PHASE_ENDING, PHASE_DONE };

struct member {
	struct host host;
	enum phase phase;
	int64_t since_ns, deadline_ns; /* of the phase */
	int64_t retry_ns;
	struct child ssh;
	struct decoder *decoder;
	struct ssh_errors ssh_errors;
	bool had_last, heard;
	struct frame last; /* while it waits */
	uint64_t frames;   /* of this connection */
	int64_t first_ns;  /* of the first of them, on our clock */
	uint32_t its_epoch;
	unsigned int sent_wants;
	bool tries_other_program;
	int refusals;
};

struct ending_ssh {
	struct child child;
	int64_t deadline_ns;
};

struct remote_hosts {
	struct remote_hosts_config config;
	pthread_t thread;
	int events, stop;
	struct member *members;
	struct frame frame;
	VEC(struct member *) waiting; /* with their last frames */
	int64_t waiting_since_ns;
	VEC(struct ending_ssh) ending;
	size_t heard;
	uint64_t copied_bytes;
	int damage; /* the first that a host which was read to its end had */
	struct error error;
	int64_t tick_ns;
	double batch;
	unsigned int seed;
};

static bool is_bounded(const struct remote_hosts *hosts)
{
	return hosts->config.count || hosts->config.duration_ns || hosts->config.files;
}

static void enter(struct member *member, enum phase phase, int64_t lasts_ns)
{
	member->phase = phase;
	member->since_ns = clock_now_ns();
	member->deadline_ns = member->since_ns + lasts_ns;
}

/* A child that has not yet run ssh shares the file, so closing is not enough. */
static void unwatch(struct remote_hosts *hosts, int *fd)
{
	if (*fd < 0)
		return;
	epoll_ctl(hosts->events, EPOLL_CTL_DEL, *fd, NULL);
	close(*fd);
	*fd = -1;
}

static int hang_up(struct remote_hosts *hosts, struct member *member)
{
	unwatch(hosts, &member->ssh.out);
	unwatch(hosts, &member->ssh.err);
	decoder_free(member->decoder);
	member->decoder = NULL;
	if (!hosts->config.route->is_template || !member->ssh.pid || child_has_exited(&member->ssh))
		return child_stop(&member->ssh);
	vec_push(&hosts->ending, (struct ending_ssh){ member->ssh, clock_now_ns() + CLEAN_UP_NS });
	child_ask_to_end(&member->ssh);
	member->ssh = (struct child){ 0, -1, -1, -1 };
	return -1;
}

static void reap_ending(struct remote_hosts *hosts)
{
	size_t kept = 0;

	vec_each (ending_ssh, &hosts->ending) {
		if (clock_now_ns() >= ending_ssh->deadline_ns ||
		    child_has_exited(&ending_ssh->child))
			child_stop(&ending_ssh->child);
		else
			hosts->ending.items[kept++] = *ending_ssh;
	}
	hosts->ending.count = kept;
}

static void push(struct remote_hosts *hosts, struct member *member, struct frame *frame)
{
	hosts->heard += !member->heard;
	member->heard = true;
	/* A host is known by the name that it was listed under, whatever it calls itself. */
	frame->host = member->host;
	frame->position_ns = clock_now_ns();
	frame->file = 0;
	hosts->config.sink->take(hosts->config.sink, frame);
}

/* Pass on all the last frames that wait but the newest few. */
static void release(struct remote_hosts *hosts, size_t kept)
{
	size_t count = hosts->waiting.count - MIN(kept, hosts->waiting.count);

	for (size_t i = 0; i < count; i++) {
		push(hosts, hosts->waiting.items[i], &hosts->waiting.items[i]->last);
		frame_free(&hosts->waiting.items[i]->last);
	}
	if (!count)
		return;
	hosts->waiting.count -= count;
	memmove(hosts->waiting.items, hosts->waiting.items + count,
		hosts->waiting.count * sizeof(struct member *));
}

static void fail(struct remote_hosts *hosts, struct member *member, const char *reason)
{
	hang_up(hosts, member);
	frame_clear(&hosts->frame);
	hosts->frame.problem = reason;
	hosts->frame.wall_ns = clock_wall_ns();
	push(hosts, member, &hosts->frame);
	member->tries_other_program = false;
	member->refusals = 0;
	member->retry_ns = CLAMP(2 * member->retry_ns, FIRST_RETRY_NS, LONGEST_RETRY_NS);
	enter(member, is_bounded(hosts) ? PHASE_DONE : PHASE_WAITING, member->retry_ns);
}

static int watch(struct remote_hosts *hosts, int fd, uint64_t tag)
{
	return epoll_ctl(hosts->events, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ EPOLLIN, { .u64 = tag } })
		       ? -errno
		       : 0;
}

static int start_ssh(struct remote_hosts *hosts, struct member *member)
{
	const struct remote_hosts_config *config = &hosts->config;
	const struct remote_command *parts = config->command;
	const strings *program =
		member->tries_other_program ? &parts->other_program : &parts->program;
	uint64_t tag = 2 * (uint64_t)member->host.index;
	strings command = { 0 }; /* its words are borrowed */
	int err;

	vec_assign(&command, program);
	vec_append(&command, parts->arguments.items, parts->arguments.count);
	err = ssh_start(&member->ssh, config->route, &member->host, &command);
	vec_free(&command);
	if (!err)
		err = watch(hosts, member->ssh.out, tag);
	if (!err)
		err = watch(hosts, member->ssh.err, tag + 1);
	return err;
}

static void send_wants(const struct remote_hosts *hosts, struct member *member)
{
	unsigned int wants = hosts->config.sink->wants(hosts->config.sink, member->host.index);

	if (member->ssh.in >= 0 && wants != member->sent_wants &&
	    !wants_send(member->ssh.in, wants))
		member->sent_wants = wants;
}

static void connect_to(struct remote_hosts *hosts, struct member *member)
{
	struct error reason;
	int err;

	member->ssh_errors = (struct ssh_errors){ 0 };
	member->had_last = false;
	member->frames = member->its_epoch = 0;
	member->sent_wants = ~0U;
	member->decoder = allocated(decoder_new(&(struct decoder_config){ .most_hosts = 1 }));
	err = start_ssh(hosts, member);
	enter(member, PHASE_CONNECTING,
	      CONNECT_NS + (hosts->config.files ? 2 * hosts->config.interval_ns : 0));
	if (error_system(&reason, err, "cannot start ssh"))
		fail(hosts, member, reason.text);
	else
		send_wants(hosts, member);
}

/* Some routes do not exit while their stdin is open. */
static void await_exit(struct remote_hosts *hosts, struct member *member, int64_t timeout_ns)
{
	unwatch(hosts, &member->ssh.out);
	child_close_input(&member->ssh);
	enter(member, PHASE_ENDING, timeout_ns);
	hosts->tick_ns = MIN(hosts->tick_ns, member->since_ns + 5 * NS_PER_MS);
}

/* Returns true if there may be more. */
static bool hear_errors(struct remote_hosts *hosts, struct member *member)
{
	char bytes[4096];
	ssize_t length = member->ssh.err < 0 ? 0 : read(member->ssh.err, bytes, sizeof(bytes));

	if (length > 0)
		ssh_errors_hear(&member->ssh_errors, bytes, length);
	else if (!length || errno != EAGAIN)
		unwatch(hosts, &member->ssh.err);
	return length > 0;
}

static void pass_on(struct remote_hosts *hosts, struct member *member)
{
	const struct remote_hosts_config *config = &hosts->config;
	struct frame *frame = &hosts->frame;
	bool is_baseline = frame->host.epoch != member->its_epoch;

	member->its_epoch = frame->host.epoch;
	member->host.epoch += is_baseline;
	member->host.demo = frame->host.demo;
	member->host.qp_race = frame->host.qp_race;

	if (!member->frames++)
		member->first_ns = clock_now_ns();
	/* A host is held to the limits, whatever it runs. Its baseline is one of its frames. */
	frame->last |= (config->count && member->frames > config->count) ||
		       (config->duration_ns &&
			clock_now_ns() - member->first_ns > config->duration_ns + SILENCE_NS);
	member->had_last = frame->last;
	if (member->phase == PHASE_CONNECTING)
		hosts->batch = MIN(hosts->batch + 1 / hosts->batch, BATCH);
	member->ssh_errors.had_recording = true;
	if (!is_baseline)
		member->retry_ns = 0;
	enter(member, PHASE_STREAMING, 2 * hosts->config.interval_ns + SILENCE_NS);
	if (!frame->last || !is_bounded(hosts)) {
		push(hosts, member, frame);
		return;
	}
	member->last = *frame;
	*frame = (struct frame){ .last = false };
	vec_push(&hosts->waiting, member);
	hosts->waiting_since_ns = MIN(hosts->waiting_since_ns, clock_now_ns());
}

/* The sound lines count, but as with a replay, a run that met damage has not gone well. */
static void note_damage(struct remote_hosts *hosts, const struct member *member)
{
	struct error why;

	if (!hosts->damage && decoder_damage(member->decoder, &why))
		hosts->damage =
			error_set(&hosts->error, -EBADMSG, "%s: %s", member->host.name, why.text);
}

static void copy_output(struct remote_hosts *hosts, struct member *member)
{
	char bytes[COPIED_BYTES];
	ssize_t length = read(member->ssh.out, bytes, sizeof(bytes));
	struct error reason;

	if (length < 0 && (errno == EAGAIN || errno == EINTR))
		return;
	if (length <= 0) {
		await_exit(hosts, member, SILENCE_NS);
	} else if ((hosts->copied_bytes += length) > hosts->config.most_copied_bytes) {
		fail(hosts, member,
		     "the recordings take half the room in the temporary folder: ask for less with "
		     "--from, --to or -i, or set TMPDIR");
	} else if (error_system(&reason,
				buffer_write(&(struct buffer){ { bytes, length } },
					     hosts->config.files[member->host.index], NULL),
				"cannot keep its recording in a temporary file")) {
		fail(hosts, member, reason.text);
	} else {
		member->ssh_errors.had_recording |=
			memmem(bytes, length, "\"crc\":", strlen("\"crc\":")) != NULL;
		enter(member, PHASE_STREAMING, 2 * hosts->config.interval_ns + SILENCE_NS);
	}
}

static void hear_output(struct remote_hosts *hosts, struct member *member)
{
	struct error reason;
	int err = error_system(&reason, decoder_fill(member->decoder, member->ssh.out),
			       "cannot read from ssh");

	while (!err && !(err = decoder_next(member->decoder, &hosts->frame, &reason))) {
		pass_on(hosts, member);
		/* Something that the login shell left behind may hold the output open. */
		if (member->had_last) {
			note_damage(hosts, member);
			err = -ENODATA;
		}
	}
	if (err == -EAGAIN)
		return;
	if (err != -ENODATA && !decoder_saw_nothing(member->decoder)) {
		fail(hosts, member, reason.text);
		return;
	}
	/* Its exit status and its last words tell why the output ended. */
	await_exit(hosts, member,
		   member->had_last && !hosts->config.route->is_template ? 0 : FAREWELL_NS);
}

static void try_after_refusal(struct remote_hosts *hosts, struct member *member)
{
	double jitter = 0.5 + (double)rand_r(&hosts->seed) / RAND_MAX;

	hosts->batch = MAX(hosts->batch / 2, LEAST_BATCH);
	member->refusals++;
	enter(member, PHASE_WAITING, (int64_t)(jitter * member->refusals * REFUSAL_PAUSE_NS));
}

static void conclude(struct remote_hosts *hosts, struct member *member)
{
	enum ssh_failure failure;
	struct error reason;
	int status;

	for (int i = 0; i < 16 && hear_errors(hosts, member); i++)
		continue;
	status = hang_up(hosts, member);
	failure = ssh_errors_explain(&member->ssh_errors, status, &reason);
	if (hosts->config.files)
		member->had_last = !status && member->ssh_errors.had_recording;
	if (member->had_last && is_bounded(hosts)) {
		member->phase = PHASE_DONE;
	} else if (failure == SSH_TURNED_AWAY && member->refusals < MOST_REFUSALS) {
		try_after_refusal(hosts, member);
	} else if (failure == SSH_NO_PROGRAM && hosts->config.command->other_program.count &&
		   !member->tries_other_program) {
		member->tries_other_program = true;
		enter(member, PHASE_WAITING, -TICK_NS);

	} else {
		fail(hosts, member, reason.text);
	}
}

/* Act on the deadlines. Returns false when every host is done. */
static bool tick(struct remote_hosts *hosts)
{
	struct member *end = hosts->members + hosts->config.names->count;
	int64_t now_ns = clock_now_ns();
	int64_t away_ns = now_ns - hosts->tick_ns > AWAY_NS ? now_ns - hosts->tick_ns : 0;
	int64_t place_ns = (int64_t)(BATCH_PLACE_NS * BATCH / hosts->batch);
	size_t connecting = 0;
	bool running = false;

	hosts->tick_ns = now_ns + TICK_NS;
	reap_ending(hosts);
	if (hosts->heard >= MIN(hosts->config.names->count, HOSTS_TO_COMPARE) ||
	    now_ns - COMPARISON_WAIT_NS >= hosts->waiting_since_ns)
		release(hosts, 1);
	for (struct member *member = hosts->members; member < end; member++) {
		struct error reason;
		bool late;

		send_wants(hosts, member);
		/* A host is not silent while we do not listen, as after Ctrl-Z. */
		member->deadline_ns += member->phase == PHASE_WAITING ? 0 : away_ns;
		late = now_ns >= member->deadline_ns;
		if (member->phase == PHASE_ENDING && (late || child_has_exited(&member->ssh))) {
			conclude(hosts, member);
		} else if (late && (member->phase == PHASE_CONNECTING ||
				    member->phase == PHASE_STREAMING)) {
			error_set(&reason, 0, "%s for %s%s%s",
				  member->phase == PHASE_CONNECTING ? "no answer" : "silent",
				  units_duration(round(seconds(now_ns - member->since_ns))).text,
				  *member->ssh_errors.said ? ": " : "", member->ssh_errors.said);
			fail(hosts, member, reason.text);
		}
		connecting +=
			member->phase == PHASE_CONNECTING && now_ns - member->since_ns < place_ns;
	}
	for (struct member *member = hosts->members; member < end; member++) {
		if (member->phase == PHASE_WAITING && now_ns >= member->deadline_ns &&
		    connecting++ < (size_t)hosts->batch)
			connect_to(hosts, member);
		running |= member->phase != PHASE_DONE;
	}
	return running;
}

static void *run(void *argument)
{
	struct remote_hosts *hosts = argument;
	bool stopped = false;

	while (!stopped && (clock_now_ns() < hosts->tick_ns || tick(hosts))) {
		struct epoll_event events[64];
		int count = epoll_wait(hosts->events, events, ARRAY_SIZE(events),
				       clock_timeout_ms(hosts->tick_ns));

		for (int i = 0; i < count && !(stopped = events[i].data.u64 == STOP_EVENT); i++) {
			struct member *member = &hosts->members[events[i].data.u64 / 2];

			if (events[i].data.u64 % 2)
				hear_errors(hosts, member);
			else if (member->ssh.out >= 0)
				(hosts->config.files ? copy_output : hear_output)(hosts, member);
		}
	}
	for (size_t i = 0; i < hosts->config.names->count; i++)
		hang_up(hosts, &hosts->members[i]);
	release(hosts, 0);
	hosts->config.sink->end(hosts->config.sink, hosts->damage, &hosts->error);
	while (hosts->ending.count) {
		clock_sleep_until(clock_now_ns() + TICK_NS / 10);
		reap_ending(hosts);
	}
	return NULL;
}

static void free_remote_hosts(struct remote_hosts *hosts)
{
	if (hosts->events >= 0)
		close(hosts->events);
	if (hosts->stop >= 0)
		close(hosts->stop);
	frame_free(&hosts->frame);
	vec_free(&hosts->waiting);
	vec_free(&hosts->ending);
	free(hosts->members);
	free(hosts);
}

int remote_hosts_open(struct remote_hosts **out, const struct remote_hosts_config *config)
{
	struct remote_hosts *hosts = allocated(calloc(1, sizeof(*hosts)));
	int err;

	hosts->config = *config;
	hosts->batch = BATCH;
	hosts->waiting_since_ns = NEVER;
	hosts->seed = (unsigned int)clock_now_ns();
	hosts->members = allocated(calloc(config->names->count, sizeof(*hosts->members)));
	hosts->events = epoll_create1(EPOLL_CLOEXEC);
	hosts->stop = eventfd(0, EFD_CLOEXEC);
	err = hosts->events < 0 || hosts->stop < 0 ? -errno : watch(hosts, hosts->stop, STOP_EVENT);
	for (uint32_t i = 0; i < config->names->count; i++) {
		struct member *member = &hosts->members[i];

		member->host.index = i;
		member->host.remote = true;
		member->ssh.in = member->ssh.out = member->ssh.err = -1;
		text_copy(member->host.name, sizeof(member->host.name), config->names->items[i]);
	}

	if (!err)
		err = thread_start(&hosts->thread, "rdmatop-hosts", run, hosts);
	if (err)
		free_remote_hosts(hosts);
	else
		*out = hosts;
	return err;
}

void remote_hosts_close(struct remote_hosts *hosts)
{
	if (!hosts)
		return;
	eventfd_write(hosts->stop, 1);
	pthread_join(hosts->thread, NULL);
	free_remote_hosts(hosts);
}

void remote_command_free(struct remote_command *command)
{
	strings_free(&command->program);
	strings_free(&command->other_program);
	strings_free(&command->arguments);
}
