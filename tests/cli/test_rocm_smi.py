"""AMD's rocm-smi and `xcdctl show` must see the same node, whichever of them switched it."""
import json


def agreed_devices(xcdctl, rocm_smi, node):
    """(address, modes) in rocm-smi's order. It puts the partition in the address, and gives modes only for 0."""
    cards = json.loads(rocm_smi(node.path, "--showbus", "--showcomputepartition", "--showmemorypartition", "--json"))
    theirs = [(int(name[len("card"):]), card["PCI Bus"].lower(),
               f"{card['Compute Partition']}/{card['Memory Partition']}" if "Compute Partition" in card else None)
              for name, card in cards.items()]
    ours = [(device["smi_index"], gpu["bdf"][:-1] + str(device["partition"]),
             f"{gpu['compute_mode']}/{gpu['memory_mode']}" if device["partition"] == 0 else None)
            for gpu in xcdctl.json("--sysroot", node.path, "show")["gpus"] for device in gpu["devices"]]
    assert sorted(ours) == sorted(theirs)
    return [(address, modes) for _, address, modes in sorted(theirs)]


def test_both_agree_around_a_switch_by_xcdctl(xcdctl, rocm_smi, mount_sim):
    node = mount_sim("2xMI300A")
    assert agreed_devices(xcdctl, rocm_smi, node) == [("0000:02:00.0", "SPX/NPS1"), ("0001:02:00.0", "SPX/NPS1")]
    xcdctl("--sysroot", node.path, "partition", "set", "tpx")
    assert agreed_devices(xcdctl, rocm_smi, node) == [
        ("0000:02:00.0", "TPX/NPS1"), ("0000:02:00.1", None), ("0000:02:00.2", None),
        ("0001:02:00.0", "TPX/NPS1"), ("0001:02:00.1", None), ("0001:02:00.2", None)]


def test_both_agree_around_a_switch_by_rocm_smi(xcdctl, rocm_smi, mount_sim):
    """Switching only the first GPU sends it to the end of the KFD order, which rocm-smi's order must not follow."""
    node = mount_sim("2xMI300X,driver=old,bmc")
    assert agreed_devices(xcdctl, rocm_smi, node) == [("0000:05:00.0", "SPX/NPS1"), ("0000:27:00.0", "SPX/NPS1")]
    rocm_smi(node.path, "--device", "0", "--setcomputepartition", "DPX")
    assert node.writes() == [["0000:05:00.0", "current_compute_partition", "DPX", "ok"]]
    assert agreed_devices(xcdctl, rocm_smi, node) == [
        ("0000:05:00.0", "DPX/NPS1"), ("0000:05:00.1", None), ("0000:27:00.0", "SPX/NPS1")]
