#include "fabric/umad.h"
#include "util/text.h"

#include <dlfcn.h>
#include <endian.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define MOST_DEVICES 256
#define MOST_DEVICE_PORTS 10
#define PERMISSIVE_LID 0xffff
#define QP1_KEY 0x80010000

/* The layouts of libibumad.so.3. */
struct umad_port {
	char device[UMAD_NAME_SIZE];
	int number;
	unsigned int lid, lmc, sm_lid, sm_sl, state, phys_state, gbps;
	uint32_t capabilities;
	uint64_t gid_prefix, guid;
	unsigned int pkey_count;
	uint16_t *pkeys;
	char link_layer[UMAD_NAME_SIZE];
};

struct umad_device {
	char name[UMAD_NAME_SIZE];
	unsigned int node_type;
	int port_count;
	char firmware[20], model[40], hardware[20];
	uint64_t node_guid, system_guid; /* big-endian */
	struct umad_port *ports[MOST_DEVICE_PORTS];
};

static struct {
	int (*list)(char names[][UMAD_NAME_SIZE], int most);
	int (*get_device)(const char *name, struct umad_device *device);
	int (*release_device)(struct umad_device *device);
	int (*open)(const char *name, int port);
	int (*close)(int fd);
	int (*add_agent)(int fd, int class, int version, uint8_t rmpp, long *methods);
	void *(*mad_of)(void *packet);
	int (*status_of)(void *packet);
	int (*address)(void *packet, int lid, int qp, int sl, int qkey);
	int (*send)(int fd, int agent, void *packet, int length, int timeout_ms, int retries);
	int (*receive)(int fd, void *packet, int *length, int timeout_ms);
} umad;

struct umad_transport {
	struct mad_transport transport;
	int fd, smp_agent, pma_agent;
	uint64_t packet[64]; /* the kernel's header, a MAD, and room to spare */
};

#ifdef RDMATOP_STATIC

static int load(struct error *error)
{
	return error_set(error, -ENOSYS,
			 "a static rdmatop cannot load libibumad: use a dynamically linked one");
}

#else

static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct error load_failure;

static void load_once(void)
{
	static const struct {
		void *function;
		const char *name;
	} symbols[] = {
		{ &umad.list, "umad_get_cas_names" },
		{ &umad.get_device, "umad_get_ca" },
		{ &umad.release_device, "umad_release_ca" },
		{ &umad.open, "umad_open_port" },
		{ &umad.close, "umad_close_port" },
		{ &umad.add_agent, "umad_register" },
		{ &umad.mad_of, "umad_get_mad" },
		{ &umad.status_of, "umad_status" },
		{ &umad.address, "umad_set_addr" },
		{ &umad.send, "umad_send" },
		{ &umad.receive, "umad_recv" },
	};
	void *library = dlopen("libibumad.so.3", RTLD_NOW | RTLD_LOCAL);

	array_each (symbol, symbols) {
		void *address = library ? dlsym(library, symbol->name) : NULL;

		if (!address) {
			error_set(&load_failure, 0, "%s: install libibumad, a part of rdma-core",
				  dlerror());
			return;
		}
		memcpy(symbol->function, &address, sizeof(address));
	}
}

static int load(struct error *error)
{
	pthread_once(&once, load_once);
	return *load_failure.text ? error_set(error, -ENOSYS, "%s", load_failure.text) : 0;
}

#endif

static int by_name(const void *left, const void *right)
{
	const struct local_port *a = left, *b = right;
	int order = text_compare_natural(a->device, b->device);

	return order ? order : COMPARE(a->number, b->number);
}

static void add_ports(local_ports *ports, const struct umad_device *device)
{
	array_each (item, device->ports) {
		const struct umad_port *port = *item;
		struct local_port own = { .node_guid = be64toh(device->node_guid) };

		/* The library says IB where the kernel names no link layer. */
		if (!port || (strcmp(port->link_layer, "InfiniBand") != 0 &&
			      strcmp(port->link_layer, "IB") != 0))
			continue;
		text_copy(own.device, sizeof(own.device), device->name);
		own.number = (uint32_t)port->number;
		own.state = port->state;
		own.phys_state = port->phys_state;
		own.lid = port->lid;
		own.gbps = port->gbps;
		vec_push(ports, own);
	}
}

int umad_list_ports(local_ports *ports, struct error *error)
{
	char names[MOST_DEVICES][UMAD_NAME_SIZE];
	int err = load(error), count = err ? 0 : umad.list(names, MOST_DEVICES);

	ports->count = 0;
	for (int i = 0; i < count; i++) {
		struct umad_device device = { .port_count = 0 };

		if (umad.get_device(names[i], &device) < 0)
			continue;
		add_ports(ports, &device);
		umad.release_device(&device);
	}
	vec_sort(ports, by_name);
	return err;
}

static struct umad_transport *own_of(struct mad_transport *transport)
{
	return container_of(transport, struct umad_transport, transport);
}

static int send_mad(struct mad_transport *transport, const uint8_t mad[MAD_SIZE], uint16_t lid)
{
	struct umad_transport *own = own_of(transport);
	bool is_smp = mad[1] == MAD_SMP;

	memset(own->packet, 0, sizeof(own->packet));
	memcpy(umad.mad_of(own->packet), mad, MAD_SIZE);
	umad.address(own->packet, is_smp ? PERMISSIVE_LID : lid, !is_smp, 0,
		     is_smp ? 0 : (int)QP1_KEY);
	return umad.send(own->fd, is_smp ? own->smp_agent : own->pma_agent, own->packet, MAD_SIZE,
			 MAD_TIMEOUT_MS, 0);
}

static int receive_mad(struct mad_transport *transport, uint8_t mad[MAD_SIZE], int timeout_ms)
{
	struct umad_transport *own = own_of(transport);
	int64_t until_ns = clock_now_ns() + timeout_ms * NS_PER_MS;
	int length = MAD_SIZE;

	memset(own->packet, 0, sizeof(own->packet));
	if (umad.receive(own->fd, own->packet, &length, timeout_ms) < 0) {
		/* A device that has gone fails at once, and must not make us spin. */
		clock_sleep_until(until_ns);
		return -EAGAIN;
	}
	memcpy(mad, umad.mad_of(own->packet), MAD_SIZE);
	return umad.status_of(own->packet) ? -ETIMEDOUT : 0;
}

static void close_port(struct mad_transport *transport)
{
	umad.close(own_of(transport)->fd);
	free(own_of(transport));
}

/* The library would print its own complaint, across the screen. */
static bool has_kernel_module(void)
{
	int fd = open("/sys/class/infiniband_mad/abi_version", O_RDONLY | O_CLOEXEC);

	return fd >= 0 && !close(fd);
}

static int explain(const char *name, int code, struct error *error)
{
	if (code == EACCES || code == EPERM)
		return error_set(error, -EACCES,
				 "this user may not send management datagrams through %s: that "
				 "takes root, who owns /dev/infiniband/umad*",
				 name);
	return error_set(error, -ENODEV,
			 "cannot open the umad device of %s: load ib_umad, and in a container "
			 "pass in /dev/infiniband",
			 name);
}

int umad_open(struct mad_transport **transport, const char *device, uint32_t number,
	      struct error *error)
{
	struct umad_transport own = { { send_mad, receive_mad, close_port, (uint8_t)number } };
	int err = load(error);

	if (err)
		return err;
	snprintf(own.transport.name, sizeof(own.transport.name), "%s/%u", device, number);
	errno = 0;
	own.fd = has_kernel_module() ? umad.open(device, (int)number) : -1;
	if (own.fd < 0)
		return explain(own.transport.name, errno, error);
	/* The device allows Sets too, and the library would leave it open in a child. */
	fcntl(own.fd, F_SETFD, FD_CLOEXEC);
	/* Without a mask of methods, an agent receives only the replies to its own Gets. */
	own.smp_agent = umad.add_agent(own.fd, MAD_SMP, 1, 0, NULL);
	own.pma_agent = own.smp_agent < 0 ? -1 : umad.add_agent(own.fd, MAD_PMA, 1, 0, NULL);
	if (own.pma_agent < 0) {
		umad.close(own.fd);
		return error_set(error, -EPROTONOSUPPORT,
				 "%s cannot send subnet management packets, as is usual for a "
				 "virtual function",
				 own.transport.name);
	}
	*transport = memcpy(allocated(malloc(sizeof(own))), &own, sizeof(own));
	return 0;
}
