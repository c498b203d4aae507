#include "source/ports/cable_calls.h"
#include "source/linux/sysfs.h"
#include "util/clock.h"
#include "util/text.h"

#include <net/if_arp.h>
#include <stdio.h>

/* An optic is read over a slow bus, so a port that flaps does not have it read each time. */
#define OPTIC_REST_NS (20 * NS_PER_S)

void cable_call_fec(const struct cable_caller *caller, struct ethtool_table *table)
{
	static const char *const names[FEC_BLOCK_KINDS] = { "fec_corrected_blocks",
							    "fec_uncorrectable_blocks" };
	uint64_t totals[FEC_BLOCK_KINDS];
	int err;

	if (caller->own->lacks_fec_blocks || !caller->begin(caller->context))
		return;
	err = ethtool_fec_blocks(caller->ethtool, &caller->port->attached, totals);
	caller->end(caller->context, err);
	table->read_ns = clock_now_ns();
	table->known.count = 0;
	for (enum fec_blocks kind = 0; kind < FEC_BLOCK_KINDS; kind++) {
		struct ethtool_statistic statistic = { .value = totals[kind] };

		text_copy(statistic.name, sizeof(statistic.name), names[kind]);
		if (totals[kind] != UINT64_MAX && vec_push(&table->known, statistic))
			return;
	}
	caller->own->lacks_fec_blocks = !table->known.count;
}

/* The driver has a reason only while the link is down. */
static void call_down_reason(const struct cable_caller *caller)
{
	const char *reason = NULL;

	if (caller->own->state == STATE_DOWN) {
		if (caller->own->has_asked_reason || !caller->begin(caller->context))
			return;
		caller->end(caller->context,
			    ethtool_down_reason(caller->ethtool, &caller->port->attached, &reason));
		caller->own->has_asked_reason = true;
	}
	device_port_set_fact(caller->port, FACT_DOWN_REASON, reason);
}

static int read_optic_bytes(void *context, struct optic_place place, uint8_t *bytes, size_t length)
{
	const struct cable_caller *caller = context;
	int err;

	if (!caller->begin(caller->context))
		return -ECANCELED;
	err = ethtool_read_optic(caller->ethtool, &caller->port->attached, place, bytes, length);
	/* An empty cage gives an I/O error, which says nothing of the adapter's health. */
	caller->end(caller->context, err == -EIO ? 0 : err);
	return err;
}

static void state_text(struct device_port *port, enum fact fact, struct buffer *text)
{
	device_port_set_fact(port, fact, buffer_string(text));
	buffer_clear(text);
}

static void state_optic(struct device_port *port, const struct optic *optic, bool has_link)
{
	struct buffer text = { 0 };
	enum optic_level level = optic_judge(optic, has_link, &text);

	device_port_set_fact(port, level == OPTIC_ALARM ? FACT_OPTIC_WARNING : FACT_OPTIC_ALARM,
			     NULL);
	state_text(port, level == OPTIC_ALARM ? FACT_OPTIC_ALARM : FACT_OPTIC_WARNING, &text);
	device_port_set_fact(port, FACT_OPTIC_VENDOR, optic->vendor);
	device_port_set_fact(port, FACT_OPTIC_PART, optic->part);
	device_port_set_fact(port, FACT_OPTIC_SERIAL, optic->serial);
	device_port_set_fact(port, FACT_OPTIC_CELSIUS,
			     optic->celsius.count && *optic->celsius.values >= 0
				     ? units_trimmed(*optic->celsius.values, 1).text
				     : NULL);
	optic_put_dbm(&optic->rx, has_link, &text);
	state_text(port, FACT_OPTIC_RX, &text);
	optic_put_dbm(&optic->tx, has_link, &text);
	state_text(port, FACT_OPTIC_TX, &text);
	buffer_free(&text);
}

static void call_optic(const struct cable_caller *caller)
{
	struct cable_state *own = caller->own;
	struct optic optic;
	int err;

	if (own->has_read_optic || own->is_optic_refused || clock_now_ns() < own->optic_rest_ns)
		return;
	err = optic_read(&optic, read_optic_bytes, (void *)caller);
	/* An optic that is too slow to be read whole is not tried again and again. */
	own->has_read_optic = err != -ECANCELED || *optic.vendor;
	own->is_optic_refused = err == -EPERM || err == -EOPNOTSUPP;
	if (!own->has_read_optic)
		return;
	own->optic_rest_ns = clock_now_ns() + OPTIC_REST_NS;
	state_optic(caller->port, &optic, own->state != STATE_DOWN);
	device_port_set_fact(
		caller->port, FACT_OPTIC_PROBLEM,
		err == -EPERM ? "Optics are unknown: reading them takes root or CAP_NET_ADMIN"
			      : NULL);
}

void cable_call_facts(const struct cable_caller *caller, int64_t state, const struct pass *pass)
{
	struct cable_state *own = caller->own;

	if (state != own->state)
		own->has_asked_reason = own->has_read_optic = own->lacks_fec_blocks = false;
	own->state = state;
	call_down_reason(caller);
	if (pass->wants & WANT_OPTICS)
		call_optic(caller);
}

struct ipoib_search {
	uint32_t number;
	char *name;
};

static uint64_t number_in(int folder, const char *netdev, const char *file)
{
	struct sysfs_text line;
	char path[PATH_MAX];
	uint64_t value;

	snprintf(path, sizeof(path), "%s/%s", netdev, file);
	return sysfs_read(folder, path, &line) || sysfs_parse_count(line.text, &value) ? UINT64_MAX
										       : value;
}

/* A partition's netdev is linked to its parent, and lacks the port's statistics. */
static int take_ipoib(int folder, const char *name, void *context)
{
	struct ipoib_search *search = context;

	if (number_in(folder, name, "type") != ARPHRD_INFINIBAND ||
	    number_in(folder, name, "dev_port") != search->number - 1 ||
	    number_in(folder, name, "iflink") != number_in(folder, name, "ifindex"))
		return 0;
	text_copy(search->name, IF_NAMESIZE, name);
	return -EEXIST;
}

void cable_find_ipoib(int device_folder, uint32_t number, char name[IF_NAMESIZE])
{
	*name = '\0';
	sysfs_each(device_folder, "device/net", take_ipoib, &(struct ipoib_search){ number, name });
}
