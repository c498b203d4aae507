#include "source/ports/burst_loops.h"
#include "source/ports/burst_device.h"
#include "source/ports/port_reader.h"
#include "util/clock.h"

#include <pthread.h>

/* A loop slows down to spend at most these shares of its time on one device, and on all. */
#define MOST_DEVICE_SHARE 0.2
#define MOST_LOOP_SHARE 0.4

#define STUCK_NS (100 * NS_PER_MS)
#define MOST_LOOPS 16
#define CLOSE_WAIT_NS (20 * NS_PER_MS)

struct burst_loop {
	struct task task;
	int64_t period_ns;
	pthread_mutex_t lock; /* over the rest, and held except in a driver call or asleep */
	pthread_cond_t changed;
	VEC(struct burst_device *) devices;
	struct burst_device *current; /* in a driver call */
	int64_t current_since_ns;
	bool ending;
};

static void drop_at(struct burst_loop *loop, size_t at)
{
	loop->devices.items[at] = loop->devices.items[--loop->devices.count];
}

static void read_device(struct burst_loop *loop, struct burst_device *device, void *reader,
			struct pass *pass)
{
	int64_t took_ns, began_ns = pass->now_ns;

	loop->current = device;
	loop->current_since_ns = began_ns;
	pthread_mutex_unlock(&loop->lock);
	burst_device_read(device, reader, pass);
	pass->now_ns = clock_now_ns();
	pthread_mutex_lock(&loop->lock);
	loop->current = NULL;
	burst_device_take(device);
	/* One slow read, such as the first, moves it only a little. */
	took_ns = MIN(pass->now_ns - began_ns, 2 * device->usual_ns + loop->period_ns / 4);
	device->usual_ns += (took_ns - device->usual_ns) / 8;
}

/* Returns the period that their pace allows. */
static int64_t read_devices(struct burst_loop *loop, void *reader, int64_t period_ns)
{
	struct pass pass = { clock_now_ns(), period_ns };
	double allowed_ns = (double)loop->period_ns, all_ns = 0;

	for (size_t i = 0; i < loop->devices.count && !loop->ending; i++) {
		struct burst_device *device = loop->devices.items[i];

		if (device->gone) {
			drop_at(loop, i);
			burst_device_free(device);
			continue;
		}
		read_device(loop, device, reader, &pass);
		all_ns += (double)device->usual_ns;
		allowed_ns = MAX(allowed_ns, (double)device->usual_ns / MOST_DEVICE_SHARE);
	}
	return (int64_t)MAX(allowed_ns, all_ns / MOST_LOOP_SHARE);
}

static void run(struct task *task, void *reader)
{
	struct burst_loop *loop = container_of(task, struct burst_loop, task);
	int64_t due_ns = clock_now_ns(), period_ns = loop->period_ns;

	pthread_mutex_lock(&loop->lock);
	while (!loop->ending) {
		period_ns = read_devices(loop, reader, period_ns);
		due_ns = MAX(due_ns + period_ns, clock_now_ns() + period_ns / 2);
		if (!loop->ending)
			clock_wait(&loop->changed, &loop->lock, due_ns);
	}
	pthread_mutex_unlock(&loop->lock);
}

static void free_loop(struct task *task)
{
	struct burst_loop *loop = container_of(task, struct burst_loop, task);

	vec_each (device, &loop->devices)
		burst_device_free(*device);
	vec_free(&loop->devices);
	pthread_cond_destroy(&loop->changed);
	pthread_mutex_destroy(&loop->lock);
	free(loop);
}

/* Start an empty one with room for some devices, and lock it. NULL if that cannot be done. */
static struct burst_loop *add_loop(struct burst_loops *loops, size_t room)
{
	struct burst_loop *loop = calloc(1, sizeof(*loop));

	if (!loop)
		return NULL;
	loop->task = (struct task){ run, free_loop };
	loop->period_ns = loops->period_ns;
	pthread_mutex_init(&loop->lock, NULL);
	clock_cond_init(&loop->changed);
	if (vec_reserve(&loop->devices, room) || vec_push(&loops->all, loop)) {
		free_loop(&loop->task);
		return NULL;
	}
	pthread_mutex_lock(&loop->lock);
	pool_add(loops->pool, &loop->task, false);
	return loop;
}

static bool is_stuck(const struct burst_loop *loop)
{
	return loop->current && clock_now_ns() - loop->current_since_ns >= STUCK_NS;
}

static struct burst_device *find_laggard(const struct burst_loop *loop)
{
	if (is_stuck(loop))
		return loop->current;
	vec_each (device, &loop->devices)
		if ((double)(*device)->usual_ns > MOST_DEVICE_SHARE * (double)loop->period_ns)
			return *device;
	return NULL;
}

/* A device that is in its call must stay with its thread, so then the others move. */
static void part_from_laggard(struct burst_loops *loops, struct burst_loop *loop)
{
	struct burst_device *laggard = loop->devices.count > 1 ? find_laggard(loop) : NULL;
	struct burst_loop *other = laggard && (loops->all.count < MOST_LOOPS || is_stuck(loop))
					   ? add_loop(loops, loop->devices.count)
					   : NULL;

	for (size_t i = loop->devices.count; other && i--;) {
		if ((loop->devices.items[i] == laggard) == (laggard == loop->current))
			continue;
		other->devices.items[other->devices.count++] = loop->devices.items[i];
		drop_at(loop, i);
	}
	if (other)
		pthread_mutex_unlock(&other->lock);
}

static int add_windows(struct burst_device *own, double span_s, struct frame *frame)
{
	for (size_t i = 0; i < own->twin->ports.count; i++) {
		struct bursts bursts;

		if (!burst_meter_close(&own->ports[i].meter, span_s, &bursts))
			continue;
		vec_each (part, &frame->ports)
			if (part->entity->device_id == own->twin->id &&
			    part->entity->number == own->twin->ports.items[i].number &&
			    frame_add_bursts(frame, part, &bursts))
				return -ENOMEM;
	}
	return 0;
}

/* Mark the inventory's devices that have a twin here, and the twins that have lost their device. */
static void match(struct burst_loop *loop, const struct inventory *inventory)
{
	vec_each (item, &loop->devices) {
		struct burst_device *own = *item;
		bool found = false;

		vec_each (device, &inventory->devices) {
			if (own->gone || !device_is_twin(own->twin, *device))
				continue;
			(*device)->has_burst_twin = found = true;
		}
		own->gone = !found;
	}
}

static int admit(struct burst_loops *loops, const struct device *device)
{
	struct burst_device *own = burst_device_new(device);
	struct burst_loop *loop = NULL;
	int err;

	vec_each (item, &loops->all) {
		pthread_mutex_lock(&(*item)->lock);
		if (!find_laggard(*item)) {
			loop = *item;
			break;
		}
		pthread_mutex_unlock(&(*item)->lock);
	}
	if (!loop)
		loop = add_loop(loops, 1);
	err = own && loop ? vec_push(&loop->devices, own) : -ENOMEM;
	if (loop)
		pthread_mutex_unlock(&loop->lock);
	if (err && own)
		burst_device_free(own);
	return err;
}

static void end_loops(struct burst_loops *loops, int64_t wait_ns)
{
	int64_t until_ns = clock_now_ns() + wait_ns;

	vec_each (item, &loops->all) {
		pthread_mutex_lock(&(*item)->lock);
		(*item)->ending = true;
		pthread_cond_signal(&(*item)->changed);
		pthread_mutex_unlock(&(*item)->lock);
	}
	vec_each (item, &loops->all) {
		pool_await(loops->pool, &(*item)->task, until_ns);
		pool_drop(loops->pool, &(*item)->task);
	}
	loops->all.count = 0;
}

int burst_loops_read(struct burst_loops *loops, const struct inventory *inventory,
		     const struct pass *pass, struct frame *frame)
{
	int64_t now_ns = clock_now_ns();
	size_t count = loops->all.count;
	int err = 0;

	if (!(pass->wants & WANT_BURSTS) ||
	    pass->interval_ns < BURSTS_LEAST_READS * loops->period_ns) {
		end_loops(loops, 0);
		return 0;
	}
	if (!loops->pool && !(loops->pool = pool_new(&reader_context)))
		return -ENOMEM;
	vec_each (device, &inventory->devices)
		(*device)->has_burst_twin = false;
	for (size_t i = 0; i < count; i++) {
		struct burst_loop *loop = loops->all.items[i];

		pthread_mutex_lock(&loop->lock);
		match(loop, inventory);
		vec_each (device, &loop->devices)
			if (add_windows(*device, seconds(now_ns - loops->closed_ns), frame))
				err = -ENOMEM;
		part_from_laggard(loops, loop);
		pthread_mutex_unlock(&loop->lock);
	}
	loops->closed_ns = now_ns;
	vec_each (item, &inventory->devices)
		if (!err && !(*item)->has_burst_twin && (*item)->idle && burst_device_suits(*item))
			err = admit(loops, *item);
	if (loops->all.count > count && pool_run(loops->pool, NS_PER_S, 0))
		err = -EAGAIN;
	return err;
}

const char *burst_loops_stuck_device(const struct burst_loops *loops)
{
	const char *name = NULL;

	vec_each (item, &loops->all) {
		pthread_mutex_lock(&(*item)->lock);
		if (is_stuck(*item))
			name = (*item)->current->twin->listing.name;
		pthread_mutex_unlock(&(*item)->lock);
	}
	return name;
}

void burst_loops_close(struct burst_loops *loops)
{
	end_loops(loops, CLOSE_WAIT_NS);
	vec_free(&loops->all);
	pool_close(loops->pool);
}
