libxcdctl(3)

# NAME

libxcdctl - read AMD GPU models, and a node's GPUs and partitions

# SYNOPSIS

*\#include <xcdctl/xcdctl.h>*

cc program.c $(pkg-config --cflags --libs libxcdctl)

# DESCRIPTION

The library only reads, opens no device, and needs only libc. The header
describes each function. Its types are opaque:

*struct xcd_model*
	A product, from *xcd_catalog_find_model*() or *xcd_catalog_get_model*().

*struct xcd_node*
	A machine's GPUs at one moment, from *xcd_node_open*(). Open another to see
	the result of a partition switch, and free each with *xcd_node_close*().

*struct xcd_gpu*
	One PCI device, from *xcd_node_get_gpu*().

*struct xcd_device*
	What a program sees as a GPU, from *xcd_gpu_get_device*(). With
	*xcd_node_get_visible_device*() it is found by the index that HIP uses
	under given visibility masks.

Nothing changes after it is made, so any number of threads may read it.

# RETURN VALUE

A function that can fail returns 0 or a negative errno, and leaves one line for
a person in the caller's *struct xcd_error*. An unknown name is NULL, an unknown
index -1, and an unknown amount 0. An index past the end gives NULL.

# EXAMPLE

_/usr/share/doc/xcdctl/examples/list-devices.c_ lists the devices that a HIP
program would see.

# SEE ALSO

*xcdctl*(1)
