/* SPDX-License-Identifier: MIT */
/* Foreign text is not always UTF-8, but everything that we write must be. */
#pragma once

/* A copy in which each byte that is not part of a valid character has become U+FFFD. */
char *utf8_repair(const char *text);
