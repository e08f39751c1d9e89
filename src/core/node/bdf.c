/* SPDX-License-Identifier: MIT */
#include "core/node/bdf.h"

#include "core/base/text.h"

/* Cuts the field after the last `separator` off the text. */
static bool take_last_field(char *text, char separator, uint64_t most, uint64_t *value)
{
	char *mark = strrchr(text, separator);
	bool valid = xcd_parse_u64(mark ? mark + 1 : text, 16, value) == 0 && *value <= most;

	*(mark ? mark : text) = '\0';
	return valid;
}

bool xcd_bdf_parse(const char *text, char bdf[XCD_BDF_SIZE])
{
	char rest[XCD_BDF_SIZE];
	uint64_t domain = 0;
	uint64_t bus;
	uint64_t device;
	uint64_t function;

	if (!xcd_copy(rest, sizeof(rest), text) || !take_last_field(rest, '.', 7, &function) ||
	    !take_last_field(rest, ':', 0x1f, &device) || !take_last_field(rest, ':', 0xff, &bus))
		return false;
	if (*rest && (xcd_parse_u64(rest, 16, &domain) < 0 || domain > UINT32_MAX))
		return false;
	xcd_bdf_format(domain, bus << 8 | device << 3 | function, bdf);
	return true;
}

void xcd_bdf_format(uint32_t domain, unsigned location, char bdf[XCD_BDF_SIZE])
{
	xcd_format(bdf, XCD_BDF_SIZE, "%04x:%02x:%02x.%x", domain, location >> 8 & 0xff, location >> 3 & 0x1f,
		   location & 7);
}

int xcd_bdf_compare(const char *left, const char *right)
{
	/* A domain can have more than four digits. */
	return (int)strlen(left) - (int)strlen(right) ?: strcmp(left, right);
}
