#include "fabric/exchange.h"

#define MOST_TRIES 2
#define MOST_SILENCES 2 /* in a row */
#define MOST_LOSSES 8

/* The kernel reports a timeout itself. Ours is only for a report that never comes. */
#define OWN_TIMEOUT_NS (3 * NS_PER_MS * MAD_TIMEOUT_MS)

/* Waits are whole milliseconds, so sending may catch up by this much. */
#define CATCH_UP_NS (4 * NS_PER_MS)
#define LONGEST_WAIT_MS 50

/* A place in the window. It works through the queries of one agent. */
struct slot {
	struct query *query, *end;
	uint32_t id;
	int64_t deadline_ns; /* or 0 while its query is still to be sent */
	int tries, silences, losses;
};

void queries_add_smp(queries *list, struct smp_route route, enum mad_attribute attribute,
		     unsigned int port, const void *agent, void *subject)
{
	struct mad_get get = { MAD_SMP, attribute, (uint8_t)port, .route = route };

	vec_push(list, (struct query){ get, subject, agent });
}

void queries_add_pma(queries *list, uint16_t lid, enum mad_attribute attribute, unsigned int port,
		     const void *agent, void *subject)
{
	struct mad_get get = { MAD_PMA, attribute, (uint8_t)port, lid };

	vec_push(list, (struct query){ get, subject, agent });
}

static void finish(struct slot *slot, int result)
{
	slot->deadline_ns = 0;
	if ((result == -ETIMEDOUT || result == -EAGAIN) && slot->tries < MOST_TRIES)
		return;
	slot->query->result = result == -EAGAIN ? -ETIMEDOUT : result;
	slot->silences = slot->query->result == -ETIMEDOUT ? slot->silences + 1 : 0;
	slot->losses += slot->silences > 0;
	slot->query = slot->silences < MOST_SILENCES && slot->losses < MOST_LOSSES ? slot->query + 1
										   : slot->end;
	slot->tries = 0;
}

static void send_query(struct exchange *exchange, struct slot *slot, int64_t now_ns)
{
	uint8_t mad[MAD_SIZE];

	if (exchange->per_s)
		exchange->next_send_ns = MAX(exchange->next_send_ns, now_ns - CATCH_UP_NS) +
					 NS_PER_S / exchange->per_s;
	slot->id = (uint32_t)++exchange->sent;
	slot->deadline_ns = now_ns + OWN_TIMEOUT_NS;
	slot->tries++;
	mad_build(mad, &slot->query->get, slot->id);
	if (exchange->transport->send(exchange->transport, mad, slot->query->get.lid))
		finish(slot, -ETIMEDOUT);
}

static void receive(struct exchange *exchange, struct slot *slots, size_t count, int64_t until_ns)
{
	int64_t wait_ms = (until_ns - exchange_now_ns(exchange)) / NS_PER_MS + 1, now_ns;
	uint8_t mad[MAD_SIZE];
	int err = exchange->transport->receive(exchange->transport, mad,
					       (int)CLAMP(wait_ms, 1, LONGEST_WAIT_MS));

	now_ns = exchange_now_ns(exchange);
	for (struct slot *slot = slots; slot < slots + count; slot++) {
		if (!slot->deadline_ns)
			continue;
		/* After a pause of our own, the replies that are waiting are taken first. */
		if (err == -EAGAIN && now_ns >= slot->deadline_ns) {
			finish(slot, -ETIMEDOUT);
		} else if (err != -EAGAIN && slot->id == mad_id(mad)) {
			slot->query->time_ns = now_ns;
			memcpy(slot->query->data, mad + MAD_DATA_OFFSET, MAD_DATA_SIZE);
			finish(slot, err ? -ETIMEDOUT : mad_check_reply(mad, &slot->query->get));
		}
	}
}

/* Give the slot the next agent's queries, and return what follows them. */
static struct query *fill(struct slot *slot, struct query *next, const struct query *end)
{
	*slot = (struct slot){ next, next + 1 };
	while (slot->end < end && next->agent && slot->end->agent == next->agent)
		slot->end++;
	return slot->end;
}

bool exchange_is_stopped(struct exchange *exchange)
{
	return exchange->is_interrupted || (exchange->must_stop && exchange->must_stop());
}

void exchange_run(struct exchange *exchange, queries *list)
{
	struct slot slots[MAD_PMA_WINDOW] = { 0 };
	struct query *next = list->items, *end;
	size_t window, turn = 0;

	if (!list->count)
		return;
	end = next + list->count;
	window = next->get.class == MAD_SMP ? MAD_SMP_WINDOW : MAD_PMA_WINDOW;
	vec_each (query, list)
		query->result = -ECANCELED;
	while (!exchange_is_stopped(exchange)) {
		int64_t now_ns = exchange_now_ns(exchange), until_ns = NEVER;

		/* The slots take turns, so that the rate is spread over the switches. */
		for (size_t i = 0, first = turn; i < window; i++) {
			struct slot *slot = &slots[(first + i) % window];

			if (slot->query == slot->end && next < end)
				next = fill(slot, next, end);
			if (slot->query == slot->end)
				continue;
			if (!slot->deadline_ns && now_ns >= exchange->next_send_ns) {
				send_query(exchange, slot, now_ns);
				turn = first + i + 1;
			}
			until_ns = MIN(until_ns, slot->deadline_ns ? slot->deadline_ns
								   : exchange->next_send_ns);
		}
		if (until_ns == NEVER)
			return;
		receive(exchange, slots, window, until_ns);
	}
}

void backoff_fail(struct backoff *backoff, int64_t now_ns, int64_t least_ns, int64_t most_ns)
{
	backoff->due_ns = now_ns + MIN(least_ns << MIN(backoff->failures, 16), most_ns);
	backoff->failures++;
}
