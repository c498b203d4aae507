/* Reading a port's counters, each by its cheapest working route and at its own pace. */
#include "data/sample.h"
#include "source/linux/sysfs.h"
#include "source/ports/device.h"
#include "util/clock.h"
#include "util/text.h"

#include <unistd.h>

#define NOT_WANTED (-1)
#define LONGEST_CACHE_WAIT_NS (25 * NS_PER_MS)

/* After this many files have failed as STAT_GET did, the driver is at fault and not the route. */
#define FILES_TO_TRY 3

/* One STAT_GET's named values, on their way to becoming readings. */
struct batch {
	struct device_port *port;
	bool only_hot;
	uint32_t next; /* the counter that the next name most likely has */
	size_t first_reading, seen;
};

static const struct counter *counter_at(const struct device_port *port, uint32_t index)
{
	return &port->entity->counters.items[index];
}

static int64_t period_of(const struct read_context *read_context, const struct device_port *port,
			 uint32_t index)
{
	const struct counter *counter = counter_at(port, index);

	if (!port->channels[index].path)
		return NOT_WANTED;
	if (port->channels[index].hot)
		return PERIOD_TRAFFIC;
	if (counter->origin == ORIGIN_HW || counter->origin == ORIGIN_DEVICE ||
	    counter->origin == ORIGIN_NETDEV)
		return PERIOD_STATE;
	/* A spare that has once stood in is kept up, or its last rate would be held for ever. */
	if (role_is_error(counter->role) ||
	    (role_is_flow(counter->role) && port->channels[index].schedule.reads) ||
	    (read_context->pass->wants & WANT_ALL_COUNTERS))
		return PERIOD_SLOW;
	return NOT_WANTED;
}

/* For each flow, read its sets in every pass down to the first that can be relied on. */
static void choose_hot(const struct device *device, struct device_port *port)
{
	const struct entity *entity = port->entity;
	enum role served = ROLE_OTHER;
	size_t end;

	for (size_t first = 0; first < entity->flow_counters.count; first = end) {
		const struct counter *head = counter_at(port, entity->flow_counters.items[first]);
		bool reliable = !(head->flags & COUNTER_MAY_FREEZE);

		end = port_flow_set_end(entity, first);
		for (size_t i = first; i < end; i++) {
			struct channel *channel = &port->channels[entity->flow_counters.items[i]];

			channel->hot = head->role != served && !device->is_netdev &&
				       (!device->bytes_only || role_is_bytes(head->role));
			reliable &= !channel->failing;
		}
		if (reliable)
			served = head->role;
	}
	port->reheat = false;
}

static void add_counter(struct device_port *port, uint32_t index, enum reading_status status,
			uint64_t value, int64_t time_ns)
{
	struct channel *channel = &port->channels[index];
	bool failing = status == READING_FAILED;

	port->reheat |= failing != channel->failing;
	channel->failing = failing;
	device_port_add(port, ATTR_COUNT + index, status, value, time_ns);
}

/* Files */

static int open_channel(struct read_context *read_context, struct channel *channel)
{
	struct device *device = read_context->device;
	int fd = channel->fd >= 0 ? channel->fd
				  : sysfs_open(device_folder(read_context), channel->path);

	/* A saved tree's files may be replaced, so only a live sysfs's are held. */
	if (fd >= 0 && channel->fd < 0 && channel->hot && device->inode &&
	    device->held_fds < device->fd_allowance) {
		channel->fd = fd;
		device->held_fds++;
	}
	return fd;
}

/*
 * The kernel gives EINVAL for a PMA request that the firmware has refused, and mlx5 logs each
 * refusal. Returns NULL for a file of another kind.
 */
static struct pma_state *pma_set_of(struct device_port *port, uint32_t index)
{
	const struct counter *counter = counter_at(port, index);
	bool is_traffic = strstr(counter->name, "_data") || strstr(counter->name, "_packets");

	if (counter->origin != ORIGIN_PMA && counter->origin != ORIGIN_PMA_EXT)
		return NULL;
	return &port->pma[is_traffic ? PMA_TRAFFIC : PMA_ERRORS];
}

static bool is_refused(const struct read_context *read_context, struct device_port *port,
		       uint32_t index)
{
	const struct pma_state *set = pma_set_of(port, index);

	return set && (set->suspended || set->refused_ns == read_context->pass->now_ns);
}

static void note_pma(const struct read_context *read_context, struct device_port *port,
		     uint32_t index, int err, const char *text)
{
	struct pma_state *set = pma_set_of(port, index);

	if (!set || (err && err != -EINVAL))
		return;
	set->is_absent = !err && text_after(text, "N/A") && (set->is_absent || !set->answered);
	set->answered |= !err;
	set->refused_ns = err ? read_context->pass->now_ns : 0;
	/* What has been read before is tried again, or one hiccup would blind us for good. */
	set->suspended = err && !set->answered;
}

/* Files that the kernel answers from one cached refresh share a time, and are recorded as a run. */
static int64_t stamp_of(const struct device_port *port, uint32_t index, int64_t ended_ns)
{
	const struct reading *last =
		port->readings.count ? &port->readings.items[port->readings.count - 1] : NULL;
	enum origin origin = counter_at(port, index)->origin;

	if ((origin == ORIGIN_HW || origin == ORIGIN_DEVICE) && !port->channels[index].hot &&
	    last && last->index + 1 == ATTR_COUNT + index && ended_ns - last->time_ns < NS_PER_MS)
		return last->time_ns;
	return ended_ns;
}

static bool read_file(struct read_context *read_context, struct device_port *port, uint32_t index,
		      int64_t period_ns)
{
	struct channel *channel = &port->channels[index];
	struct schedule *schedule = &channel->schedule;
	int fd = open_channel(read_context, channel), err = fd;
	int64_t began_ns = 0, ended_ns = clock_now_ns();
	struct sysfs_text line;
	uint64_t value = 0;

	for (int tries = 0; fd >= 0 && tries < 2; tries++) {
		began_ns = ended_ns;
		err = sysfs_read_fd(fd, &line);
		ended_ns = clock_now_ns();
		if (err || !channel->hot ||
		    !schedule_was_delayed(schedule, ended_ns - began_ns, read_context->pass))
			break;
	}
	if (fd >= 0 && fd != channel->fd)
		close(fd);
	if (fd >= 0) {
		read_context->slowest_ns = MAX(read_context->slowest_ns, ended_ns - began_ns);
		note_pma(read_context, port, index, err, line.text);
	}
	if (!err)
		err = sysfs_parse_count(line.text, &value);
	/* What failed together usually recovers together. */
	if (!err && channel->failing)
		device_port_retry(port);
	add_counter(port, index, err ? READING_FAILED : schedule_time(schedule, began_ns, ended_ns),
		    value, stamp_of(port, index, ended_ns));
	device_port_note(port, schedule, period_ns, read_context->pass, !err);
	port->filled_ns[counter_at(port, index)->origin] = ended_ns;
	return !err;
}

/* A read from the cache would show no traffic, and the next one too much. */
static bool cache_has_expired(struct read_context *read_context, struct device_port *port,
			      enum origin origin)
{
	const struct pass *pass = read_context->pass;
	int64_t expiry_ns = port->filled_ns[origin] + port->lifespan_ns[origin], left_ns;

	if (!port->lifespan_ns[origin] || !port->filled_ns[origin])
		return true;
	left_ns = expiry_ns - clock_now_ns();
	if (left_ns > MIN(LONGEST_CACHE_WAIT_NS, pass->everything ? NEVER : pass->interval_ns / 20))
		return false;
	if (left_ns > 0)
		clock_sleep_until(expiry_ns);
	return true;
}

/* In which round a file is read: the one that fills the cache, then traffic, then the rest. */
static int round_of(const struct device_port *port, uint32_t index)
{
	if (counter_at(port, index)->flags & COUNTER_READ_FIRST)
		return 0;
	return port->channels[index].hot ? 1 : 2;
}

static void read_files(struct read_context *read_context, struct device_port *port,
		       enum origin origin, int first_round, int last_round)
{
	const struct entity *entity = port->entity;
	bool only_hot = first_round == 1 && last_round == 1, checked = first_round == 2;
	bool doubtful = origin == ORIGIN_HW && port->requests[REQUEST_STAT_GET].failures &&
			!port->too_many_for_netlink;
	size_t count = only_hot ? entity->flow_counters.count : entity->counters.count,
	       failures = 0;

	for (int round = first_round; round <= last_round; round++) {
		for (size_t i = 0; i < count; i++) {
			uint32_t index = only_hot ? entity->flow_counters.items[i] : (uint32_t)i;
			struct schedule *schedule = &port->channels[index].schedule;
			int64_t period_ns;

			if (counter_at(port, index)->origin != origin ||
			    round_of(port, index) != round)
				continue;
			period_ns = period_of(read_context, port, index);
			if (period_ns == NOT_WANTED ||
			    !device_port_due(port, schedule, period_ns, read_context->pass))
				continue;
			if (!checked && !cache_has_expired(read_context, port, origin)) {
				port->slow_due_ns = only_hot ? port->slow_due_ns : 0;
				return;
			}
			checked = true;
			if ((doubtful && failures >= FILES_TO_TRY) ||
			    is_refused(read_context, port, index)) {
				add_counter(port, index, READING_FAILED, 0, clock_now_ns());
				device_port_note(port, schedule, period_ns, read_context->pass,
						 false);
			} else if (read_file(read_context, port, index, period_ns)) {
				doubtful = false;
			} else {
				failures++;
			}
		}
	}
}

/* STAT_GET */

static void take_named(const char *name, uint64_t value, void *context)
{
	struct batch *batch = context;
	struct device_port *port = batch->port;
	uint32_t index = batch->next;

	if (index >= port->entity->counters.count || counter_at(port, index)->origin != ORIGIN_HW ||
	    strcmp(counter_at(port, index)->name, name) != 0) {
		char clean[SYSFS_LINE_SIZE];

		text_copy(clean, sizeof(clean), name);
		index = entity_find(port->entity, ORIGIN_HW, clean);
	}
	if (index == NO_COUNTER) {
		port->outdated = true;
		return;
	}
	batch->next = index + 1;
	batch->seen++;
	if (!batch->only_hot || port->channels[index].hot)
		add_counter(port, index, READING_OK, value, 0);
}

static size_t count_counters(const struct device_port *port, enum origin origin)
{
	size_t count = 0;

	vec_each (counter, &port->entity->counters)
		count += counter->origin == origin;
	return count;
}

/* Make the request, again if it was delayed, and stamp what it gave. Returns 0 or -errno. */
static int run_batch(struct read_context *read_context, struct batch *batch,
		     struct schedule *schedule, bool hot)
{
	struct device_port *port = batch->port;
	int64_t began_ns = 0, ended_ns = clock_now_ns();
	enum reading_status status;

	for (int tries = 0; tries < 2; tries++) {
		int err;

		port->readings.count = batch->first_reading;
		batch->seen = 0;
		began_ns = ended_ns;
		err = nldev_counters(&read_context->reader->rdma,
				     read_context->device->listing.index, port->number, take_named,
				     batch);
		ended_ns = clock_now_ns();
		read_context->slowest_ns = MAX(read_context->slowest_ns, ended_ns - began_ns);
		if (err) {
			port->readings.count = batch->first_reading;
			return err;
		}
		if (!hot ||
		    !schedule_was_delayed(schedule, ended_ns - began_ns, read_context->pass))
			break;
	}
	status = schedule_time(schedule, began_ns, ended_ns);
	for (size_t i = batch->first_reading; i < port->readings.count; i++) {
		port->readings.items[i].time_ns = ended_ns;
		port->readings.items[i].status = status;
	}
	if (!batch->only_hot && batch->seen < count_counters(port, ORIGIN_HW))
		port->outdated = true;
	return 0;
}

/* Returns false if sysfs must stand in. */
static bool read_by_netlink(struct read_context *read_context, struct device_port *port, bool hot,
			    bool with_slow)
{
	struct schedule *schedule = &port->requests[REQUEST_STAT_GET];
	struct batch batch;
	bool all;
	int err;

	if (read_context->device->listing.index == NO_INDEX || port->too_many_for_netlink)
		return false;
	all = with_slow && device_port_due(port, schedule, PERIOD_STATE, read_context->pass);
	if (!all && !(hot && schedule_due(schedule, PERIOD_TRAFFIC, read_context->pass)))
		return !schedule->failures;
	batch = (struct batch){ port, !all && !schedule->failures,
				.first_reading = port->readings.count };
	err = run_batch(read_context, &batch, schedule, hot);
	if (!err && schedule->failures)
		device_port_retry(port);
	port->too_many_for_netlink = err == -EMSGSIZE;
	if (err || !batch.only_hot)
		device_port_note(port, schedule, PERIOD_STATE, read_context->pass, !err);
	return !err;
}

static void read_driver_counters(struct read_context *read_context, struct device_port *port,
				 enum origin origin, bool hot, bool with_slow)
{
	if (origin != ORIGIN_HW || !read_by_netlink(read_context, port, hot, with_slow))
		read_files(read_context, port, origin, with_slow ? 0 : 1, with_slow ? 2 : 1);
}

/* The origins that have a counter that is read in every pass, as bits. */
static unsigned int hot_origins(const struct device_port *port)
{
	unsigned int origins = 0;

	vec_each (index, &port->entity->flow_counters)
		origins |= (unsigned int)port->channels[*index].hot
			   << counter_at(port, *index)->origin;
	return origins;
}

void read_traffic(struct read_context *read_context, struct device_port *port, bool with_slow)
{
	unsigned int origins;

	if (port->reheat)
		choose_hot(read_context->device, port);
	origins = hot_origins(port);
	for (enum origin origin = 0; origin < ORIGIN_COUNT; origin++) {
		if (!(origins & 1U << origin))
			continue;
		if (origin == ORIGIN_HW || origin == ORIGIN_DEVICE)
			read_driver_counters(read_context, port, origin, true, with_slow);
		else
			read_files(read_context, port, origin, 1, 1);
	}
}

void read_slow_counters(struct read_context *read_context, struct device_port *port)
{
	unsigned int done = hot_origins(port);

	read_files(read_context, port, ORIGIN_PMA, 2, 2);
	read_files(read_context, port, ORIGIN_PMA_EXT, 2, 2);
	for (enum origin origin = ORIGIN_HW; origin <= ORIGIN_DEVICE; origin++)
		if (!(done & 1U << origin) && count_counters(port, origin))
			read_driver_counters(read_context, port, origin, false, true);
	read_files(read_context, port, ORIGIN_NETDEV, 2, 2);
}

bool counters_are_failing(const struct device_port *port)
{
	bool driver_fails = false, driver_works = false;

	for (uint32_t i = 0; i < port->entity->counters.count; i++) {
		const struct channel *channel = &port->channels[i];

		if (channel->hot && channel->failing)
			return true;
		if (counter_at(port, i)->origin == ORIGIN_HW) {
			driver_fails |= channel->failing;
			driver_works |= !channel->failing;
		}
	}
	return driver_fails && !driver_works;
}
