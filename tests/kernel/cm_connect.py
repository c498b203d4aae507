"""cm_connect.py SOURCE DESTINATION QPN: has the RDMA CM tie a QP to a peer, until it is killed.

The CM does that on connecting, even if nobody listens. This is a process of its own because
librdmacm never closes a device, which then cannot be deleted.
"""
import ctypes
import signal
import socket
import struct
import sys

RDMA_PS_TCP = 0x106
TIMEOUT_MS = 2000


def address(text, port):
    return struct.pack("HH4s8x", socket.AF_INET, socket.htons(port), socket.inet_aton(text))


source, destination, qpn = sys.argv[1:]
cm, identity = ctypes.CDLL("librdmacm.so.1"), ctypes.c_void_p()
assert not cm.rdma_create_id(None, ctypes.byref(identity), None, RDMA_PS_TCP)
assert not cm.rdma_resolve_addr(identity, address(source, 0), address(destination, 7471),
                                TIMEOUT_MS)
assert not cm.rdma_resolve_route(identity, TIMEOUT_MS)
cm.rdma_connect(identity, struct.pack("16xI4x", int(qpn)))
print("ready", flush=True)
signal.pause()
