tool_sources += files(
  'arithmetic.c',
  'arithmetic_avx2.c',
  'filter.c',
  'graph.c',
  'program.c',
  'query.c',
  'totals.c',
)
