tool_sources += files(
  '../html.c',
  '../html_chart.c',
  'ceilings.c',
  'labels.c',
  'plot.c',
  'points.c',
  'render.c',
)
