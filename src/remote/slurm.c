/*
 * squeue knows a job's present, and forgets the job some minutes after its end. sacct knows every
 * run, but lags by seconds and is missing where there is no accounting. So both are asked, and
 * squeue is believed for the run that both show.
 */
#include "remote/slurm.h"
#include "remote/child.h"
#include "util/clock.h"
#include "util/text.h"

#include <ctype.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#define ANSWER_NS (20 * NS_PER_S)
#define OPTIONAL_ANSWER_NS (5 * NS_PER_S)
#define MOST_ANSWER_BYTES (16 << 20)

/* A requeue submits a job anew as it ends. A record after a longer gap has only reused the id. */
#define LONGEST_REQUEUE_NS (NS_PER_S * 24 * 3600)

#define RUNNING_STATES "RUNNING, SUSPENDED, STOPPED, SIGNALING, CONFIGURING"

/* The order in which both programs are asked to print them. Only sacct prints the last. */
enum field { STATE, HOSTS, START, END, SUBMIT, ALLOCATION, PART, HOST_COUNT, FIELD_COUNT };

struct answer {
	struct buffer out;
	char complaint[200];
};

bool slurm_is_job_id(const char *text)
{
	uint64_t number;
	const char *rest = text_scan_u64(text, &number);

	if (rest && (*rest == '_' || *rest == '+'))
		rest = text_scan_u64(rest + 1, &number);
	return rest && !*rest;
}

static void hear(int *fd, struct buffer *text)
{
	char bytes[4096];
	ssize_t length = read(*fd, bytes, sizeof(bytes));

	if (length > 0 && text->bytes.count < MOST_ANSWER_BYTES)
		buffer_add(text, bytes, length);
	else if (length >= 0 || errno != EAGAIN)
		*fd = -1;
}

/* An answer that was cut short is dropped, since a part of a job's hosts would pass for all. */
static int ask(const char *const *argv, int64_t timeout_ns, struct answer *answer)
{
	int64_t until_ns = clock_now_ns() + timeout_ns;
	struct buffer errors = { 0 };
	struct child child;
	int err = child_start(&child, argv, 0);
	struct pollfd fds[] = { { child.out, POLLIN, 0 }, { child.err, POLLIN, 0 } };
	const char *said;

	buffer_clear(&answer->out);
	while ((fds[0].fd >= 0 || fds[1].fd >= 0) &&
	       poll(fds, ARRAY_SIZE(fds), clock_timeout_ms(until_ns)))
		for (int i = 0; i < 2; i++)
			if (fds[i].revents)
				hear(&fds[i].fd, i ? &errors : &answer->out);
	child_stop(&child);
	if (fds[0].fd >= 0 || answer->out.bytes.count >= MOST_ANSWER_BYTES) {
		buffer_clear(&answer->out);
		buffer_text(&errors, fds[0].fd >= 0 ? "no answer in time" : "too long an answer");
	}
	said = errors.bytes.count ? buffer_string(&errors) : "no such job";
	snprintf(answer->complaint, sizeof(answer->complaint), "%.*s", (int)strcspn(said, "\n"),
		 said);
	text_clean(answer->complaint);
	buffer_free(&errors);
	buffer_string(&answer->out);
	return err;
}

/* Slurm gives local times, and words such as Unknown for those that have not come. */
static int64_t parse_time(const char *text, int64_t otherwise)
{
	struct tm tm = { .tm_isdst = -1 };

	return strptime(text, "%Y-%m-%dT%H:%M:%S", &tm) && tm.tm_year >= 70 && tm.tm_year < 200
		       ? mktime(&tm) * NS_PER_S
		       : otherwise;
}

/* A record without hosts becomes a run too, whose time of submission tells which job it is. */
static int add_record(struct slurm_job *job, char *line, bool is_from_squeue, const char *id)
{
	struct slurm_run run = { .is_from_squeue = is_from_squeue };
	const char *fields[FIELD_COUNT];
	bool is_pending;

	text_clean(line);
	array_each (field, fields)
		*field = line ? strsep(&line, "|") : "";
	/* Asked for one component of a heterogeneous job, squeue shows them all. */
	if (!*fields[STATE] || (strchr(id, '+') && strcmp(fields[PART], id) != 0))
		return 0;
	text_copy(run.state, sizeof(run.state), fields[STATE]);
	run.state[strcspn(run.state, " ")] = '\0'; /* "CANCELLED by 1000" */
	text_copy(run.part, sizeof(run.part), slurm_is_job_id(fields[PART]) ? fields[PART] : id);
	text_copy(run.allocation, sizeof(run.allocation),
		  slurm_is_job_id(fields[ALLOCATION]) ? fields[ALLOCATION] : run.part);
	is_pending = !strcmp(run.state, "PENDING");
	job->is_pending |= is_pending && (is_from_squeue || !job->is_queued);
	job->is_array |= strchr(fields[PART], '_') && !strchr(id, '_');
	job->is_queued |= is_from_squeue;
	job->has_accounting |= !is_from_squeue;
	run.is_running = text_list_has(RUNNING_STATES, run.state);
	run.lacks_hosts = is_from_squeue && !strcmp(run.state, "COMPLETING");
	run.submitted_ns = parse_time(fields[SUBMIT], 0);
	/* While a job runs, its end is only its time limit. */
	run.period = (struct period){ parse_time(fields[START], 0),
				      run.is_running ? NEVER : parse_time(fields[END], NEVER) };
	/* While a requeued job is COMPLETING, squeue shows the times planned for its next run. */
	if (run.lacks_hosts && run.period.to_ns > clock_wall_ns() + ANSWER_NS)
		run.period = ALL_TIME;
	/* For some seconds after a job's start, sacct shows only the host of its batch script. */
	run.lacks_hosts |= isdigit((unsigned char)*fields[HOST_COUNT]) &&
			   strcmp(fields[HOST_COUNT], "1") != 0 && !strpbrk(fields[HOSTS], "[,");
	if (!is_pending && *fields[HOSTS] && strcmp(fields[HOSTS], "None assigned") != 0)
		run.hosts = fields[HOSTS];
	return vec_push(&job->runs, run);
}

static int add_records(struct slurm_job *job, struct answer *answer, bool is_from_squeue,
		       const char *id)
{
	int err = 0;

	for (char *rest = answer->out.bytes.items, *line; !err && (line = strsep(&rest, "\n"));)
		err = add_record(job, line, is_from_squeue, id);
	return err;
}

static int compare_records(const void *left, const void *right)
{
	const struct slurm_run *a = left, *b = right;
	int order = text_compare_natural(a->allocation, b->allocation);

	if (order || a->is_from_squeue != b->is_from_squeue)
		return order ? order : a->is_from_squeue - b->is_from_squeue;
	if (a->submitted_ns != b->submitted_ns)
		return a->submitted_ns < b->submitted_ns ? -1 : 1;
	return (a->period.from_ns > b->period.from_ns) - (a->period.from_ns < b->period.from_ns);
}

static bool is_same_run(const struct slurm_run *accounted, const struct slurm_run *queued)
{
	return queued->is_from_squeue && queued->hosts &&
	       (accounted->period.to_ns > queued->period.from_ns ||
		accounted->period.from_ns >= queued->period.from_ns);
}

/* Of a COMPLETING job, squeue shows only the hosts that are not yet released. */
static void take_from_accounting(struct slurm_run *queued, const struct slurm_run *accounted)
{
	if (!accounted->lacks_hosts) {
		queued->hosts = accounted->hosts;
		queued->lacks_hosts = false;
	}
	if (queued->period.from_ns)
		return;
	queued->period = (struct period){ accounted->period.from_ns,
					  MIN(accounted->period.to_ns, clock_wall_ns()) };
}

/* Leave one record for each run that had hosts. Those that are kept move to the front. */
static void join_records(struct slurm_job *job)
{
	struct slurm_run *runs = job->runs.items;
	size_t kept = 0, first = 0; /* the first that is kept of the present part */

	vec_sort(&job->runs, compare_records);
	for (size_t i = 0; i < job->runs.count; i++) {
		struct slurm_run run = runs[i];

		if (kept && strcmp(runs[kept - 1].allocation, run.allocation) != 0)
			first = kept;
		if (kept > first &&
		    run.submitted_ns - LONGEST_REQUEUE_NS > runs[kept - 1].period.to_ns)
			kept = first;
		if (kept > first && is_same_run(&runs[kept - 1], &run)) {
			if (run.lacks_hosts)
				take_from_accounting(&run, &runs[kept - 1]);
			kept--;
		}
		if (kept > first) {
			struct slurm_run *before = &runs[kept - 1];

			before->is_latest = !run.hosts;
			before->is_running = false;
			before->period.to_ns = MIN(before->period.to_ns, clock_wall_ns());
		}
		run.is_latest = true;
		if (run.hosts)
			runs[kept++] = run;
	}
	job->runs.count = kept;
}

static int ask_for_restarts(struct slurm_job *job, const char *id)
{
	const char *const argv[] = {
		"squeue", "-h", "--states=all", "--Format=RestartCnt", "--jobs", id, NULL
	};
	struct answer answer = { .complaint = "" };
	int err = ask(argv, ANSWER_NS, &answer);
	uint64_t count;

	for (char *rest = answer.out.bytes.items, *line; !err && (line = strsep(&rest, "\n"));)
		job->has_unknown_runs |= text_scan_u64(line, &count) && count;
	buffer_free(&answer.out);
	return err;
}

int slurm_find_job(struct slurm_job *job, const char *id, bool needs_past, struct error *error)
{
	/* clang-format off */
	const char *const present[] = { "squeue", "--noheader", "--states=all",
		"--format=%T|%N|%S|%e|%V|%A|%i", "--jobs", id, NULL };
	const char *const past[] = { "sacct", "--noheader", "--allocations", "--duplicates", "--parsable2",
		"--format=State,NodeList,Start,End,Submit,JobIDRaw,JobID,NNodes", "--jobs", id, NULL };
	/* clang-format on */
	struct answer queue = { .complaint = "" }, accounts = { .complaint = "" };
	int err;

	unsetenv("SLURM_TIME_FORMAT");
	err = ask(present, ANSWER_NS, &queue);
	if (!err)
		err = add_records(job, &queue, true, id);
	if (!err)
		err = ask(past, needs_past || !job->is_queued ? ANSWER_NS : OPTIONAL_ANSWER_NS,
			  &accounts);
	if (!err)
		err = add_records(job, &accounts, false, id);
	if (!err && job->is_queued && !job->has_accounting)
		err = ask_for_restarts(job, id);
	join_records(job);
	job->answers[0] = queue.out;
	job->answers[1] = accounts.out;
	if (err || job->runs.count || job->is_pending)
		return error_system(error, err, "cannot ask Slurm for job %s", id);
	return error_set(error, -ENOENT, "Slurm gives no hosts for job %s. squeue: %s. sacct: %s",
			 id, queue.complaint, accounts.complaint);
}

void slurm_job_free(struct slurm_job *job)
{
	array_each (answer, job->answers)
		buffer_free(answer);
	vec_free(&job->runs);
}
