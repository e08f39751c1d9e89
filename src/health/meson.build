tool_sources += files(
  'baseline.c',
  'finding.c',
  'hardware.c',
  'health.c',
  'probe.c',
  'prometheus.c',
  'render.c',
  'survey.c',
)

cli_sources += files('../cli/health.c')
