core_sources += files(
  'conf.c',
  'epilog.c',
  'ledger.c',
  'prolog.c',
  'record.c',
  'restore.c',
  'settings.c',
  'site.c',
  'task.c',
)
