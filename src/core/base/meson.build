core_sources += files(
  'child.c',
  'error.c',
  'file.c',
  'strings.c',
  'text.c',
  'units.c',
)
