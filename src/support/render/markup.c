/* SPDX-License-Identifier: MIT */
#include "support/render/markup.h"

#include <stdarg.h>
#include <string.h>

#include "support/render/utf8.h"
#include "support/util/alloc.h"

extern const char page_style[];

static void write_escaped(FILE *stream, const char *text)
{
	AUTO_FREE char *valid = utf8_repair(text);

	for (const char *next = valid; *next; next++) {
		if (strchr("<>&\"'", *next))
			fprintf(stream, "&#%d;", *next);
		else if ((unsigned char)*next < ' ' && *next != '\n' && *next != '\t')
			fputc('?', stream);
		else
			fputc(*next, stream);
	}
}

static char *convert(const char *conversion, va_list *arguments)
{
	char type = conversion[strlen(conversion) - 1];

	if (type == '%')
		return xstrdup("%");
	if (type == 's')
		return xasprintf(conversion, va_arg(*arguments, const char *));
	if (strchr("feg", type))
		return xasprintf(conversion, va_arg(*arguments, double));
	if (strstr(conversion, "ll"))
		return xasprintf(conversion, va_arg(*arguments, long long));
	if (strpbrk(conversion, "lz"))
		return xasprintf(conversion, va_arg(*arguments, long));
	return xasprintf(conversion, va_arg(*arguments, int));
}

void markup(FILE *stream, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	for (const char *percent; (percent = strchr(format, '%'));) {
		size_t length = 2 + strcspn(percent + 1, "%scdiuxXfeg");
		AUTO_FREE char *conversion = xstrndup(percent, length);
		AUTO_FREE char *text = convert(conversion, &arguments);

		fwrite(format, 1, percent - format, stream);
		write_escaped(stream, text);
		format = percent + length;
	}
	va_end(arguments);
	fputs(format, stream);
}

void html_begin(FILE *stream, const char *title, const char *style)
{
	markup(stream,
	       "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	       "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	       "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
	       "'unsafe-inline'\">\n"
	       "<title>%s</title>\n",
	       title);
	fprintf(stream, "<style>\n%s%s</style>\n</head>\n<body>\n", page_style, style ?: "");
}

void html_end(FILE *stream)
{
	fputs("<footer>Written by xcdctl " XCD_VERSION ".</footer>\n</body>\n</html>\n", stream);
}
