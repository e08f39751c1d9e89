/* SPDX-License-Identifier: MIT */
#ifndef XCDCTL_ERROR_H
#define XCDCTL_ERROR_H

#define XCD_MESSAGE_SIZE 1024

/* Owned by the caller. A function that fails returns a negative errno and leaves one line for a person here. */
struct xcd_error {
	char message[XCD_MESSAGE_SIZE];
};

#endif
