/* Which client is loading this server: a sample's QPs, added up by the address at their far end. */
#include "data/services.h"
#include "output/columns/process.h"
#include "reports/command_report.h"
#include "util/text.h"

typedef const struct peer_row *row;

/* A report's last samples may share a snapshot for this long, and no packet is then missed. */
#define LONGEST_TAIL_NS (2 * NS_PER_S)

static int by_identity(const void *left, const void *right)
{
	row a = left, b = right;
	int order = text_compare_natural(a->address, b->address);

	if (!order)
		order = text_compare_natural(a->entity->label, b->entity->label);
	return order ? order : strcmp(a->service ? a->service : "", b->service ? b->service : "");
}

static int busiest_first(const void *left, const void *right)
{
	struct cell a = peer_load(left, 0), b = peer_load(right, 0);
	int order = cell_compare(&a, &b);

	return order ? order : by_identity(left, right);
}

static void add_up(peer_rows *rows)
{
	size_t count = 0;

	vec_sort(rows, by_identity);
	vec_each (own, rows) {
		struct peer_row *sum = count ? &rows->items[count - 1] : NULL;

		if (!sum || by_identity(sum, own)) {
			rows->items[count++] = *own;
			continue;
		}
		sum->qps++;
		for (int direction = 0; direction < 2; direction++) {
			sum->per_s[direction] =
				add_known(sum->per_s[direction], own->per_s[direction]);
			sum->partial[direction] |= own->partial[direction];
		}
	}
	rows->count = count;
}

/* A peer whose known QPs are idle may be busy on the others, so its rate is not 0. */
static void finish(peer_rows *rows)
{
	vec_each (own, rows)
		for (int direction = 0; direction < 2; direction++)
			if (own->partial[direction] && !(own->per_s[direction] > 0))
				own->per_s[direction] = UNKNOWN;
	vec_sort(rows, busiest_first);
}

int peer_rows_of(const process_rows *processes, peer_rows *rows)
{
	rows->count = 0;
	vec_each (own, processes) {
		for (size_t i = 0; i < own->process->qp_count; i++) {
			const struct qp *qp = &own->process->qps[i];
			struct peer_row one = { qp->peer_address, .entity = own->entity, .qps = 1 };

			if (!one.address)
				continue;
			one.service = service_of(own->process->owner, qp);
			for (int direction = 0; direction < 2; direction++) {
				one.per_s[direction] = qp_per_s(qp, direction);
				one.partial[direction] =
					qp->packets[direction] != PACKETS_NONE &&
					(isnan(one.per_s[direction]) || own->lower_bound);
			}
			if (vec_push(rows, one))
				return -ENOMEM;
		}
	}
	add_up(rows);
	finish(rows);
	return 0;
}

int peer_rows_of_report(const struct report *report, peer_rows *rows)
{
	rows->count = 0;
	vec_each (peer, &report->peers.all) {
		struct peer_row one = { peer->address, peer->service, peer->entity,
					peer->most_qps };
		bool is_cut = report->end_ns - peer->until_ns > LONGEST_TAIL_NS;
		int64_t period_ns = (is_cut ? report->end_ns : peer->until_ns) - report->start_ns;

		for (int direction = 0; direction < 2; direction++) {
			one.per_s[direction] =
				period_ns > 0 ? peer->packets[direction] / seconds(period_ns)
					      : UNKNOWN;
			one.partial[direction] =
				peer->partial[direction] || is_cut || report->has_gap;
		}
		if (vec_push(rows, one))
			return -ENOMEM;
	}
	finish(rows);
	return 0;
}

struct cell peer_load(const void *data, int unused)
{
	return cell_number(add_known(((row)data)->per_s[0], ((row)data)->per_s[1]));
}

static struct cell get_text(const void *data, int column)
{
	row own = data;
	const char *const texts[PEER_COLUMN_COUNT] = { [PEER_ADDRESS] = own->address,
						       [PEER_SERVICE] = own->service,
						       [PEER_DEVICE] =
							       own->entity->text[PORT_DEVICE],
						       [PEER_LABEL] = own->entity->label };

	return cell_text(texts[column]);
}

static struct cell get_count(const void *data, int column)
{
	return cell_integer(column == PEER_PORT ? ((row)data)->entity->number : ((row)data)->qps);
}

static struct cell get_rate(const void *data, int direction)
{
	struct cell cell = cell_number(((row)data)->per_s[direction]);

	cell.footnote = ((row)data)->partial[direction] ? FOOTNOTE_PARTIAL : 0;
	return cell;
}

static struct cell get_lower_bound(const void *data, int unused)
{
	row own = data;

	return cell_bool((own->partial[0] && !isnan(own->per_s[0])) ||
			 (own->partial[1] && !isnan(own->per_s[1])));
}

/* clang-format off */
const struct column peer_column[PEER_COLUMN_COUNT] = {
	[PEER_ADDRESS] = { "address", "PEER", "The IP address at the far end", UNIT_TEXT, get_text, PEER_ADDRESS },
	[PEER_SERVICE] = { "service", "SERVICE", "NVMe-oF, NFS, Lustre, iSER, SRP, SMB Direct, BeeGFS or GPFS, where the QPs' owner or the peer's port tells", UNIT_TEXT, get_text, PEER_SERVICE },
	[PEER_DEVICE] = { "device", NULL, "The local device", UNIT_TEXT, get_text, PEER_DEVICE },
	[PEER_PORT] = { "port", NULL, "The number of the local port", UNIT_PLAIN, get_count, PEER_PORT },
	[PEER_LABEL] = { "label", "PORT", "The local device and port", UNIT_TEXT, get_text, PEER_LABEL, FOR_PEOPLE },
	[PEER_QPS] = { "qps", "QPS", "The number of QPs that are connected to the peer", UNIT_PLAIN, get_count, PEER_QPS },
	[PEER_SQ_PPS] = { "sq_pps", "SEND pps", "Packets a second of this host's requests to the peer. A storage server's reads of a client's data count here", UNIT_COUNT, get_rate, 0 },
	[PEER_RQ_PPS] = { "rq_pps", "RECV pps", "Packets a second of the peer's requests to this host", UNIT_COUNT, get_rate, 1 },
	[PEER_LOWER_BOUND] = { "lower_bound", NULL, "True if its rates may be too low: that of one of its QPs is unknown, its process's are too low, or a report missed some of its packets", UNIT_PLAIN, get_lower_bound, 0 },
};
/* clang-format on */

const struct columns peer_columns = { peer_column, PEER_COLUMN_COUNT };
