#include "counters/counters.h"
#include "util/text.h"

/* A family is recognised by a driver counter that only it has, or by its parent's driver. */
static const struct family {
	const char *name, *marker, *driver;
	unsigned int traits;
} families[] = {
	{ "bnxt_re", "recoverable_errors", "bnxt_en", TRAIT_BNXT | TRAIT_WIDE_EVENTS },
	{ "mana", "requester_timeout", "mana", TRAIT_ONE_METER | TRAIT_WIDE_EVENTS },
	{ "efa", "rdma_read_resp_bytes", "efa",
	  TRAIT_LOSSY | TRAIT_WIDE_EVENTS | TRAIT_DEFAULT_SPEED },
	{ "irdma", "ip4InOctets", NULL, TRAIT_WIDE_EVENTS },
	{ "erdma", "tx_bytes_cnt", "erdma", TRAIT_WIDE_EVENTS },
	{ "erdma", "hw_tx_bytes_cnt", NULL, TRAIT_WIDE_EVENTS },
	{ "ionic", "tx_rdma_ucast_bytes", "ionic", TRAIT_WIDE_EVENTS },
	{ "hns", "rx_rc_pkt", "hns3", TRAIT_WIDE_EVENTS | TRAIT_LIVE_PSN },
	{ "hfi1", "TxWords", "hfi1", TRAIT_OPA | TRAIT_WIDE_EVENTS | TRAIT_LIVE_PSN },
	{ "rxe", "sent_pkts", "rxe", TRAIT_VIA_NETDEV | TRAIT_WIDE_EVENTS | TRAIT_LIVE_PSN },
	{ "siw", NULL, "siw", TRAIT_VIA_NETDEV },
	{ "cxgb4", "ip4OutSegs", "cxgb4", TRAIT_VIA_NETDEV | TRAIT_WIDE_EVENTS },
	{ "ocrdma", NULL, "be2net", TRAIT_OCRDMA | TRAIT_LOCK_FREE_QUERY },
	{ "qedr", NULL, "qede", TRAIT_NO_PMA | TRAIT_NO_PMA_ERRORS | TRAIT_LOCK_FREE_QUERY },
	{ "mlx4", "sq_num_tree", "mlx4_core", TRAIT_MLX4 | TRAIT_LIVE_PSN | TRAIT_LOCK_FREE_QUERY },
	{ "mlx5", "rx_write_requests", "mlx5_core", TRAIT_LIVE_PSN | TRAIT_LOCK_FREE_QUERY },
	{ "mthca", NULL, "ib_mthca", TRAIT_LIVE_PSN },
	{ "qib", NULL, "ib_qib", TRAIT_LIVE_PSN },
};

static bool has(const struct entity *entity, enum origin origin, const char *name)
{
	return entity_find(entity, origin, name) != NO_COUNTER;
}

static const struct family *family_of(const struct entity *entity)
{
	array_each (family, families)
		if (family->marker && (has(entity, ORIGIN_HW, family->marker) ||
				       has(entity, ORIGIN_DEVICE, family->marker)))
			return family;
	array_each (family, families)
		if (family->driver && text_same(entity->text[PORT_DRIVER], family->driver))
			return family;
	return NULL;
}

const char *traits_family(const struct entity *entity)
{
	const struct family *family;

	if (entity->text[PORT_DRIVER])
		return entity->text[PORT_DRIVER];
	family = family_of(entity);
	return family ? family->name : NULL;
}

static bool in_switchdev_mode(const struct entity *entity)
{
	if (has(entity, ORIGIN_HW, "vport_rx_write_requests") ||
	    has(entity, ORIGIN_DEVICE, "rx_write_requests"))
		return true;
	/* Some firmware gives a representor's port no driver counters at all. */
	return text_same(entity->text[PORT_DRIVER], "mlx5_core") &&
	       text_same(entity->text[PORT_LINK_LAYER], "Ethernet") &&
	       has(entity, ORIGIN_PMA, "port_xmit_data") &&
	       !has(entity, ORIGIN_HW, "out_of_buffer");
}

/* Without sysfs only the protocol tells, and that is the device's first port's. */
static bool is_over_ethernet(const struct entity *entity)
{
	const char *protocol = entity->text[PORT_PROTOCOL];

	if (entity->text[PORT_LINK_LAYER])
		return !strcmp(entity->text[PORT_LINK_LAYER], "Ethernet");
	return protocol && strcmp(protocol, "ib") != 0 && strcmp(protocol, "opa") != 0;
}

unsigned int traits_of(const struct entity *entity)
{
	const struct family *family = family_of(entity);
	unsigned int traits = family ? family->traits : 0;

	if (text_same(entity->text[PORT_LINK_LAYER], "Ethernet"))
		traits |= TRAIT_ETHERNET | TRAIT_NO_PMA_ERRORS;
	if (text_same(entity->text[PORT_LINK_LAYER], "InfiniBand"))
		traits |= TRAIT_INFINIBAND;
	if (!is_over_ethernet(entity))
		traits |= TRAIT_LOCK_FREE_QUERY;
	if (text_same(entity->text[PORT_PROTOCOL], "opa"))
		traits |= TRAIT_OPA;
	if (text_same(entity->text[PORT_PROTOCOL], "iw"))
		traits |= TRAIT_LOSSY;
	if ((traits & TRAIT_BNXT) || ((traits & TRAIT_MLX4) && (entity->flags & PORT_IS_VIRTUAL)))
		traits |= TRAIT_NO_PMA_ERRORS;
	if (entity->flags & PORT_OF_SWITCH)
		traits |= TRAIT_SWITCH;
	if (entity->flags & SWITCH_HAS_WIDE_ERRORS)
		traits |= TRAIT_WIDE_SWITCH;
	if (!has(entity, ORIGIN_PMA, "unicast_xmit_packets") &&
	    !(entity->flags & SWITCH_HAS_WIDE_TRAFFIC))
		traits |= TRAIT_NARROW_PMA;
	if (in_switchdev_mode(entity))
		traits |= TRAIT_ONE_METER;
	if ((traits & TRAIT_ONE_METER) && entity->number > 1)
		traits |= TRAIT_ECHO;
	return traits;
}
