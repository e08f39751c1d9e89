tool_sources += files(
  'devices.c',
  'filter.c',
  'groups.c',
  'judge.c',
  'klog.c',
  'prefix.c',
  'rules.c',
)

tool_sources += custom_target('kernel-messages',
  input: '../../../data/kernel-messages.tsv',
  output: 'kernel_messages.c',
  command: [embed, 'kernel_messages', '@INPUT@', '@OUTPUT@'])
