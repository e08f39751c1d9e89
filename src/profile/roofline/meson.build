tool_sources += files(
  'ceilings.c',
  'labels.c',
  'plot.c',
  'points.c',
  'render.c',
)
