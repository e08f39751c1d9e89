tool_sources += files(
  'config.c',
  'file.c',
  'hostlist.c',
  'launch.c',
)
