<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
<object type="Machine" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1" allowed_cpuset="0x3" allowed_nodeset="0x1">
<info name="HostName" value="synthetic"/>
<object type="NUMANode" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1"/>
<object type="Core" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1">
<object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
</object>
<object type="Core" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x1" complete_nodeset="0x1">
<object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x1" complete_nodeset="0x1"/>
</object>
<object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[05-05]">
<object type="PCIDev" pci_busid="0000:05:00.0" pci_type="1200 [1002:74a1] [1002:74a1] 00">
<object type="OSDev" name="rsmi0" osdev_type="1"/>
<object type="OSDev" name="rsmi1" osdev_type="1"/>
</object>
</object>
</object>
</topology>
