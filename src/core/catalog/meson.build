core_sources += files(
  'mode.c',
)
