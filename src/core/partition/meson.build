core_sources += files(
  'compute.c',
  'journal.c',
  'memory.c',
  'plan.c',
  'switch.c',
)
