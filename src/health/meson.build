tool_sources += files(
  'baseline.c',
  'check_pcie.c',
  'check_ras.c',
  'check_thermal.c',
  'check_xgmi.c',
  'doctor.c',
  'explain.c',
  'finding.c',
  'health.c',
  'probe.c',
  'prometheus.c',
  'render.c',
  'requirements.c',
  'survey.c',
  'table.c',
  'visit.c',
)

foreach table : ['explanations', 'requirements']
  tool_sources += custom_target('doctor-' + table,
    input: '../../data/doctor' / table + '.tsv',
    output: 'doctor_' + table + '.c',
    command: [embed, 'doctor_' + table, '@INPUT@', '@OUTPUT@'])
endforeach

cli_sources += files('../cli/doctor.c', '../cli/health.c')
