tool_sources += files(
  'json.c',
  'table.c',
  'utf8.c',
)
