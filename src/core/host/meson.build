core_sources += files(
  'directory.c',
  'host.c',
  'path.c',
  'state.c',
)
